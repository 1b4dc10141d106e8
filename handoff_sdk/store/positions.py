"""What the ledger says of each task, to set beside a marketplace's account."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select

from handoff_sdk.core.packet import IN_HOUSE
from handoff_sdk.store.database import Store
from handoff_sdk.store.schema import ledger, tasks

_PAGE_ROWS = 200


@dataclass(frozen=True, kw_only=True)
class Position:
    task_id: str
    marketplace: str
    simulated: bool
    status: str
    listing_id: str | None
    #: Whether sweeps still bring its books level.
    followed: bool
    currency: str
    rate: Decimal
    held_pence: int
    #: In the minor unit of `currency`, corrections included.
    charged: int


_t, _l = tasks.c, ledger.c
_sum_of = select().where(_l.task_id == _t.id).add_columns
_POSITIONS = select(
    _t.id.label("task_id"),
    _t.marketplace,
    _t.simulated,
    _t.status,
    _t.listing_id,
    _t.next_action_at.is_not(None).label("followed"),
    _t.quote["currency"].as_string().label("currency"),
    _t.quote["rate"].as_string().label("rate"),
    _sum_of(func.sum(_l.held_pence)).scalar_subquery().label("held_pence"),
    _sum_of(func.sum(_l.native_amount))
    .where(_l.kind.in_(["settle", "adjust"]))
    .scalar_subquery()
    .label("charged"),
)


def marketplaces(store: Store, month: str | None) -> list[str]:
    """Every marketplace that has a task."""
    query = select(_t.marketplace).distinct().where(_t.marketplace != IN_HOUSE, *_in(month))
    with store.read() as conn:
        return sorted(conn.scalars(query))


def on(store: Store, marketplace: str, month: str | None) -> Iterator[Position]:
    """No transaction is open between one and the next."""
    after = ""
    while page := _page(store, _t.id > after, _t.marketplace == marketplace, *_in(month)):
        yield from page
        after = page[-1].task_id


def of_task(store: Store, task_id: str) -> Position | None:
    return next(iter(_page(store, _t.id == task_id)), None) if task_id.isprintable() else None


def _in(month: str | None) -> list[ColumnElement[bool]]:
    return [] if month is None else [_t.month == month]


def _page(store: Store, *conditions: ColumnElement[bool]) -> list[Position]:
    with store.read() as conn:
        rows = conn.execute(_POSITIONS.where(*conditions).order_by(_t.id).limit(_PAGE_ROWS)).all()
    return [_position(row) for row in rows]


def _position(row: Row[*tuple[Any, ...]]) -> Position:
    sums = {"held_pence": int(row.held_pence or 0), "charged": int(row.charged or 0)}
    values: dict[str, Any] = {**row._asdict(), **sums, "rate": Decimal(row.rate)}
    return Position(**values)
