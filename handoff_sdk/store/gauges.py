"""Figures about unfinished work. Each query reads a partial index, so finished work costs nothing."""

from datetime import datetime

from sqlalchemy import Connection, bindparam, func, or_, select, text

from handoff_sdk.store.schema import deliveries, submissions, tasks, waits
from handoff_sdk.store.waits import AFTER_KEY

_s, _t = submissions.c, tasks.c
# Spelt as in the index: a planner cannot match a bound value to it.
_pending = text("state = 'pending'")

_NEXT_AUTO_ACCEPT = select(func.min(_s.auto_accept_at)).where(_pending)
_REVIEWS = select(func.count()).where(
    _pending, _s.judgement.is_not(None), or_(_s.decision.is_(None), _s.refusal.is_not(None))
)
_TASKS = select(func.count(), func.count(_t.attention)).where(_t.next_action_at.is_not(None))
_OUTCOMES = select(func.count()).where(deliveries.c.due_at.is_not(None))
_STUCK_OUTCOMES = [
    select(_t.id)
    .join_from(queue, tasks)
    .where(queue.c.due_at.is_not(None), queue.c.attempts > 0, _t.ended_at < bindparam("before"), is_ours)
    .limit(1)
    # Those of tokens are left out, or one agent could fail the health check of a server that all share.
    for queue, is_ours in (
        (deliveries, _t.posted_by.is_(None)),
        (waits, ~waits.c.resumer.contains(AFTER_KEY)),
    )
]


def next_auto_accept(conn: Connection) -> datetime | None:
    nearest: datetime | None = conn.scalar(_NEXT_AUTO_ACCEPT)
    return nearest


def reviews_waiting(conn: Connection) -> int:
    return conn.execute(_REVIEWS).scalar_one()


def unfinished_tasks(conn: Connection) -> tuple[int, int]:
    """How many there are, and how many of them need attention."""
    unfinished, needing_attention = conn.execute(_TASKS).one()
    return unfinished, needing_attention


def undelivered_outcomes(conn: Connection) -> int:
    return conn.execute(_OUTCOMES).scalar_one()


def any_outcome_stuck(conn: Connection, before: datetime) -> bool:
    """Whether one from before then was offered to a handler or a resumer, and is still not taken."""
    return any(conn.scalar(query, {"before": before}) for query in _STUCK_OUTCOMES)
