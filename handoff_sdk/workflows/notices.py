"""Telling people: a line on the task's timeline and, where someone should act, an alert."""

import logging
from datetime import datetime

from sqlalchemy import Connection

from handoff_sdk.store import alerts, timeline

log = logging.getLogger("handoff_sdk")


def alert(
    conn: Connection, task_id: str | None, now: datetime, kind: str, message: str, *, about: str = ""
) -> None:
    """Raise an alert, once for each task, kind and `about`. It need not concern a task."""
    cause = _cause(task_id, kind, about)
    if not alerts.add(conn, cause=cause, kind=kind, task_id=task_id, message=message, now=now):
        return
    if task_id is None:
        log.warning("%s", message)
    else:
        timeline.add(conn, task_id, now, kind, message)
        log.warning("Task %s: %s", task_id, message)


def was_raised(conn: Connection, task_id: str | None, kind: str, *, about: str = "") -> bool:
    return alerts.was_raised(conn, _cause(task_id, kind, about))


def _cause(task_id: str | None, kind: str, about: str) -> str:
    return f"{kind}:{task_id or ''}:{about}"
