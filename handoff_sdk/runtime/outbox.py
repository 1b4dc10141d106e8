"""Working through a queue: each row is delivered at least once, under a lease, and retried with backoff."""

import logging
from asyncio import CancelledError
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping

from handoff_sdk.runtime.context import Context
from handoff_sdk.runtime.leases import LEASE
from handoff_sdk.store.queues import Queue

#: A handler that exits, or awaits something cancelled, has failed like any other.
FAILURES = (Exception, SystemExit, CancelledError)
_LONGEST_WAIT = timedelta(hours=1)

log = logging.getLogger("handoff_sdk")


def drain(
    ctx: Context,
    queue: Queue,
    deliver: Callable[[RowMapping], object],
    *where: ColumnElement[bool],
    what: str,
) -> list[str]:
    """Offer each due row to `deliver` once. One that raises is kept for later, and returned as a problem."""
    with ctx.store.read() as conn:
        due = queue.due(conn, ctx.clock(), *where)
    problems = []
    for row_id in due:
        if error := _attempt(ctx, queue, row_id, deliver):
            problems.append(f"{what} {row_id} was not delivered, and will be tried again. {error}")
            log.warning("%s", problems[-1])
    return problems


def _attempt(ctx: Context, queue: Queue, row_id: Any, deliver: Callable[[RowMapping], object]) -> str | None:
    with ctx.store.write() as conn:
        token, until = ctx.leases.new(conn)
        row = queue.claim(conn, row_id, now=ctx.clock(), lease_now=until - LEASE, token=token, until=until)
    if row is None:
        return None

    def renew(conn: Connection, until: datetime) -> None:
        queue.update(conn, row_id, token, lease_until=until)

    error = None
    with ctx.leases.renewing(renew):
        try:
            deliver(row)
        except FAILURES as raised:
            error = ctx.explain(raised, "A delivery")
    now = ctx.clock()
    result = {"due_at": now + _wait(row["attempts"])} if error else {"due_at": None, "delivered_at": now}
    with ctx.store.write() as conn:
        queue.update(
            conn,
            row_id,
            token,
            attempts=row["attempts"] + 1,
            last_error=error,
            lease_token=None,
            lease_until=None,
            **result,
        )
    return error


def _wait(earlier_failures: int) -> timedelta:
    """The first retry is at the next sweep; then 15 seconds, doubling up to an hour."""
    seconds = 15 << min(earlier_failures - 1, 10) if earlier_failures else 0
    return min(timedelta(seconds=seconds), _LONGEST_WAIT)
