"""What happened to each task, in words for people."""

from datetime import datetime

from sqlalchemy import Connection, bindparam, insert, select

from handoff_sdk.store.schema import timeline

_ADD = insert(timeline)
_OF_TASK = (
    select(timeline.c.at, timeline.c.kind, timeline.c.detail)
    .where(timeline.c.task_id == bindparam("task_id"))
    .order_by(timeline.c.id)
)


def add(conn: Connection, task_id: str, at: datetime, kind: str, detail: str) -> None:
    conn.execute(_ADD, {"task_id": task_id, "at": at, "kind": kind, "detail": detail})


def of_task(conn: Connection, task_id: str) -> list[tuple[datetime, str, str]]:
    """When, what kind of thing, and the words, oldest first."""
    return [(at, kind, detail) for at, kind, detail in conn.execute(_OF_TASK, {"task_id": task_id})]
