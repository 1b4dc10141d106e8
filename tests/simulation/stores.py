"""The store's database, as the rig needs it: to empty, to read past the product, and to ask about locks."""

import sqlite3
from contextlib import closing

from sqlalchemy import event

from handoff_sdk.store.schema import metadata


def speed_up(engine):
    """SQLite keeps every statement prepared, and its journal in memory, since no process really dies."""
    event.listen(
        engine, "do_connect", lambda _dialect, _record, _args, how: how.update(cached_statements=1000)
    )
    event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA journal_mode = MEMORY"))
    engine.dispose()


class Sqlite:
    #: There is one thread, so waiting for a lock would be waiting for ever.
    BUSY_SECONDS = 0

    def __init__(self, stack, path):
        self._live, self._template = (
            stack.enter_context(closing(sqlite3.connect(name))) for name in (path, ":memory:")
        )
        self._live.execute("PRAGMA synchronous = OFF")
        self._live.execute("PRAGMA journal_mode = TRUNCATE")
        self._live.backup(self._template)

    def empty(self):
        self._template.backup(self._live)

    def rows(self, query, *values):
        return self._live.execute(query, values).fetchall()

    def offer_gap(self, cursor, chaos):
        # SQLite itself says whether a lock is held, so a lock that is taken out opens a gap.
        if not cursor.connection.in_transaction:
            chaos.between_statements()


class Postgres:
    #: Here 0 would mean no limit. A wait for a lock ends in an error instead.
    BUSY_SECONDS = 1

    def __init__(self, stack, url):
        import psycopg
        from psycopg.types.string import TextLoader

        self._live = live = stack.enter_context(psycopg.connect(url, autocommit=True))
        # The model reads these as text, as SQLite gives them.
        for kind in ("json", "timestamptz"):
            live.adapters.register_loader(kind, TextLoader)
        # As a replica, it may empty the tables that are append-only.
        live.execute("SET TIME ZONE 'UTC'; SET lock_timeout = '5s'; SET session_replication_role = replica")
        self._emptying = f"TRUNCATE {', '.join(metadata.tables)} RESTART IDENTITY;"
        for table in metadata.tables:
            # New statistics could change a plan, and so the order of rows, between a run and its replay.
            live.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")
            if self.rows(f"SELECT 1 FROM {table}"):
                live.execute(f"CREATE TEMPORARY TABLE first_{table} AS TABLE {table}")
                self._emptying += f"INSERT INTO {table} TABLE first_{table};"

    def empty(self):
        self._live.execute(self._emptying)

    def rows(self, query, *values):
        return self._live.execute(query.replace("?", "%s"), values).fetchall()

    def offer_gap(self, cursor, chaos):
        """Inside a transaction too, until its first lock, so a read that should have locked opens a gap."""
        chaos.between_statements(unless=self._is_locked)

    def _is_locked(self):
        # A transaction gets its id when it first locks or writes a row.
        return self.rows(
            """SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype IN ('transactionid', 'advisory')
            AND datname = current_database() AND backend_type = 'client backend'"""
        )
