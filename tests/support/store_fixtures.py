"""Fixtures for tests that need a store."""

import pytest

from hookflash.graph.app import App
from hookflash.observability.call_observers import CallObserverFactory
from hookflash.store import database
from hookflash.store.settings import StoreSettings
from hookflash.store.store import Store


@pytest.fixture(params=["sqlite", "postgresql"])
def each_database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("HOOKFLASH_DATABASE_URL", request.getfixturevalue("postgres_url"))


@pytest.fixture
async def store():
    """On SQLite, unless the test also uses `either_database`."""
    async with Store(StoreSettings()) as store:
        yield store


@pytest.fixture
async def recorder(store):
    async with CallObserverFactory(store, App()) as recorder:
        yield recorder


@pytest.fixture
def short_lock_timeout(monkeypatch):
    monkeypatch.setattr(database, "LOCK_TIMEOUT_SECONDS", 1)
