"""Work is decided before it pays itself, and the books follow the marketplace's."""

from datetime import timedelta

import pytest

from handoff_sdk import Outcome, errors
from handoff_sdk.testing import Sandbox
from tests.support import NOTE, START, books, packet, save_photo

# The 48-hour deadline, the 7 days until the sandbox pays, less the day's margin.
UNTIL_DECIDE_BY = timedelta(days=8)


def submitted(box, *, text=NOTE, files=(), **changes):
    task = box.client.post(packet(**changes))
    box.submit(task.id, text=text, files=files)
    box.client.sweep()
    return box.client.get(task.id)


def test_good_work_is_paid_once(box, photo):
    outcome = submitted(box, files=[photo]).outcome
    box.client.sweep()
    assert (outcome.status, outcome.verified, outcome.paid_pence) == ("accepted", True, 715)
    assert box.client.evidence(outcome.submissions[0].files[0].sha256) == photo.read_bytes()
    assert Outcome.model_validate_json(outcome.model_dump_json()) == outcome
    assert (books(box), box.charged_pence) == ((0, 715), 715)


def test_bad_work_is_rejected_and_held_only_while_the_dispute_runs(box):
    task = submitted(box)
    assert (task.status, task.outcome.paid_pence, task.outcome.disputed_pence) == ("rejected", 0, 715)
    assert "photo" in task.outcome.submissions[0].reason
    assert books(box) == (715, 0)
    box.advance(timedelta(days=15))
    box.client.sweep()
    assert (books(box), box.charged_pence, box.client.get(task.id).outcome) == ((0, 0), 0, task.outcome)
    assert box.client.sweep().visited == 0


def test_a_lost_dispute_changes_the_books_and_not_the_outcome(box, caplog):
    task = submitted(box)
    box.contest(task.outcome.submissions[0].id, worker_wins=True)
    box.client.sweep()
    assert (books(box), box.client.get(task.id).outcome) == ((0, 715), task.outcome)
    assert "lost dispute" in caplog.text


def test_what_is_no_photo_does_not_count(box, tmp_path, photo):
    (tmp_path / "fake.jpg").write_text("not a picture")
    (tmp_path / "cut.jpg").write_bytes(photo.read_bytes()[:900])
    files = [tmp_path / "fake.jpg", tmp_path / "cut.jpg", save_photo(tmp_path / "dot.png", size=(8, 8))]
    assert submitted(box, files=files).status == "rejected"


def test_unreviewed_work_is_chased_then_paid_unverified_at_decide_by(box, caplog):
    task = submitted(box, checks=[], accept_if="The shop is described")
    assert (task.status, box.client.reviews()[0].decide_by) == ("in_review", START + UNTIL_DECIDE_BY)
    box.advance(UNTIL_DECIDE_BY - timedelta(seconds=1))
    box.client.sweep()
    box.client.sweep()
    assert (box.charged_pence, caplog.text.count("still unreviewed")) == (0, 1)
    box.advance(timedelta(seconds=1))
    box.client.sweep()
    outcome = box.client.get(task.id).outcome
    assert (outcome.status, outcome.verified, outcome.submissions[0].decided_by) == (
        "accepted",
        False,
        "policy",
    )


@pytest.mark.parametrize(
    ("settings", "changes"), [('undecided = "reject"', {"checks": []}), ("", {"on_fail": "review"})]
)
def test_what_is_rejected_at_decide_by(tmp_path, settings, changes):
    with Sandbox(tmp_path, now=START, settings=settings) as box:
        task = submitted(box, **changes)
        assert task.status == "in_review"
        box.advance(UNTIL_DECIDE_BY)
        box.client.sweep()
        assert box.client.get(task.id).status == "rejected"


def test_a_persons_approval_verifies_and_takes_effect_once(box):
    task = submitted(box, checks=[])
    [review] = box.client.reviews()
    with pytest.raises(errors.InvalidInput):
        review.reject(" ")
    review.accept()
    review.accept()
    with pytest.raises(errors.WrongState):
        review.reject("Changed my mind.")
    assert box.client.get(task.id).outcome.verified
    assert (box.client.reviews(), books(box)) == ([], (0, 715))


def test_a_reviewer_is_told_when_the_marketplace_paid_first(box):
    task = submitted(box, checks=[])
    [review] = box.client.reviews()
    box.advance(timedelta(days=10))
    with pytest.raises(errors.WrongState, match="Too late"):
        review.reject("Wrong shop.")
    outcome = box.client.get(task.id).outcome
    assert (outcome.status, outcome.verified, books(box)) == ("accepted", False, (0, 715))


def test_after_downtime_a_sweep_records_what_the_marketplace_did(box):
    task = box.client.post(packet())
    box.submit(task.id, text="no")
    box.advance(timedelta(days=10))
    box.client.sweep()
    [work] = box.client.get(task.id).outcome.submissions
    assert (work.verdict, work.decided_by, work.verified, books(box)) == (
        "fail",
        "marketplace",
        False,
        (0, 715),
    )


def test_several_slots_end_together(box, photo):
    task = box.client.post(packet(slots=3, spend_cap_pence=3000))
    box.submit(task.id, text=NOTE, files=[photo])
    box.submit(task.id, text="\x00 no")
    box.client.sweep()
    assert (box.client.get(task.id).status, books(box)) == ("open", (1430, 715))
    box.advance(timedelta(days=3))
    box.client.sweep()
    outcome = box.client.get(task.id).outcome
    assert (outcome.status, outcome.verified, outcome.paid_pence, books(box)) == (
        "accepted",
        True,
        715,
        (0, 715),
    )


def test_cancelling_frees_the_hold_but_work_already_sent_is_paid(box, photo):
    idle, busy = (box.client.post(packet(), idempotency_key=key) for key in "ab")
    box.submit(busy.id, text=NOTE, files=[photo])
    assert [box.client.cancel(task.id).status for task in (idle, idle, busy)] == [
        *["cancelled"] * 2,
        "accepted",
    ]
    assert books(box) == (0, 715)


def test_a_check_that_redaction_changed_cannot_fail_the_worker(box):
    submitted(
        box, text="It says Nightjar", private=["Nightjar"], checks=[{"type": "text", "contains": "Nightjar"}]
    )
    assert [review.verdict for review in box.client.reviews()] == ["unsure"]
