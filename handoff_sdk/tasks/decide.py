"""Deciding a submission. The decision is stored first and sent after, so a crash between loses nothing."""

from datetime import datetime

from sqlalchemy import Connection

from handoff_sdk.core.marketplace import Marketplace
from handoff_sdk.core.privacy import redact_message
from handoff_sdk.core.text import strip_control_chars
from handoff_sdk.errors import MarketplaceRefused, is_about_credential
from handoff_sdk.judging.policy import Policy, Ruling
from handoff_sdk.runtime.context import Context
from handoff_sdk.runtime.leases import Lease
from handoff_sdk.store import submissions, timeline
from handoff_sdk.store.submissions import SubmissionRow
from handoff_sdk.store.tasks import TaskRow


def decide_and_send(
    ctx: Context, lease: Lease, market: Marketplace, listing_id: str, row: SubmissionRow
) -> bool:
    """Whether a decision was sent. If not, the submission is waiting for a person."""
    if row.judgement is None:
        return False
    policy = Policy(
        on_fail=lease.task.on_fail,
        undecided=ctx.settings.undecided,
        only_people_reject=market.terms.only_people_reject,
    )
    ruling = policy.rule(row.judgement, overdue=ctx.clock() >= row.decide_by)
    if row.decision is None and ruling is None:
        return False
    with lease.write() as conn:
        # Read again under the lock: a person may have decided meanwhile, and theirs stands.
        if submissions.of_task(conn, row.task_id)[row.id].decision is None and ruling is not None:
            record(ctx, conn, lease.task, row.id, ruling, ctx.clock())
        # With no refusal on it, nobody can change the decision while it is on its way.
        submissions.update(conn, row.task_id, row.id, refusal=None)
        row = submissions.of_task(conn, row.task_id)[row.id]
    try:
        if row.decision == "accepted":
            market.accept(listing_id, row.id)
        else:
            market.reject(listing_id, row.id, row.reason or "")
    except MarketplaceRefused as refusal:
        if is_about_credential(refusal):
            # The decision stands, for a process with a good credential to send.
            raise
        with lease.write() as conn:
            submissions.update(conn, row.task_id, row.id, refusal=ctx.sanitize(refusal))
        raise
    return True


def record(
    ctx: Context,
    conn: Connection,
    task: TaskRow,
    submission_id: str,
    ruling: Ruling,
    now: datetime,
    *,
    reviewer: str | None = None,
) -> None:
    reason = strip_control_chars(
        redact_message(ruling.reason, task.packet, ctx.redactor, task.private_digests)
    )
    submissions.update(
        conn,
        task.id,
        submission_id,
        decision=ruling.decision,
        decided_by=ruling.decided_by,
        reviewer=reviewer,
        reason=reason,
        decided_at=now,
        refusal=None,
    )
    detail = f"Submission {submission_id} {ruling.decision} by {reviewer or ruling.decided_by}. {reason}"
    timeline.add(conn, task.id, now, "decided", detail, submission_id=submission_id, by=reviewer)
