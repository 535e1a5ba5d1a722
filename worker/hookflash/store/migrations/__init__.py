"""Alembic scripts, run by `hookflash.store.migrate`."""
