"""What a published study's statuses mean for the task. No I/O."""

from collections.abc import Sequence
from datetime import datetime

from handoff_sdk.adapters.prolific import wire
from handoff_sdk.adapters.prolific.costs import Bill
from handoff_sdk.adapters.prolific.terms import AUTO_APPROVE_AFTER
from handoff_sdk.core.marketplace import ListingState, Submission, SubmissionState

DRAFT = "UNPUBLISHED"
CLOSED = ("AWAITING REVIEW", "COMPLETED")
AT_WORK = ("RESERVED", "ACTIVE")

_RECRUITING = ("PUBLISHING", "ACTIVE")
_GAVE_UP = ("RETURNED", "TIMED-OUT", "SCREENED OUT")
_HANDED_IN: dict[str, SubmissionState] = {
    "AWAITING REVIEW": "pending",
    "APPROVED": "paid",
    "PARTIALLY APPROVED": "paid",
    "REJECTED": "rejected",
}
_KNOWN = frozenset({*AT_WORK, *_GAVE_UP, *_HANDED_IN})


def is_over(study: wire.Study, rows: Sequence[wire.SubmissionRow]) -> bool:
    """Whether recruiting has ended and every place has been decided or given up."""
    return study.status in CLOSED and all(
        row.status in _GAVE_UP or _HANDED_IN.get(row.status, "pending") != "pending" for row in rows
    )


def state_of(
    study: wire.Study, rows: Sequence[wire.SubmissionRow], bill: Bill, now: datetime
) -> ListingState:
    unknown = [row for row in rows if row.status not in _KNOWN]
    # Work that was handed in stays listed whatever its status, since leaving it out would withdraw it.
    handed_in = [
        row for row in rows if row.status in _HANDED_IN or (row.status not in _KNOWN and row.completed_at)
    ]
    submissions = tuple(_submission(row, study.completion_code, now) for row in handed_in)
    is_open = study.status not in CLOSED or bool(unknown) or any(row.status in AT_WORK for row in rows)
    over = is_over(study, rows)
    return ListingState(
        # An outcome states what was paid, so the task does not end before that is known.
        open=is_open or (over and not bill.agrees),
        submissions=submissions,
        charged=bill.charged,
        final=study.status == "COMPLETED" and over and bill.agrees,
        attention=_attention(study, unknown) or bill.problem,
        needs_tending=is_reopened(study, rows),
    )


def is_reopened(study: wire.Study, rows: Sequence[wire.SubmissionRow]) -> bool:
    """A rejection frees its place, and Prolific then recruits someone else for it."""
    return study.status in _RECRUITING and any(row.status == "REJECTED" for row in rows)


def _submission(row: wire.SubmissionRow, code: str | None, now: datetime) -> Submission:
    submitted_at = row.completed_at or row.started_at or now
    return Submission(
        id=row.id,
        state=_HANDED_IN.get(row.status, "pending"),
        submitted_at=submitted_at,
        auto_accept_at=submitted_at + AUTO_APPROVE_AFTER,
        unreadable=None if row.status in _HANDED_IN else f"Prolific gives its status as {row.status!r}.",
        doubt=_doubt(row.study_code, code),
        worker=row.participant_id,
    )


def _doubt(entered: str | None, code: str | None) -> str | None:
    if entered is None or code is None or entered.strip().upper() == code.upper():
        return None
    return "The completion code that the participant entered on Prolific is not the study's."


def _attention(study: wire.Study, unknown: Sequence[wire.SubmissionRow]) -> str | None:
    if study.status not in (*_RECRUITING, *CLOSED):
        return f"The study is {study.status!r}. Start it on Prolific, or cancel the task."
    if unknown:
        return f"Submission {unknown[0].id} is {unknown[0].status!r}. Look at it on Prolific."
    return None
