"""Alerts, stored in the transaction that gave cause for them."""

from datetime import datetime

from sqlalchemy import Connection

from handoff_sdk.store.schema import alerts
from handoff_sdk.store.upsert import Upsert

_ADD = Upsert(alerts, on=["cause"])


def add(conn: Connection, *, cause: str, kind: str, task_id: str | None, message: str, now: datetime) -> bool:
    """Whether the cause is new."""
    return _ADD(
        conn, {"cause": cause, "kind": kind, "task_id": task_id, "message": message, "raised_at": now}
    )
