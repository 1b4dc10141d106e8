"""Delivering a queue's row at least once: under a lease, and again with back-off if that fails."""

import logging
from asyncio import CancelledError
from collections.abc import Callable
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping

from handoff_sdk.runtime.context import Context
from handoff_sdk.store.queues import Queue, back_off

#: A handler that exits, or awaits something cancelled, has failed like any other.
FAILURES = (Exception, SystemExit, CancelledError)

log = logging.getLogger("handoff_sdk")


def attempt(
    ctx: Context, queue: Queue, row_id: Any, deliver: Callable[[RowMapping], object], *, what: str
) -> list[str] | None:
    """The problem, if `deliver` raised. None if the row is not due, or someone else has it."""
    with ctx.store.write() as conn:
        lease = ctx.leases.new(conn)
        row = queue.claim(conn, row_id, ctx.clock(), lease)
    if row is None:
        return None

    def renew(conn: Connection, until: datetime) -> None:
        queue.update(conn, row_id, lease.token, lease_until=until)

    error = None
    with ctx.leases.renewing(renew):
        try:
            deliver(row)
        except FAILURES as raised:
            error = ctx.explain(raised, f"{what} {row_id}")
    now = ctx.clock()
    result = {"due_at": now + back_off(row["attempts"])} if error else {"due_at": None, "delivered_at": now}
    with ctx.store.write() as conn:
        queue.update(
            conn, row_id, lease.token, last_error=error, lease_token=None, lease_until=None, **result
        )
    if error is None:
        return []
    problem = f"{what} {row_id} was not delivered, and will be tried again. {error}"
    log.warning("%s", problem)
    return [problem]
