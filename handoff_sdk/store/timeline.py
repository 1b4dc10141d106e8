"""What happened to each task: words for people, and fields for programs."""

from datetime import datetime

from sqlalchemy import Connection, bindparam, insert, select

from handoff_sdk.core.dossier import TimelineEvent
from handoff_sdk.store.schema import timeline

_e = timeline.c
_ADD = insert(timeline).inline()
FIELDS = (_e.at, _e.kind, _e.detail, _e.phase, _e.submission_id, _e.actor.label("by"), _e.paid_pence)
_OF_TASK = select(*FIELDS).where(_e.task_id == bindparam("task_id")).order_by(_e.id)


def add(
    conn: Connection,
    task_id: str,
    at: datetime,
    kind: str,
    detail: str,
    *,
    phase: str | None = None,
    submission_id: str | None = None,
    by: str | None = None,
    paid_pence: int | None = None,
) -> None:
    fields = {
        "phase": phase and str(phase),
        "submission_id": submission_id,
        "actor": by,
        "paid_pence": paid_pence,
    }
    conn.execute(_ADD, {"task_id": task_id, "at": at, "kind": str(kind), "detail": detail, **fields})


def of_task(conn: Connection, task_id: str) -> list[TimelineEvent]:
    """Oldest first."""
    return [TimelineEvent(**row) for row in conn.execute(_OF_TASK, {"task_id": task_id}).mappings()]
