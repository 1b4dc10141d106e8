"""Tables of things to deliver at least once. Each has the columns of `schema.queue_columns`."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, Table, bindparam, or_, select, update


class Queue:
    """A row waits until its `due_at`, which is cleared once it has been delivered."""

    def __init__(self, table: Table) -> None:
        self.table = table
        column = table.c
        is_due = column.due_at <= bindparam("now")
        is_free = or_(column.lease_until.is_(None), column.lease_until <= bindparam("lease_now"))
        this = column.id == bindparam("row_id")
        self._due = select(column.id).where(is_due).order_by(column.due_at, column.id)
        self._claimable = select(table).where(this, is_due, is_free).with_for_update(skip_locked=True)
        self._update = update(table).where(this)
        self._update_own = self._update.where(column.lease_token == bindparam("token"))

    def due(self, conn: Connection, now: datetime, *where: ColumnElement[bool]) -> list[Any]:
        return list(conn.scalars(self._due.where(*where), {"now": now}))

    def claim(
        self,
        conn: Connection,
        row_id: Any,
        *,
        now: datetime,
        lease_now: datetime,
        token: str,
        until: datetime,
    ) -> RowMapping | None:
        names = {"row_id": row_id, "now": now, "lease_now": lease_now}
        row = conn.execute(self._claimable, names).mappings().first()
        if row is not None:
            conn.execute(self._update, {"row_id": row_id, "lease_token": token, "lease_until": until})
        return row

    def update(self, conn: Connection, row_id: Any, token: str, **columns: Any) -> None:
        """Changes nothing once the lease has passed to someone else."""
        conn.execute(self._update_own, {"row_id": row_id, "token": token, **columns})
