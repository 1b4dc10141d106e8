"""Run by Alembic, inside the transaction that `migrate.upgrade` holds."""

from alembic import context

from handoff_sdk.store.migrate import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
