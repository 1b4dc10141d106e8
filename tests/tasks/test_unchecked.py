"""Our own failure to check work is retried, told to a person, and never held against the worker."""

from contextlib import suppress
from datetime import timedelta

import pytest

from handoff_sdk import checks
from handoff_sdk.adapters.sandbox import SandboxAdapter
from handoff_sdk.tasks import submissions
from handoff_sdk.testing import Sandbox
from tests.alerts.conftest import hooks  # noqa: F401
from tests.support import NOTE, START, alerts_of, packet, sweep_through_retries

MINE = [checks.Custom(name="mine"), checks.Text(contains="Saturday")]


class Crash(BaseException):
    pass


@pytest.fixture(params=["pay", "reject"])
def box(request, tmp_path):
    with Sandbox(tmp_path / "home", now=START, settings=f'undecided = "{request.param}"') as sandbox:
        yield sandbox


def submitted(box, text=NOTE, **changes):
    task = box.client.post(packet(checks=MINE))
    box.submit(task.id, text=text, **changes)
    return task


def sweep_through_crashes(box):
    for _ in range(6):
        with suppress(Crash):
            box.client.sweep(workers=1)
        box.advance(timedelta(minutes=5))


def test_a_check_that_recovers_judges_the_work_after_a_wait(box):
    answers = [True, None]
    box.client.custom_check("mine")(lambda _: answers.pop() or 1 / 0)
    task = submitted(box)
    box.client.sweep()
    box.client.sweep()
    [work] = box.client.dossier(task.id).submissions
    assert (work.verdict, "ZeroDivisionError" in work.unchecked, box.client.reviews()) == (None, True, [])
    box.advance(timedelta(minutes=1))
    outcome = box.client.wait(task.id, timeout=0)
    assert (outcome.verified, outcome.submissions[0].unchecked) == (True, None)


def test_it_is_set_aside_with_its_cause_and_then_paid_unverified_under_either_policy(box):
    calls = []
    box.client.custom_check("mine")(lambda _: calls.append(1) or 1 / 0)
    task = submitted(box)
    sweep_through_retries(box)
    [review] = box.client.reviews()
    assert (review.verdict, review.text, "ZeroDivisionError" in review.unchecked) == ("unsure", NOTE, True)
    assert ["ZeroDivisionError" in alert for alert in alerts_of(box, "could_not_check")] == [True]

    box.advance(review.decide_by - box.clock())
    outcome = box.client.wait(task.id, timeout=0)
    assert (outcome.status, outcome.verified, len(calls)) == ("accepted", False, 3)
    report = box.client.finance.report()
    assert outcome.submissions[0].unchecked == report.unverified[0].unchecked == review.unchecked
    assert (report.unverified_pence, report.unchecked_pence) == (715, 715)


def test_work_found_after_decide_by_is_not_paid_until_a_person_has_had_an_hour(box, hooks):  # noqa: F811
    [hook] = hooks(1)
    hook.status = 500
    box.client.custom_check("mine")(lambda _: 1 / 0)
    task = submitted(box)
    box.advance(task.deadline + timedelta(days=6, hours=12) - box.clock())
    sweep_through_retries(box)

    def status_after(minutes):
        box.advance(timedelta(minutes=minutes))
        box.client.sweep()
        return box.client.get(task.id).status

    assert status_after(120) == "in_review"
    hook.status = 200
    assert (status_after(60), status_after(59), status_after(1)) == ("in_review", "in_review", "accepted")
    assert any("could not check" in message["title"] for message in hook.heard)


def test_a_check_that_ran_and_failed_still_fails_the_work(box):
    box.client.custom_check("mine")(lambda _: 1 / 0)
    outcome = box.client.wait(submitted(box, "no").id, timeout=0)
    assert (outcome.status, outcome.submissions[0].unchecked) == ("rejected", None)


def test_honest_doubt_is_not_retried_and_follows_the_policy(box):
    box.client.custom_check("mine")(lambda _: "unsure")
    task = submitted(box)
    box.client.sweep()
    [review] = box.client.reviews()
    box.advance(review.decide_by - box.clock())
    expected = {"pay": "accepted", "reject": "rejected"}[box.client.settings.undecided]
    assert (review.unchecked, box.client.wait(task.id, timeout=0).status) == (None, expected)
    assert box.client.finance.report().unchecked_pence == 0


@pytest.mark.parametrize(("text", "status"), [(NOTE, "in_review"), ("no", "rejected")])
def test_a_custom_check_that_kills_the_sweeper_is_left_out_in_the_end(box, monkeypatch, text, status):
    run_checks, deaths = submissions.run_checks, []

    def deadly(*arguments, skip_custom):
        if not skip_custom:
            deaths.append(1)
            raise Crash
        return run_checks(*arguments, skip_custom=True)

    monkeypatch.setattr(submissions, "run_checks", deadly)
    task = submitted(box, text)
    sweep_through_crashes(box)
    assert (box.client.get(task.id).status, len(deaths)) == (status, 3)


def test_a_file_that_kills_the_sweeper_is_set_aside(box, monkeypatch, photo):
    deaths = []

    def deadly(*_, **__):
        deaths.append(1)
        raise Crash

    monkeypatch.setattr(SandboxAdapter, "download", deadly)
    submitted(box, files=[photo])
    sweep_through_crashes(box)
    assert (len(deaths), "sweeper stopped" in box.client.reviews()[0].unchecked) == (4, True)
    assert len(alerts_of(box, "could_not_check")) == 1
