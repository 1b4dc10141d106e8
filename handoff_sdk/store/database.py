"""Connections and transactions. Database errors are translated here and nowhere else."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from handoff_sdk.core import forking
from handoff_sdk.core.clock import Clock, system_clock
from handoff_sdk.core.sqlite import require_sqlite
from handoff_sdk.errors import InvalidSettings, StoreError
from handoff_sdk.store import migrate, moved, postgres

BUSY_SECONDS = 60
_CLOCK_RESYNC_SECONDS = 60
_AFTER_COMMIT = "handoff_after_commit"


def after_commit(conn: Connection, call: Callable[[], None]) -> None:
    """`call` is made once this `write` has committed, and never if it is rolled back."""
    conn.info[_AFTER_COMMIT].append(call)


class Store:
    """Opens lazily, so that a receiver can start, and answer 5xx, while the database is down."""

    def __init__(self, url: str, *, durable: bool = True, even_if_moved: bool = False) -> None:
        try:
            self._url = make_url(url)
        except (ArgumentError, ValueError):
            raise InvalidSettings(
                "The store's URL cannot be read. Write sqlite:///PATH, or "
                "postgresql://USER:PASSWORD@HOST:PORT/DATABASE with the password percent-encoded. "
                "Give several hosts as ?host=A:PORT&host=B:PORT."
            ) from None
        if self._url.drivername in ("postgres", "postgresql", postgres.DRIVER):
            self._url = postgres.checked(self._url, url)
        elif self._url.drivername != "sqlite":
            raise InvalidSettings("The store's URL must start with sqlite:/// or postgresql://.")
        self.is_sqlite = self._url.drivername == "sqlite"
        if self.is_sqlite and self._url.database in (None, "", ":memory:"):
            raise InvalidSettings("A store in memory would forget what was spent. Name a file.")
        self._durable = durable
        self._even_if_moved = even_if_moved
        self._engine: Engine | None = None
        self._opening = forking.Lock()
        self._is_closed = False
        self._users: set[tuple[int, object]] = set()  # Each is a thread and one of its transactions.
        # Re-entrant, because the garbage collector can end an abandoned read at any point.
        self._counting = threading.RLock()
        # SQLite makes waiting writers sleep and poll; threads of one process can queue instead.
        self._writing: AbstractContextManager[Any] = forking.Lock() if self.is_sqlite else nullcontext()
        self._database_time: tuple[datetime, float] | None = None
        forking.reset_in_child(self, Store._forget_connections)

    @property
    def name(self) -> str:
        """Where the store is, with nothing secret in it."""
        if self.is_sqlite:
            return str(self._url.database)
        port = f":{self._url.port}" if self._url.port else ""
        return f"postgresql://{self._url.host or ''}{port}/{self._url.database or ''}"

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._in_use(), self.translated(), self._open().connect() as conn:
            yield conn
            # A rollback would make psycopg forget its prepared statements.
            conn.commit()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads that all see one moment. On SQLite, writers wait until it ends."""
        with self.read() as conn:
            conn.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield conn

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction. Make no network call inside it, and start no other."""
        with self.read() as conn, self._writing:
            if self.is_sqlite:
                # A deferred transaction fails, rather than waits, when it meets another writer.
                conn.exec_driver_sql("BEGIN IMMEDIATE")
            waiting = conn.info[_AFTER_COMMIT] = list[Callable[[], None]]()
            try:
                yield conn
                conn.commit()
            finally:
                conn.rollback()
        for call in waiting:
            call()

    def lease_time(self, conn: Connection, clock: Clock) -> datetime:
        """The time by the database's clock, which all hosts share, moved as far as `clock` is moved."""
        if self.is_sqlite:
            return clock()
        if self._database_time is None or time.monotonic() - self._database_time[1] > _CLOCK_RESYNC_SECONDS:
            self._database_time = (
                conn.execute(select(func.clock_timestamp())).scalar_one(),
                time.monotonic(),
            )
        reading, read_at = self._database_time
        return reading + timedelta(seconds=time.monotonic() - read_at) + (clock() - system_clock())

    def close(self) -> None:
        """A handler may outlive its client, so a closed store still works, but keeps no idle connection."""
        with self._in_use():
            self._is_closed = True

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        """The last to leave a closed store empties the pool. `dispose` would orphan a connection in use."""
        user = (threading.get_ident(), object())
        with forking.delaying_forks():
            with self._counting:
                self._users.add(user)
            try:
                yield
            finally:
                with self._counting:
                    self._users.discard(user)
                    if self._is_closed and not self._users and self._engine is not None:
                        self._engine.dispose()

    def _forget_connections(self) -> None:
        """A child has only the thread that forked. A store closed before the fork is open to it."""
        self._users = {user for user in list(self._users) if user[0] == threading.get_ident()}
        self._counting = threading.RLock()
        self._is_closed = False
        if self._engine is not None:
            self._engine.dispose(close=False)

    def _open(self) -> Engine:
        with self._opening:
            if self._engine is None:
                engine = (
                    self._sqlite_engine()
                    if self.is_sqlite
                    else postgres.engine(self._url, busy_seconds=BUSY_SECONDS)
                )
                try:
                    self._refuse_if_moved(engine)
                    migrate.upgrade(engine, busy_seconds=BUSY_SECONDS)
                except BaseException:
                    engine.dispose()
                    raise
                self._engine = engine
            return self._engine

    def _refuse_if_moved(self, engine: Engine) -> None:
        if self.is_sqlite and not self._even_if_moved:
            with engine.connect() as conn:
                if destination := moved.destination(conn):
                    raise moved.refusal(self.name, destination)

    def _sqlite_engine(self) -> Engine:
        require_sqlite()
        path = Path(str(self._url.database))
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        engine = create_engine(
            self._url,
            hide_parameters=True,
            max_overflow=-1,
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
        )

        @event.listens_for(engine, "connect")
        def configure(connection: Any, _record: object) -> None:
            # Not WAL: SQLite before 3.51.3 can lose commits in it when there are several writers.
            connection.execute("PRAGMA journal_mode = TRUNCATE")
            connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'OFF'}")
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")

        return engine

    @contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError) as error:
            # Only the first line: PostgreSQL quotes the offending row after it.
            cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            raise StoreError(f"The store at {self.name} cannot be used: {cause}") from None
