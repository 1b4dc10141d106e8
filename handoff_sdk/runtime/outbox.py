"""A queue's row is delivered at least once: under a lease, and again with back-off if that fails."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping

from handoff_sdk.runtime.context import Context
from handoff_sdk.store.queues import Queue, back_off


def claim(ctx: Context, conn: Connection, queue: Queue, row_id: Any) -> tuple[RowMapping, str] | None:
    """The row as it was, and the lease's token. None if it is not due, or someone else has it."""
    lease = ctx.leases.new(conn)
    row = queue.claim(conn, row_id, ctx.clock(), lease)
    return None if row is None else (row, lease.token)


def finish(
    conn: Connection, queue: Queue, row: RowMapping, token: str, now: datetime, error: str | None, **done: Any
) -> None:
    """`row` is as it stands under the lease. `done` replaces the columns that mark it as delivered."""
    retry = {"due_at": now + back_off(max(row["attempts"] - 1, 0))}
    result = retry if error else {"due_at": None, "delivered_at": now, **done}
    queue.update(conn, row["id"], token, last_error=error, lease_token=None, lease_until=None, **result)
