"""When each marketplace was last swept, when work last moved, and how far its event inbox has been read."""

from datetime import datetime

from sqlalchemy import Connection, bindparam, select

from handoff_sdk.store.schema import heartbeats
from handoff_sdk.store.upsert import Upsert

#: Stands for the delivery of outcomes. No marketplace can have this name.
OUTCOMES = "*outcomes"

_h = heartbeats.c
_READ = select(heartbeats).where(_h.marketplace == bindparam("marketplace"))
_BEAT = Upsert(heartbeats, replace=["swept_at"])
_PROGRESS = Upsert(heartbeats, replace=["swept_at", "progressed_at"])
_SAVE_INBOX = Upsert(heartbeats, replace=["inbox_cursor", "inbox_read_at"])


def read(conn: Connection, marketplace: str) -> tuple[datetime | None, datetime | None]:
    """When it was last swept, and when a piece of its work was last finished."""
    row = conn.execute(_READ, {"marketplace": marketplace}).first()
    return (None, None) if row is None else (row.swept_at, row.progressed_at)


def beat(conn: Connection, marketplace: str, now: datetime, *, progressed: bool) -> None:
    row = {"marketplace": marketplace, "swept_at": now, "progressed_at": now if progressed else None}
    (_PROGRESS if progressed else _BEAT)(conn, row)


def inbox(conn: Connection, marketplace: str) -> tuple[str | None, datetime | None]:
    """The cursor, and when the inbox was last read."""
    row = conn.execute(_READ, {"marketplace": marketplace}).first()
    return (None, None) if row is None else (row.inbox_cursor, row.inbox_read_at)


def save_inbox(conn: Connection, marketplace: str, cursor: str | None, now: datetime) -> None:
    _SAVE_INBOX(conn, {"marketplace": marketplace, "inbox_cursor": cursor, "inbox_read_at": now})
