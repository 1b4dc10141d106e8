"""The file that holds the sandbox's books: its schema, its connection and its transactions."""

import secrets
import sqlite3
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from handoff_sdk.core import forking
from handoff_sdk.core.sqlite import require_sqlite
from handoff_sdk.errors import InvalidInput, StoreError

_VERSION = 1
_BUSY_TIMEOUT_SECONDS = 30

# Times are microseconds since 1970. Charges are not stored: they follow from the submissions' states.
_SCHEMA = (
    "CREATE TABLE secret (webhook_secret TEXT NOT NULL)",
    """CREATE TABLE listings (
        id TEXT NOT NULL UNIQUE, account TEXT NOT NULL, task_id TEXT NOT NULL, title TEXT NOT NULL,
        description TEXT NOT NULL, payout_pence INTEGER NOT NULL, slots INTEGER NOT NULL,
        created_at INTEGER NOT NULL, deadline INTEGER NOT NULL, status TEXT NOT NULL,
        position INTEGER PRIMARY KEY)""",
    "CREATE INDEX listings_by_task ON listings (task_id)",
    "CREATE INDEX listings_expiring ON listings (deadline) WHERE status = 'open'",
    # `due_at` is when time alone will change the state, and is NULL once the state is final.
    """CREATE TABLE submissions (
        id TEXT NOT NULL UNIQUE, listing_id TEXT NOT NULL, state TEXT NOT NULL, text TEXT NOT NULL,
        file_names TEXT NOT NULL, submitted_at INTEGER NOT NULL, due_at INTEGER, reason TEXT,
        position INTEGER PRIMARY KEY)""",
    "CREATE INDEX submissions_by_listing ON submissions (listing_id)",
    "CREATE INDEX submissions_due ON submissions (due_at) WHERE due_at IS NOT NULL",
    """CREATE TABLE files (
        submission_id TEXT NOT NULL, position INTEGER NOT NULL, content BLOB NOT NULL,
        PRIMARY KEY (submission_id, position))""",
    "CREATE TABLE outbox (id TEXT NOT NULL, body BLOB NOT NULL, position INTEGER PRIMARY KEY)",
)

# Kept apart from the first tables, so that the release that made those can share the file.
_ADDITIONS = (
    """CREATE TABLE IF NOT EXISTS exclusions (
        listing_id TEXT NOT NULL, worker TEXT NOT NULL, PRIMARY KEY (listing_id, worker))""",
    """CREATE TABLE IF NOT EXISTS senders (
        submission_id TEXT PRIMARY KEY, listing_id TEXT NOT NULL, worker TEXT NOT NULL,
        version INTEGER NOT NULL, fix_reason TEXT, fix_due_at INTEGER, UNIQUE (listing_id, worker))""",
)


class Database:
    """One connection, opened on first use and lent to one thread at a time."""

    def __init__(self, path: Path, *, durable: bool) -> None:
        self.path = path
        self._durable = durable
        self._lock = forking.Lock()
        self._connection: sqlite3.Connection | None = None
        self._is_closed = False
        forking.reset_in_child(self, Database._forget_connection)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        with forking.delaying_forks(), self._lock:
            try:
                self._connection = self._connection or self._open()
                with self._connection as connection:
                    # A writer takes the lock at once: SQLite fails an upgrade instead of waiting for it.
                    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield connection
            except UnicodeEncodeError:
                raise InvalidInput("The text, or a name, is not valid Unicode.") from None
            except (sqlite3.Error, OSError) as error:
                raise StoreError(f"Cannot use the sandbox's books, {self.path}: {error}") from error
            finally:
                if self._is_closed:
                    self._disconnect()

    def close(self) -> None:
        with forking.delaying_forks(), self._lock:
            self._is_closed = True
            self._disconnect()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _forget_connection(self) -> None:
        self._connection, self._is_closed = None, False

    def _open(self) -> sqlite3.Connection:
        require_sqlite()
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        connection = sqlite3.connect(
            self.path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA journal_mode = TRUNCATE")
            connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'OFF'}")
            if _version(connection) == 0:
                _create(connection)
            if _version(connection) != _VERSION:
                raise StoreError(f"{self.path} was written by a newer handoff-sdk. Upgrade this one.")
            for statement in _ADDITIONS:
                connection.execute(statement)
        except BaseException:
            connection.close()
            raise
        return connection


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _create(connection: sqlite3.Connection) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if _version(connection) != 0:
            return  # Another process got there first.
        for statement in _SCHEMA:
            connection.execute(statement)
        secret = "whsec_" + b64encode(secrets.token_bytes(32)).decode()
        connection.execute("INSERT INTO secret VALUES (?)", (secret,))
        connection.execute(f"PRAGMA user_version = {_VERSION}")
