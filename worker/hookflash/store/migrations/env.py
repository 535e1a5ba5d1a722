"""Runs the migrations in the transaction that `migrate_database` has opened."""

from alembic import context

from hookflash.store.migrate import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
