"""Outcomes reach handlers at least once; several sweepers share the work; old evidence goes."""

import asyncio
import sys
import threading
from datetime import timedelta

import pytest

from handoff_sdk import AsyncHandoffClient, errors
from handoff_sdk.testing import Sandbox
from tests.support import NOTE, START, books, packet, save_photo


def ended(box, name="a"):
    return box.client.cancel(box.client.post(packet(), idempotency_key=name).id)


def test_an_outcome_waits_for_a_handler_and_is_then_delivered_once(box):
    task, seen = ended(box), []
    box.client.sweep()
    box.client.on_outcome(seen.append)
    box.client.sweep()
    box.client.sweep()
    assert seen == [task.outcome]


def test_a_handler_that_raises_is_retried_with_the_same_id_and_raises_an_alert(box, caplog):
    task, seen, others = ended(box), [], []

    @box.client.on_outcome
    async def flaky(outcome):
        seen.append(outcome.id)
        if len(seen) < 7:
            raise RuntimeError("not yet")

    box.client.on_outcome(others.append)
    assert "not yet" in box.client.sweep().problems[0]
    assert others == [task.outcome]
    for _ in range(9):
        box.advance(timedelta(hours=1))
        box.client.sweep()
    assert seen == [task.id] * 7
    assert caplog.text.count("keeps failing") == 1


def test_a_handler_that_dies_loses_nothing(box):
    task, seen = ended(box), []

    @box.client.on_outcome
    def dies(outcome):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        box.client.sweep(workers=1)
    other = box.client_for("default")
    other.on_outcome(seen.append)
    other.sweep()
    assert seen == []
    box.advance(timedelta(minutes=1))
    other.sweep()
    assert seen == [task.outcome]


def test_a_handler_for_one_key_leaves_the_others_outcomes(box):
    task, seen = ended(box), []
    box.client.on_outcome(key="research")(seen.append)
    box.client.sweep()
    assert seen == []
    box.client.on_outcome(key="default")(seen.append)
    box.client.sweep()
    assert seen == [task.outcome]


def test_the_async_clients_handlers_run_on_its_loop(box):
    ended(box)

    async def run():
        loops = []
        async with AsyncHandoffClient() as client:

            @client.on_outcome
            async def note(outcome):
                loops.append(asyncio.get_running_loop())

            await client.sweep()
        return loops == [asyncio.get_running_loop()]

    assert asyncio.run(run())


def test_the_app_is_loaded_from_beside_the_settings_and_a_broken_one_stops_no_judging(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    with Sandbox(tmp_path / "box", settings='app = "my_agent:register"') as box:
        task = box.client.post(packet())
        box.submit(task.id, text=NOTE)
        report = box.client.sweep()
        assert (report.ended, "my_agent" in report.problems[0]) == ([task.id], True)
        (tmp_path / "box/my_agent.py").write_text(
            "seen = []\ndef register(client): client.on_outcome(seen.append)"
        )
        assert box.client.sweep().problems == []
    assert [outcome.status for outcome in sys.modules.pop("my_agent").seen] == ["rejected"]


def test_several_sweepers_decide_and_deliver_each_task_once(box, photo):
    tasks, seen = [box.client.post(packet(), idempotency_key=str(number)) for number in range(8)], []
    for task in tasks:
        box.submit(task.id, text=NOTE, files=[photo])
    clients = [box.client_for("default") for _ in range(3)]
    threads = [threading.Thread(target=client.sweep) for client in clients]
    for client, thread in zip(clients, threads, strict=True):
        client.on_outcome(lambda outcome: seen.append(outcome.id))
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(seen) == sorted(task.id for task in tasks)
    assert (books(box), box.charged_pence) == ((0, 8 * 715), 8 * 715)


def test_the_most_urgent_task_is_visited_first(box):
    tasks = [box.client.post(packet(checks=[], deadline_hours=hours)) for hours in (72, 24, 48)]
    for task in tasks:
        box.submit(task.id, text=NOTE)
    box.client.sweep()
    box.advance(timedelta(days=10))
    assert box.client.sweep(workers=1).ended == [tasks[1].id, tasks[2].id, tasks[0].id]


def test_evidence_is_purged_in_time_unless_its_task_runs_on(tmp_path, photo):
    with Sandbox(tmp_path / "box", now=START, settings="keep_evidence_days = 2") as box:
        paid, waiting = box.client.post(packet()), box.client.post(packet(checks=[]))
        box.submit(paid.id, text=NOTE, files=[photo])
        box.submit(waiting.id, files=[save_photo(tmp_path / "other.jpg", seed=1)])
        [file] = box.client.wait(paid.id, timeout=0).submissions[0].files
        box.client.sweep()
        assert box.client.evidence(file.sha256)
        box.advance(timedelta(days=2, seconds=1))
        box.client.sweep()
        with pytest.raises(errors.NotFound, match="purged"):
            box.client.evidence(file.sha256)
        assert box.client.evidence(box.client.reviews()[0].files[0].sha256)
