"""Climbs of the ladder, and what the escalation report reads."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, Table, exists, func, insert, select

from handoff_sdk.store.schema import climbs, ledger, submissions, tasks, timeline

_ADD = insert(climbs)
_t = tasks.c
_CLIMBS = select(climbs.c.reason, climbs.c.rung, climbs.c.ending, _t.status).outerjoin_from(climbs, tasks)
_TASKS = select(
    *(_t.id, _t.marketplace, _t.simulated, _t.status, _t.retry_of, _t.created_at, _t.outcome),
    _t.packet["reason"].as_string().label("reason"),
    exists().where(climbs.c.task_id == _t.id).label("climbed"),
    select(func.sum(ledger.c.paid_pence)).where(ledger.c.task_id == _t.id).scalar_subquery().label("spent"),
)
_MOMENTS = (
    select(timeline.c.task_id, timeline.c.kind, timeline.c.at, timeline.c.submission_id)
    .join_from(timeline, tasks)
    .where(timeline.c.kind.in_(["opened", "decided"]))
    .order_by(timeline.c.id)
)
_REVIEWED = (
    select(submissions.c.task_id, submissions.c.id, submissions.c.first_seen_at, submissions.c.decided_at)
    .join_from(submissions, tasks)
    .where(submissions.c.decided_by == "person", submissions.c.decided_at.is_not(None))
)


class Month(NamedTuple):
    climbs: Sequence[Row[Any]]
    tasks: Sequence[Row[Any]]
    #: When reviews were opened and decided.
    moments: Sequence[Row[Any]]
    #: The submissions that a person decided.
    reviewed: Sequence[Row[Any]]


def add(conn: Connection, **columns: Any) -> None:
    conn.execute(_ADD, columns)


def of_month(conn: Connection, month: str, key: str | None) -> Month:
    def rows(query: Select[*tuple[Any, ...]], table: Table = tasks) -> Sequence[Row[Any]]:
        of_key = [] if key is None else [table.c.key == key]
        return conn.execute(query.where(table.c.month == month, *of_key)).all()

    return Month(rows(_CLIMBS, climbs), rows(_TASKS), rows(_MOMENTS), rows(_REVIEWED))
