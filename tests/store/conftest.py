import pytest

from tests.support.store_fixtures import each_database, recorder, short_lock_timeout, store  # noqa: F401


@pytest.fixture(autouse=True)
def missing_data_directory(monkeypatch, tmp_path):
    """Makes the store create its data directory, and so choose its permissions."""
    monkeypatch.setenv("HOOKFLASH_DATA_DIR", str(tmp_path / "data"))
