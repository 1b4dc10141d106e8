"""How much of the optional limits is used. Each is read only where its limit is set."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import BindParameter, Connection, bindparam, func, select

from handoff_sdk.core.packet import IN_HOUSE
from handoff_sdk.store.ledger import Total
from handoff_sdk.store.schema import ledger, tasks, totals

_t = tasks.c
_keys: BindParameter[Sequence[str]] = bindparam("keys", expanding=True)
_recent = (_t.created_at >= bindparam("since")) & _t.key.in_(_keys)
_bought = (_t.simulated == bindparam("simulated")) & (_t.marketplace != IN_HOUSE)
_PENCE = select(func.sum(ledger.c.held_pence + ledger.c.paid_pence)).join(tasks).where(_recent, _bought)
_TIMES = select(_t.created_at).where(_recent, _t.created_at > bindparam("since")).order_by(_t.created_at)
_BOUGHT_TIMES = _TIMES.where(_bought)
_IN_HOUSE_TIMES = _TIMES.where(_t.marketplace == IN_HOUSE)
_ALL_KEYS = select(func.sum(totals.c.held_pence), func.sum(totals.c.paid_pence)).where(
    totals.c.simulated == bindparam("simulated"), totals.c.month == bindparam("month")
)


def pence_since(conn: Connection, keys: Sequence[str], simulated: bool, since: datetime) -> int:
    """Held and paid for the tasks that were reserved since then."""
    return int(conn.scalar(_PENCE, {"keys": keys, "simulated": simulated, "since": since}) or 0)


def bought_after(conn: Connection, keys: Sequence[str], simulated: bool, since: datetime) -> list[datetime]:
    return list(conn.scalars(_BOUGHT_TIMES, {"keys": keys, "simulated": simulated, "since": since}))


def asked_in_house_after(conn: Connection, keys: Sequence[str], since: datetime) -> list[datetime]:
    return list(conn.scalars(_IN_HOUSE_TIMES, {"keys": keys, "since": since}))


def in_month(conn: Connection, simulated: bool, month: str, keys: Sequence[str] | None = None) -> Total:
    """Of some keys together, or of all."""
    query, named = (
        (_ALL_KEYS, {}) if keys is None else (_ALL_KEYS.where(totals.c.key.in_(_keys)), {"keys": keys})
    )
    held, spent = conn.execute(query, {"simulated": simulated, "month": month, **named}).one()
    return Total(int(held or 0), int(spent or 0))
