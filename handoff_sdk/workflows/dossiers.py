"""Gathering one task's whole story."""

from handoff_sdk.core.dossier import Dossier, SubmissionRecord, TimelineEvent
from handoff_sdk.core.records import Judgement
from handoff_sdk.judging.outcomes import is_verified
from handoff_sdk.store import ledger, submissions, tasks, timeline
from handoff_sdk.store.submissions import SubmissionRow
from handoff_sdk.workflows.context import Context
from handoff_sdk.workflows.views import entry_view, task_view


def dossier(ctx: Context, task_id: str) -> Dossier:
    with ctx.store.snapshot() as conn:
        task = tasks.get(conn, task_id)
        events = timeline.of_task(conn, task.id)
        work = submissions.of_task(conn, task.id)
        entries = ledger.of_task(conn, task.id)
    return Dossier(
        task=task_view(task),
        reason=task.packet.get("reason"),
        timeline=[TimelineEvent(at=at, kind=kind, detail=detail) for at, kind, detail in events],
        submissions=[_submission(row) for row in work.values()],
        ledger=[entry_view(entry) for entry in entries],
        held_pence=sum(entry.held_pence for entry in entries),
        paid_pence=sum(entry.paid_pence for entry in entries),
    )


def _submission(row: SubmissionRow) -> SubmissionRecord:
    judgement = None if row.judgement is None else Judgement.model_validate(row.judgement)
    derived = {
        "verdict": judgement and judgement.verdict,
        "verdict_reason": judgement and judgement.reason,
        "checks": judgement.checks if judgement else [],
        "values": judgement.values if judgement else {},
        "verified": is_verified(row),
        "awaits_person": row.awaits_person,
    }
    return SubmissionRecord.model_validate(vars(row) | derived)
