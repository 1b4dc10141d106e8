"""Brings a store up to this version's schema, once, however many processes start together."""

import threading
from pathlib import Path

from sqlalchemy import Connection, Engine, inspect

from handoff_sdk.errors import StoreError

VERSION_TABLE = "handoff_schema_version"
_MIGRATIONS = Path(__file__).with_name("migrations")
_ADVISORY_LOCK = int.from_bytes(b"handoff", "big")
# Alembic keeps the running migration in module-level state.
_alembic_in_use = threading.Lock()


def revisions() -> list[str]:
    """Oldest first. Read from file names, so that an up-to-date store never pays for importing Alembic."""
    return sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def upgrade(engine: Engine) -> None:
    with engine.connect() as conn:
        if _is_current(conn):
            return
    from alembic import command
    from alembic.config import Config

    with _alembic_in_use, engine.connect() as conn:
        if engine.dialect.name == "sqlite":
            conn.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            conn.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        if not _is_current(conn):
            config = Config(attributes={"connection": conn})
            config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
        conn.commit()


def _is_current(conn: Connection) -> bool:
    if not inspect(conn).has_table(VERSION_TABLE):
        return False
    found = conn.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    known = revisions()
    if found is not None and found not in known:
        raise StoreError(
            f"This store has format {found}, written by a newer handoff-sdk; this one reads up to "
            f"{known[-1]}. Upgrade handoff-sdk. The store was not changed.",
            code="store_too_new",
        )
    return found == known[-1]
