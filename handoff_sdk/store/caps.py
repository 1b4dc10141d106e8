"""The limits that finance has set. Their rows are also the locks that make spending exact."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select, union

from handoff_sdk.errors import StoreError
from handoff_sdk.store.schema import OVERALL, caps, totals
from handoff_sdk.store.upsert import Upsert


@dataclass(frozen=True)
class Caps:
    key: str
    per_task_pence: int | None = None
    monthly_pence: int | None = None
    time_zone: str | None = None


_READ = select(caps).where(caps.c.key.in_([OVERALL, bindparam("key")])).order_by(caps.c.key != OVERALL)
_LOCK = _READ.with_for_update()
_SAVE = Upsert(caps, replace=[column.name for column in caps.c if not column.primary_key])
_KEYS = union(select(caps.c.key).where(caps.c.key != OVERALL), select(totals.c.key))


def read(conn: Connection, key: str, *, lock: bool = False) -> tuple[Caps, Caps]:
    """The overall caps and the key's. With `lock`, no one else spends or changes caps until commit."""
    if lock and conn.dialect.name != "sqlite":
        # A statement of its own, so that the next sees a key's row that was added while this one waited.
        conn.execute(_LOCK, {"key": OVERALL})
    found = {row.key: Caps(**row._asdict()) for row in conn.execute(_LOCK if lock else _READ, {"key": key})}
    if OVERALL not in found:
        raise StoreError("The store has lost its overall caps row. Restore a backup.", code="store_damaged")
    return found[OVERALL], found.get(key, Caps(key))


def save(conn: Connection, changed: Caps) -> None:
    _SAVE(conn, vars(changed))


def keys(conn: Connection) -> list[str]:
    """Every key that has caps or has spent."""
    return sorted(conn.scalars(_KEYS))
