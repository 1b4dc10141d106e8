"""The mark on a SQLite store that has been copied. Two live copies would each allow the whole budget."""

from sqlalchemy import Connection, inspect

from handoff_sdk.errors import StoreError
from handoff_sdk.store.schema import metadata

_MARK = "handoff_moved"
_ADVICE = "Set HANDOFF_DATABASE_URL to the new store and restart."


def destination(conn: Connection) -> str | None:
    if not inspect(conn).has_table(_MARK):
        return None
    return str(conn.exec_driver_sql(f"SELECT destination FROM {_MARK}").scalar())


def mark(conn: Connection, to: str) -> None:
    """With triggers, since a process that already has the store open never looks for the mark."""
    conn.exec_driver_sql(f"CREATE TABLE {_MARK} (destination TEXT NOT NULL)")
    conn.exec_driver_sql(f"INSERT INTO {_MARK} VALUES (?)", (to,))
    for table in metadata.tables:
        for verb in ("insert", "update", "delete"):
            conn.exec_driver_sql(
                f"CREATE TRIGGER {table}_moved_{verb} BEFORE {verb} ON {table} "
                f"BEGIN SELECT RAISE(ABORT, 'it has moved to PostgreSQL. {_ADVICE}'); END"
            )


def refusal(name: str, to: str) -> StoreError:
    return StoreError(
        f"The store at {name} has moved to {to}. {_ADVICE} "
        "If `handoff store copy` did not report success, run it again first.",
        code="store_moved",
    )
