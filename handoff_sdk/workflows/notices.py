"""Telling people: a line on the task's timeline and, where someone should act, an alert."""

import logging
from datetime import datetime

from sqlalchemy import Connection

from handoff_sdk.store import alerts, timeline

log = logging.getLogger("handoff_sdk")


def alert(conn: Connection, task_id: str, now: datetime, kind: str, message: str, *, about: str = "") -> None:
    """Raise an alert, once for each task, kind and `about`."""
    if alerts.add(
        conn, cause=f"{kind}:{task_id}:{about}", kind=kind, task_id=task_id, message=message, now=now
    ):
        timeline.add(conn, task_id, now, kind, message)
        log.warning("Task %s: %s", task_id, message)
