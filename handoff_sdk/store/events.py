"""Verified webhooks, each stored once, until a sweep acts on them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, update

from handoff_sdk.core.marketplace import Event
from handoff_sdk.core.webhook_reports import DeliveredEvent
from handoff_sdk.store.schema import events, tasks
from handoff_sdk.store.upsert import Upsert

BATCH = 1000

_e = events.c
_ADD = Upsert(events)
_unhandled = _e.handled_at.is_(None)
_NEW = (
    select(_e.marketplace, _e.id, _e.listing_id)
    .where(_unhandled, _e.submission_id.is_(None))
    .order_by(_e.received_at)
)
_UNLOCATED = select(_e.id, _e.submission_id).where(
    _unhandled, _e.marketplace == bindparam("source"), _e.submission_id.is_not(None)
)
_ANY_NEW = _NEW.limit(1)
_TAKE = _NEW.limit(BATCH).with_for_update(skip_locked=True)
_MARK = update(events).where(_e.marketplace == bindparam("source"), _e.id == bindparam("event"))
_COUNT_DELIVERY = _MARK.values(deliveries=_e.deliveries + 1)
_DELIVERED = (
    select(
        _e.marketplace,
        _e.id.label("event_id"),
        tasks.c.id.label("task_id"),
        _e.deliveries.label("count"),
        _e.delivered_at.label("last_at"),
        _e.handled_at,
    )
    .outerjoin(tasks, (tasks.c.marketplace == _e.marketplace) & (tasks.c.listing_id == _e.listing_id))
    .where(_e.delivered_at.is_not(None))
    .order_by(_e.delivered_at.desc())
)


class Arrival(NamedTuple):
    marketplace: str
    event: Event
    at: datetime


def add_delivered(conn: Connection, arrivals: Sequence[Arrival]) -> list[bool]:
    """As `add_all`, for events that webhooks brought."""
    are_new = add_all(conn, arrivals)
    rows = sorted((marketplace, event.id, at) for marketplace, event, at in arrivals)
    conn.execute(
        _COUNT_DELIVERY, [{"source": name, "event": event, "delivered_at": at} for name, event, at in rows]
    )
    return are_new


def last_delivered(conn: Connection, limit: int) -> list[DeliveredEvent]:
    return [DeliveredEvent(**row) for row in conn.execute(_DELIVERED.limit(limit)).mappings()]


def add_all(conn: Connection, arrivals: Sequence[Arrival]) -> list[bool]:
    """Whether each event is new."""
    # In one order, so that two receivers with the same events cannot deadlock.
    places = sorted(range(len(arrivals)), key=lambda at: (arrivals[at].marketplace, arrivals[at].event.id))
    new = {place for place in places if add(conn, *arrivals[place])}
    return [place in new for place in range(len(arrivals))]


def add(conn: Connection, marketplace: str, event: Event, now: datetime) -> bool:
    """Whether the event is new."""
    row = {"marketplace": marketplace, "id": event.id, "listing_id": event.listing_id, "received_at": now}
    return _ADD(conn, row | {"submission_id": event.submission_id})


def unlocated(conn: Connection, marketplace: str) -> dict[str, str]:
    """The submission of each event that names no listing yet, by the event's id."""
    return {row.id: row.submission_id for row in conn.execute(_UNLOCATED, {"source": marketplace})}


def locate(conn: Connection, marketplace: str, listings: Mapping[str, str | None]) -> None:
    """Give each event its listing. None stands for every listing."""
    rows = [
        {"source": marketplace, "event": event, "listing_id": listings[event], "submission_id": None}
        for event in sorted(listings)
    ]
    conn.execute(_MARK, rows)


def any_new(conn: Connection) -> bool:
    return conn.execute(_ANY_NEW).first() is not None


def take_new(conn: Connection, now: datetime) -> list[tuple[str, str | None]]:
    """Mark a batch as handled, and return the marketplace and listing of each."""
    rows = conn.execute(_TAKE).all()
    if rows:
        conn.execute(_MARK, [{"source": row.marketplace, "event": row.id, "handled_at": now} for row in rows])
    return [(row.marketplace, row.listing_id) for row in rows]
