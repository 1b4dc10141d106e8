"""What the controls refused, so that finance can see the demand that the caps held back."""

from datetime import datetime

from sqlalchemy import Connection, insert

from handoff_sdk.store.ledger import Book
from handoff_sdk.store.schema import refusals

_ADD = insert(refusals)


def add(conn: Connection, book: Book, *, at: datetime, code: str, asked_pence: int, reason: str) -> None:
    conn.execute(
        _ADD, {**book._asdict(), "at": at, "code": code, "asked_pence": asked_pence, "reason": reason}
    )
