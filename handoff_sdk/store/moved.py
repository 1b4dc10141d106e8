"""The mark on a SQLite store that has been copied. Two live copies would each allow the whole budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product

from sqlalchemy import Connection, inspect

from handoff_sdk.errors import StoreError
from handoff_sdk.store.schema import metadata

_MARK = "handoff_moved"
_ADVICE = "Set HANDOFF_DATABASE_URL to the new store and restart."
_TRIGGERS = {
    f"{table}_moved_{verb}": f"BEFORE {verb} ON {table}"
    for table, verb in product(metadata.tables, ("insert", "update", "delete"))
}


def destination(conn: Connection) -> str | None:
    if not inspect(conn).has_table(_MARK):
        return None
    return str(conn.exec_driver_sql(f"SELECT destination FROM {_MARK}").scalar())


def mark(conn: Connection, to: str) -> None:
    """With triggers, since a process that already has the store open never looks for the mark."""
    conn.exec_driver_sql(f"CREATE TABLE {_MARK} (destination TEXT NOT NULL)")
    conn.exec_driver_sql(f"INSERT INTO {_MARK} VALUES (?)", (to,))
    _drop_triggers(conn)
    for name, when in _TRIGGERS.items():
        conn.exec_driver_sql(
            f"CREATE TRIGGER {name} {when} "
            f"BEGIN SELECT RAISE(ABORT, 'it has moved to PostgreSQL. {_ADVICE}'); END"
        )


@contextmanager
def lifted(conn: Connection) -> Iterator[None]:
    """Within one transaction, so that a store whose copy was cut short can be migrated and copied again."""
    if to := destination(conn):
        conn.exec_driver_sql(f"DROP TABLE {_MARK}")
        _drop_triggers(conn)
    yield
    if to:
        mark(conn, to)


def _drop_triggers(conn: Connection) -> None:
    for name in _TRIGGERS:
        conn.exec_driver_sql(f"DROP TRIGGER IF EXISTS {name}")


def refusal(name: str, to: str) -> StoreError:
    return StoreError(
        f"The store at {name} has moved to {to}. {_ADVICE} "
        "If `handoff store copy` did not report success, run it again first.",
        code="store_moved",
    )
