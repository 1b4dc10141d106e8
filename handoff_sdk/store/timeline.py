"""What happened to each task: words for people, and fields for programs."""

import logging
from datetime import datetime
from functools import partial

from sqlalchemy import Connection, bindparam, insert, select

from handoff_sdk.core.dossier import TimelineEvent
from handoff_sdk.store.database import after_commit
from handoff_sdk.store.schema import timeline

_e = timeline.c
_ADD = insert(timeline).inline()
FIELDS = (_e.at, _e.kind, _e.detail, _e.phase, _e.submission_id, _e.actor.label("by"), _e.paid_pence)
_OF_TASK = select(*FIELDS).where(_e.task_id == bindparam("task_id")).order_by(_e.id)

log = logging.getLogger("handoff_sdk")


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
    result: str | None = None,
    level: int = logging.INFO,
) -> None:
    """Also logs it. `result` goes to the log in place of `detail`, which may hold people's words."""
    fields = {
        "phase": phase and str(phase),
        "submission_id": submission_id,
        "actor": by,
        "paid_pence": paid_pence,
    }
    conn.execute(_ADD, {"task_id": task_id, "at": at, "kind": str(kind), "detail": detail, **fields})
    if log.isEnabledFor(level):
        about = {"task_id": task_id, "event": str(kind), "submission_id": submission_id, "result": result}
        words = result if level > logging.INFO else " ".join(filter(None, [submission_id, kind, result]))
        after_commit(conn, partial(log.log, level, "Task %s: %s", task_id, words, extra=about))


def of_task(conn: Connection, task_id: str) -> list[TimelineEvent]:
    """Oldest first."""
    return [TimelineEvent(**row) for row in conn.execute(_OF_TASK, {"task_id": task_id}).mappings()]
