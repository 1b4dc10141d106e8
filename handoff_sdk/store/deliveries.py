"""Outcomes that wait for a handler."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, exists, insert

from handoff_sdk.store.queues import Queue
from handoff_sdk.store.schema import deliveries, tasks

QUEUE = Queue(deliveries)
_ADD = insert(deliveries)


def add(conn: Connection, task_id: str, key: str, now: datetime) -> None:
    conn.execute(_ADD, {"id": task_id, "key": key, "due_at": now})


def for_keys(keys: Collection[str | None]) -> ColumnElement[bool]:
    return deliveries.c.key.in_(keys)


def posted(*, by_token: bool) -> ColumnElement[bool]:
    return exists().where(tasks.c.id == deliveries.c.id, tasks.c.posted_by.is_not(None) == by_token)
