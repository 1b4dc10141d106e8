"""Many tasks or rows cost few requests, and no work is missed for it."""

from datetime import timedelta

import httpx
import pytest

from handoff_sdk.adapters.getterdone import adapter as getterdone
from tests.adapters import fake_prolific
from tests.adapters.busy_accounts import prolific_studies, quiet_getterdone, requests_after_one_event
from tests.support import NOTE

POLL = timedelta(minutes=6)


def fail(fake, is_broken, status):
    handle = fake.handle
    fake.handle = lambda request: (
        httpx.Response(status, json={}) if is_broken(request.url) else handle(request)
    )


def sweep(stage, after=POLL, workers=1):
    stage.advance(after)
    return stage.client.sweep(workers=workers)


@pytest.mark.slow
def test_work_after_10_000_returned_places_is_judged(tmp_path):
    with prolific_studies(tmp_path, 1) as (fake, stage, [task]):
        fake.submit(stage, task.id, NOTE, [])
        [place] = fake.submissions.values()
        returned = [{"id": f"r{n}", "status": "RETURNED", "has_siblings": False} for n in range(10_000)]
        handle = fake.handle

        def with_returns(request):
            if not request.url.path.endswith("/submissions/"):
                return handle(request)
            return httpx.Response(200, json=fake_prolific.page_of([*returned, place], request.url.params))

        fake.handle = with_returns
        assert sweep(stage).problems == []
        assert stage.client.get(task.id).outcome.verified


def test_a_prolific_event_costs_the_same_however_many_studies_are_open(tmp_path_factory):
    assert [requests_after_one_event(tmp_path_factory.mktemp("home"), count) for count in (2, 6)] == [4, 4]


@pytest.mark.parametrize(("is_located", "visited"), [(True, 1), (False, 3)])
def test_a_submissions_event_gets_it_judged_even_if_its_study_is_not_found(tmp_path, is_located, visited):
    with prolific_studies(tmp_path, 3) as (fake, stage, tasks):
        fake.submit(stage, tasks[1].id, NOTE, [])
        [place] = fake.submissions
        fail(fake, lambda url: not is_located and url.path.endswith(f"{place}/"), 404)
        stage.client.receive_webhook("prolific", *fake.webhooks()[0])
        assert sweep(stage, timedelta(0)).visited == visited
        assert stage.client.get(tasks[1].id).status == "accepted"


@pytest.mark.parametrize("workers", [1, 4])
def test_quiet_tasks_are_polled_together_and_still_expire(tmp_path, workers):
    with quiet_getterdone(tmp_path, 14) as (fake, stage, tasks):
        for after in (POLL, timedelta(days=2)):
            fake.requests.clear()
            assert sweep(stage, after, workers).visited == 1
            assert sum("/api/tasks" in request.url.path for request in fake.requests) == 2
            assert sweep(stage, timedelta(0), workers).visited == 0
        fake._inbox = lambda query: {"events": []}
        sweep(stage, timedelta(days=3), workers)
        assert {stage.client.get(task.id).status for task in tasks} == {"expired"}


@pytest.mark.parametrize("listing", ["whole", "full", "broken"])
def test_work_is_judged_at_the_next_poll_though_the_inbox_loses_it(tmp_path, monkeypatch, listing):
    with quiet_getterdone(tmp_path, 14) as (fake, stage, tasks):
        sweep(stage)
        for task in tasks[:3]:
            fake.submit(stage, task.id, "no", [])
        fake.events.clear()
        if listing == "full":
            monkeypatch.setattr(getterdone, "_MOST_LISTED", 2)
        fail(fake, lambda url: listing == "broken" and url.path == "/api/tasks", 400)
        assert sweep(stage).visited == (4 if listing == "whole" else 14)
        assert [stage.client.get(task.id).status for task in tasks[:4]] == ["rejected"] * 3 + ["open"]


def test_an_event_about_a_quiet_task_is_acted_on_in_the_same_sweep(tmp_path):
    with quiet_getterdone(tmp_path, 14) as (fake, stage, tasks):
        for listed in list(fake.tasks.values())[:2]:
            fake._move(listed, "suspended")
        sweep(stage)
        assert all("suspended" in stage.client.get(task.id).attention for task in tasks[:2])


def test_a_long_pass_at_the_rate_limit_is_not_taken_for_no_sweeper(tmp_path):
    with quiet_getterdone(tmp_path, 14) as (fake, stage, _):
        fail(fake, lambda url: stage.advance(timedelta(minutes=2)) or url.path == "/api/tasks", 400)
        assert sweep(stage).visited == 14
        with stage.client._ctx.store.read() as conn:
            assert conn.exec_driver_sql("SELECT kind FROM handoff_alerts").all() == []
