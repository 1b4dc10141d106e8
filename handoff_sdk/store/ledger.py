"""The append-only ledger and its running totals. Writers hold the lock of `caps.read`."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, bindparam, insert, select

from handoff_sdk.store.schema import ledger, totals
from handoff_sdk.store.upsert import Upsert


class Book(NamedTuple):
    """One key's month. Simulated spend has books of its own."""

    simulated: bool
    month: str
    key: str


@dataclass(frozen=True, kw_only=True)
class Entry:
    simulated: bool
    month: str
    key: str
    task_id: str
    kind: Literal["reserve", "settle", "release", "adjust"]
    at: datetime
    held_pence: int = 0
    paid_pence: int = 0
    fee_pence: int = 0
    tax_pence: int = 0
    currency: str
    native_amount: int
    rate: str
    note: str | None = None
    actor: str | None = None
    idempotency_digest: str | None = None

    @property
    def book(self) -> Book:
        return Book(self.simulated, self.month, self.key)

    def hash_after(self, previous: str) -> str:
        # Stored hashes depend on this list, so it is spelt out and never changes.
        content = [
            *(previous, self.simulated, self.month, self.key, self.task_id, self.kind),
            *(self.at.astimezone(UTC).isoformat(), self.held_pence, self.paid_pence, self.fee_pence),
            *(self.tax_pence, self.currency, self.native_amount, self.rate, self.note, self.actor),
        ]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()


class Total(NamedTuple):
    held_pence: int = 0
    paid_pence: int = 0
    last_hash: str = ""

    @property
    def used_pence(self) -> int:
        return self.held_pence + self.paid_pence

    def after(self, entry: Entry) -> "Total":
        held, spent = self.held_pence + entry.held_pence, self.paid_pence + entry.paid_pence
        return Total(held, spent, entry.hash_after(self.last_hash))


_ENTRY_FIELDS = [field.name for field in fields(Entry)]
_APPEND = insert(ledger).inline()
_TOTAL = select(*(totals.c[name] for name in Total._fields)).where(
    *(totals.c[name] == bindparam(name) for name in Book._fields)
)
_SAVE_TOTAL = Upsert(totals, replace=Total._fields)
_OF_TASK = select(ledger).where(ledger.c.task_id == bindparam("task_id")).order_by(ledger.c.id)
_BY_IDEMPOTENCY = select(ledger).where(ledger.c.idempotency_digest == bindparam("digest"))
_ALL = select(ledger).order_by(ledger.c.id).execution_options(yield_per=1000)


def _entry(row: Row[Any]) -> Entry:
    return Entry(**{name: getattr(row, name) for name in _ENTRY_FIELDS})


def total(conn: Connection, book: Book) -> Total:
    return Total(*conn.execute(_TOTAL, book._asdict()).first() or ())


def append(conn: Connection, entry: Entry, before: Total) -> Total:
    after = before.after(entry)
    conn.execute(_APPEND, {**vars(entry), "hash": after.last_hash})
    _SAVE_TOTAL(conn, {**entry.book._asdict(), **after._asdict()})
    return after


def of_task(conn: Connection, task_id: str) -> list[Entry]:
    return [_entry(row) for row in conn.execute(_OF_TASK, {"task_id": task_id})]


def by_idempotency(conn: Connection, digest: str) -> Entry | None:
    row = conn.execute(_BY_IDEMPOTENCY, {"digest": digest}).first()
    return None if row is None else _entry(row)


def native_charged(entries: list[Entry]) -> int:
    """What these entries say that the marketplace charged, in its own minor unit."""
    return sum(entry.native_amount for entry in entries if entry.kind in ("settle", "adjust"))


def has_real_spend(conn: Connection) -> bool:
    return conn.execute(select(totals.c.key).where(~totals.c.simulated).limit(1)).first() is not None


def every_entry(conn: Connection) -> Iterator[tuple[int, Entry, str]]:
    """Each entry between its id and its stored hash, oldest first."""
    for row in conn.execute(_ALL):
        yield row.id, _entry(row), row.hash
