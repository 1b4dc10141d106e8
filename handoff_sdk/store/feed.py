"""Every task's timeline as one sequence, which a reader can follow by a cursor and miss nothing.

On PostgreSQL a lower id can commit after a higher one. So an entry gets its position only once it is visible.
"""

from datetime import datetime

from sqlalchemy import BigInteger, Connection, bindparam, func, literal, select, update

from handoff_sdk.core.dossier import TaskEvent
from handoff_sdk.store.database import Store
from handoff_sdk.store.queues import Queue
from handoff_sdk.store.schema import event_readers, tasks, timeline
from handoff_sdk.store.timeline import FIELDS
from handoff_sdk.store.upsert import Upsert

READERS = Queue(event_readers)
_BATCH = 1000

_e = timeline.c
_placed = _e.position.is_not(None)
_UNPLACED = select(_e.id, tasks.c.key).join(tasks).where(_e.position.is_(None)).order_by(_e.id).limit(_BATCH)
_TAKE_TURN = select(func.pg_advisory_xact_lock(literal(int.from_bytes(b"handoffE", "big"), BigInteger)))
_PLACE = update(timeline).where(_e.id == bindparam("entry"))
_LAST = select(_e.position).where(_placed).order_by(_e.position.desc()).limit(1)
_AFTER = (
    select(*FIELDS, _e.task_id, _e.key, _e.position)
    .where(_placed, _e.position > bindparam("after"))
    .order_by(_e.position)
)
_READER = select(event_readers).where(event_readers.c.id == bindparam("reader"))
_ADD_READER = Upsert(event_readers)


def catch_up(store: Store) -> None:
    """Give a position to every entry that lacks one."""
    with store.read() as conn:
        more = conn.execute(_UNPLACED.limit(1)).first() is not None
    while more:
        with store.write() as conn:
            if not store.is_sqlite:
                conn.execute(_TAKE_TURN)
            rows, first = conn.execute(_UNPLACED).all(), last_position(conn, None) + 1
            if rows:
                places = [
                    {"entry": row.id, "key": row.key, "position": at} for at, row in enumerate(rows, first)
                ]
                conn.execute(_PLACE, places)
        more = len(rows) == _BATCH


def last_position(conn: Connection, key: str | None) -> int:
    return conn.scalar(_LAST if key is None else _LAST.where(_e.key == key)) or 0


def after(conn: Connection, key: str | None, position: int, limit: int) -> list[TaskEvent]:
    query = (_AFTER if key is None else _AFTER.where(_e.key == key)).limit(limit)
    return [
        TaskEvent(**row, cursor=str(row.position))
        for row in conn.execute(query, {"after": position}).mappings()
    ]


def reader_position(conn: Connection, reader: str) -> int:
    row = conn.execute(_READER, {"reader": reader}).first()
    return 0 if row is None else int(row.position)


def add_reader(conn: Connection, reader: str, now: datetime) -> None:
    _ADD_READER(conn, {"id": reader, "position": 0, "attempts": 0, "due_at": now})
