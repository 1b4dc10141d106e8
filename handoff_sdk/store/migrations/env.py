"""Run by Alembic, inside the transaction that `migrate.upgrade` holds."""

from alembic import context

from handoff_sdk.store.migrate import APPLIED_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=APPLIED_TABLE)
context.run_migrations()
