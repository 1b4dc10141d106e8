"""Outcomes that wait for a handler."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, insert

from handoff_sdk.store.queues import Queue
from handoff_sdk.store.schema import deliveries

QUEUE = Queue(deliveries)
_ADD = insert(deliveries)


def add(conn: Connection, task_id: str, key: str, now: datetime) -> None:
    conn.execute(_ADD, {"id": task_id, "key": key, "due_at": now})


def for_keys(keys: Collection[str | None]) -> ColumnElement[bool]:
    return deliveries.c.key.in_(keys)
