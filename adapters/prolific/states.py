"""What a published study's statuses mean for the task. No I/O."""

from collections.abc import Sequence
from datetime import datetime

from handoff_sdk.adapters.prolific import wire
from handoff_sdk.adapters.prolific.terms import AUTO_APPROVE_AFTER
from handoff_sdk.core.marketplace import Cost, ListingState, Submission, SubmissionState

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


def state_of(
    study: wire.Study, rows: Sequence[wire.SubmissionRow], charged: Cost, now: datetime
) -> ListingState:
    unknown = [row for row in rows if row.status not in (*AT_WORK, *_GAVE_UP, *_HANDED_IN)]
    # Work that was handed in stays listed whatever its status, since leaving it out would withdraw it.
    handed_in = [row for row in rows if row.status in _HANDED_IN or (row in unknown and row.completed_at)]
    submissions = tuple(_submission(row, now) for row in handed_in)
    is_open = study.status not in CLOSED or bool(unknown) or any(row.status in AT_WORK for row in rows)
    costed = charged.payout >= study.reward * sum(row.status == "APPROVED" for row in rows)
    decided = all(submission.state != "pending" for submission in submissions)
    return ListingState(
        open=is_open,
        submissions=submissions,
        charged=charged,
        final=study.status == "COMPLETED" and not is_open and decided and costed,
        attention=_attention(study, unknown),
        needs_tending=is_reopened(study, rows),
    )


def is_reopened(study: wire.Study, rows: Sequence[wire.SubmissionRow]) -> bool:
    """A rejection frees its place, and Prolific then recruits someone else for it."""
    return study.status in _RECRUITING and any(row.status == "REJECTED" for row in rows)


def _submission(row: wire.SubmissionRow, now: datetime) -> Submission:
    submitted_at = row.completed_at or row.started_at or now
    return Submission(
        id=row.id,
        state=_HANDED_IN.get(row.status, "pending"),
        submitted_at=submitted_at,
        auto_accept_at=submitted_at + AUTO_APPROVE_AFTER,
        unreadable=None if row.status in _HANDED_IN else f"Prolific gives its status as {row.status!r}.",
    )


def _attention(study: wire.Study, unknown: Sequence[wire.SubmissionRow]) -> str | None:
    if study.status not in (*_RECRUITING, *CLOSED):
        return f"Study {study.id} is {study.status!r}. Start it on Prolific, or cancel the task."
    if unknown:
        return f"Submission {unknown[0].id} is {unknown[0].status!r}. Look at study {study.id} on Prolific."
    return None
