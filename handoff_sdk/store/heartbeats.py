"""When each marketplace was last swept, and how far its event inbox has been read."""

from datetime import datetime

from sqlalchemy import Connection, bindparam, select

from handoff_sdk.store.schema import heartbeats
from handoff_sdk.store.upsert import Upsert

_h = heartbeats.c
_READ = select(heartbeats).where(_h.marketplace == bindparam("marketplace"))
_BEAT = Upsert(heartbeats, replace=["swept_at"])
_SAVE_INBOX = Upsert(heartbeats, replace=["inbox_cursor", "inbox_read_at"])


def last_sweep(conn: Connection, marketplace: str) -> datetime | None:
    row = conn.execute(_READ, {"marketplace": marketplace}).first()
    return None if row is None else row.swept_at


def beat(conn: Connection, marketplace: str, now: datetime) -> None:
    _BEAT(conn, {"marketplace": marketplace, "swept_at": now})


def inbox(conn: Connection, marketplace: str) -> tuple[str | None, datetime | None]:
    """The cursor, and when the inbox was last read."""
    row = conn.execute(_READ, {"marketplace": marketplace}).first()
    return (None, None) if row is None else (row.inbox_cursor, row.inbox_read_at)


def save_inbox(conn: Connection, marketplace: str, cursor: str | None, now: datetime) -> None:
    _SAVE_INBOX(conn, {"marketplace": marketplace, "inbox_cursor": cursor, "inbox_read_at": now})
