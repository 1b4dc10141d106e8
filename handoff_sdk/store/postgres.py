"""Connecting to PostgreSQL: its URL, the pool, and the settings that each session needs."""

import json
from typing import Any, cast

from sqlalchemy import URL, Connection, Engine, create_engine, event

from handoff_sdk.errors import InvalidSettings

DRIVER = "postgresql+psycopg"
#: So 32 clients fit PostgreSQL's default of 100 connections. Transactions are short, so threads can queue.
POOL_SIZE = 3
#: The server then ends the transaction, so that a frozen host cannot keep its locks.
STALL_SECONDS = 30
# Without the last three, a thread whose server vanished would wait for hours.
_DEFAULTS = {
    "application_name": "handoff-sdk",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "tcp_user_timeout": "60000",
}


def checked(url: URL, written: str) -> URL:
    # The rest of such a password would be taken for the host, and so be looked up and shown in errors.
    if url.password is not None and written.split(":", 2)[2].count("@") > 1:
        raise InvalidSettings("The store's URL has an @ too many. Write one in a password as %40.")
    size = url.query.get("pool_size", str(POOL_SIZE))
    if not (isinstance(size, str) and size.isdecimal() and len(size) <= 3 and int(size) >= 2):
        raise InvalidSettings("`pool_size` in the store's URL must be a whole number from 2 to 999.")
    return url.set(drivername=DRIVER, query={**_DEFAULTS, **url.query, "pool_size": size})


def engine(url: URL, *, busy_seconds: int) -> Engine:
    try:
        from psycopg.pq import Conninfo
        from psycopg.types.numeric import IntLoader
    except ImportError:
        raise InvalidSettings(
            "PostgreSQL needs its driver: pip install 'handoff-sdk[postgres]'.", code="missing_extra"
        ) from None
    # The driver has options of its own, and `autocommit` among them would undo every lock.
    known = {"pool_size", *(option.keyword.decode() for option in Conninfo.get_defaults())}
    if unknown := sorted(url.query.keys() - known):
        raise InvalidSettings(f"The store's URL has options that libpq does not: {', '.join(unknown)}.")
    made = create_engine(
        url.difference_update_query(["pool_size"]),
        hide_parameters=True,
        client_encoding="utf8",
        json_serializer=_json_text,
        pool_pre_ping=True,
        pool_size=int(str(url.query["pool_size"])),
        max_overflow=0,
        pool_timeout=busy_seconds,
        # The caps rely on each statement seeing what was committed while it waited for its lock.
        isolation_level="READ COMMITTED",
    )

    @event.listens_for(made, "connect")
    def configure(connection: Any, _record: object) -> None:
        # SQL_ASCII keeps whatever bytes it is given. Any other would refuse some worker's text.
        if (encoding := connection.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            connection.close()
            raise InvalidSettings(f"The store's database has the encoding {encoding}. Create one with UTF8.")
        # A sum of bigints is a numeric, which would arrive as a Decimal. The store has no other.
        connection.adapters.register_loader("numeric", IntLoader)
        connection.execute(
            f"SET TIME ZONE 'UTC'; SET lock_timeout = '{busy_seconds}s';"
            f"SET idle_in_transaction_session_timeout = '{STALL_SECONDS}s';"
            # Starting helpers for a query takes longer than any of ours, and some run under the caps' lock.
            "SET max_parallel_workers_per_gather = 0;"
            # A hold must outlive a crash. Any other value already ensures that.
            "SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )
        connection.commit()

    return made


def _json_text(value: object) -> str:
    """Unescaped, because an SQL_ASCII database can keep any character but cannot read the escape for one."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def address(conn: Connection) -> str:
    """Where the tables really are, since a URL's options can change the host, the database or the schema."""
    reached = cast(Any, conn.connection.driver_connection).info
    schema = conn.exec_driver_sql("SELECT current_schema()").scalar()
    return f"postgresql://{reached.host}:{reached.port}/{reached.dbname} (schema {schema})"
