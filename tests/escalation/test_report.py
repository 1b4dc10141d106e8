"""The escalation report, from histories played out on the sandbox."""

import json
from datetime import timedelta

from handoff_sdk.cli import main
from handoff_sdk.escalation import TargetNotFound
from tests.escalation.test_ladder import climb, script
from tests.support import NOTE, packet


def test_no_data_is_null(capsys):
    assert main(["report", "--escalations", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["escalations"], report["re_escalation_rate"]) == (0, None)
    assert report["waiting"]["median_seconds"] is report["touch"]["median_seconds"] is None
    assert report["real"]["paid_pence"] is report["simulated"]["per_verified_answer_pence"] is None


def test_bad_input_exits_2():
    assert (
        main(["report", "--escalations", "--csv"])
        == main(["report", "--escalations", "--month", "March"])
        == 2
    )


def test_climbs_and_plain_posts_are_each_counted_once(box, photo, capsys):
    climb(box.client, script("first time"))
    climb(box.client, script(TimeoutError(), "hours"))
    climb(box.client, script(TargetNotFound()), replan=script("hours"))
    bought = climb(box.client, script(TimeoutError())).task
    box.submit(bought.id, text=NOTE, files=[photo])
    box.client.cancel(box.client.post(packet(ask="Photograph the quay")).id)
    box.advance(timedelta(hours=1))
    box.client.sweep()
    box.client.post(packet(), retry_of=bought.id)

    report = box.client.escalations()
    assert [(row.reason, row.share, row.handoff_rate) for row in report.by_reason] == [
        ("checkpoint_stall", 0.4, 1),
        ("timeout", 0.4, 0.5),
        ("target_not_found", 0.2, 0),
    ]
    assert report.resolved_by == {"retry": 1, "replan": 1, "specialist": 0, "person": 1}
    assert report.unresolved == {"waiting": 1, "unaccepted": 1, "refused": 0, "failed": 0}
    assert (report.re_escalations, report.tasks) == (1, 3)
    assert (report.simulated.per_verified_answer_pence, report.real.per_verified_answer_pence) == (715, None)
    assert report.waiting.count == 0, "a decision by checks is no person's time"
    assert box.client.escalations(key="other").escalations == 0
    assert box.client.escalations(month="2026-02").escalations == 0

    assert main(["report", "--escalations", "--month", "2026-03"]) == 0
    assert "£7.15 (£7.15 paid, 1 verified)" in capsys.readouterr().out


def test_waiting_and_touch_time_cover_both_kinds_of_review(box):
    box.submit(box.client.post(packet(checks=[])).id, text=NOTE)
    box.advance(timedelta(hours=1))
    box.client.sweep()
    box.advance(timedelta(minutes=10))
    climb(box.client, script(PermissionError("refund")))
    box.advance(timedelta(minutes=20))
    reviews = box.client.reviews()
    for review in reviews:
        review.open()
    box.advance(timedelta(minutes=2))
    for review in reviews:
        review.accept()

    report = box.client.escalations()
    assert (report.waiting.count, report.waiting.median_seconds, report.waiting.longest_seconds) == (
        2,
        1500,
        1800,
    )
    assert (report.touch.count, report.touch.median_seconds) == (2, 120)
    assert (report.resolved_by["person"], report.simulated.tasks) == (2, 1)
