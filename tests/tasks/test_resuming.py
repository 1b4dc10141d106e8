"""The one mechanism under every framework's pause and resume."""

import pytest

from tests.support import packet


@pytest.fixture
def two(box):
    return [box.client.post(packet(), idempotency_key=name).id for name in "ab"]


def watch(client, **options):
    seen = []
    client.on_resume("agent", **options)(lambda run: seen.append((run.id, sorted(run.outcomes), run.waiting)))
    return seen


def test_each_call_is_answered_once_as_its_task_ends(box, two):
    seen = watch(box.client)
    for task_id in two:
        box.client.pause("agent", "run", {"x": two[0], "y": two[1]})
        box.client.cancel(task_id)
        box.client.sweep()
    assert seen == [("run", ["x"], ["y"]), ("run", ["y"], [])]


def test_together_waits_for_the_last(box, two):
    seen = watch(box.client, together=True)
    box.client.pause("agent", "run", {"x": two[0], "y": two[1]})
    for task_id in [*two, *two]:
        box.client.cancel(task_id)
        box.client.sweep()
    assert seen == [("run", ["x", "y"], [])]


def test_several_runs_wait_on_one_task_even_after_it_has_ended(box, two):
    box.client.pause("agent", "early", {"x": two[0]})
    box.client.pause("another agent", "theirs", {"x": two[0]})
    box.client.cancel(two[0])
    box.client.pause("agent", "late", {"x": two[0]})
    seen = watch(box.client)
    box.client.sweep()
    assert sorted(run for run, *_ in seen) == ["early", "late"]


def test_a_run_is_never_resumed_twice_at_once_and_a_failure_is_retried(box, two):
    box.client.pause("agent", "run", {"x": two[0], "y": two[1]})
    for task_id in two:
        box.client.cancel(task_id)
    rival = box.client_for("default")
    seen = watch(rival)

    @box.client.on_resume("agent")
    def slow_and_broken(run):
        rival.sweep()
        raise RuntimeError("model is down")

    assert "model is down" in box.client.sweep().problems[0]
    assert seen == []
    rival.sweep()
    assert seen == [("run", ["x", "y"], [])]
