"""Each named agent's recent results, and whether it is suspended."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping, bindparam, select, update

from handoff_sdk.store.schema import agents
from handoff_sdk.store.upsert import Upsert

_a = agents.c
_named = _a.name == bindparam("agent")
_suspended = _a.suspended_at.is_not(None)

_ADD = Upsert(agents)
_GET = select(agents).where(_named)
_LOCK = _GET.with_for_update()
_UPDATE = update(agents).where(_named)
_SUSPEND = _UPDATE.where(~_suspended, _a.resumes == bindparam("resumes_seen"))
_SUSPENDED = select(_a.name, _a.suspended_at, _a.reason).where(_suspended).order_by(_a.name)


def find(conn: Connection, name: str) -> RowMapping | None:
    return conn.execute(_GET, {"agent": name}).mappings().first()


def lock(conn: Connection, name: str) -> RowMapping:
    """The agent's row, made if need be, and held until the transaction ends."""
    _ADD(conn, {"name": name, "health": {}, "resumes": 0})
    return conn.execute(_LOCK, {"agent": name}).mappings().one()


def save_health(conn: Connection, name: str, health: dict[str, Any]) -> None:
    conn.execute(_UPDATE, {"agent": name, "health": health})


def suspend(conn: Connection, name: str, reason: str, now: datetime, *, resumes_seen: int) -> None:
    """Does nothing if somebody has resumed the agent since the fault was seen."""
    conn.execute(
        _SUSPEND, {"agent": name, "resumes_seen": resumes_seen, "suspended_at": now, "reason": reason}
    )


def resume(conn: Connection, name: str) -> bool:
    """Lift any suspension, and forget results and cooldowns. Returns whether it was suspended."""
    row = lock(conn, name)
    fresh = {"health": {}, "suspended_at": None, "reason": None, "resumes": row["resumes"] + 1}
    conn.execute(_UPDATE, {"agent": name, **fresh})
    return row["suspended_at"] is not None


def suspended(conn: Connection) -> list[RowMapping]:
    return list(conn.execute(_SUSPENDED).mappings())
