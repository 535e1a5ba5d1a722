import pytest

from hookflash.providers import disk_cache
from hookflash.providers.disk_cache import enable_disk_cache, get_file_fingerprint, get_or_compute


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    cache_directory = tmp_path / "cache"
    monkeypatch.setattr(disk_cache, "cached_assets_path", lambda *_: cache_directory)
    with enable_disk_cache():
        yield cache_directory


def test_result_is_recomputed_when_text_or_model_changes(cache_directory, tmp_path):
    cache_directory.mkdir()
    model = tmp_path / "model.onnx"
    model.write_text("weights")
    assert get_or_compute("speech", (get_file_fingerprint(model), "hello"), lambda: b"first") == b"first"
    assert get_or_compute("speech", (get_file_fingerprint(model), "hello"), lambda: b"second") == b"first"
    assert get_or_compute("speech", (get_file_fingerprint(model), "goodbye"), lambda: b"third") == b"third"
    model.write_text("new weights")
    assert get_or_compute("speech", (get_file_fingerprint(model), "hello"), lambda: b"fourth") == b"fourth"


def test_unwritable_cache_is_bypassed(cache_directory):
    cache_directory.write_text("not a directory")
    assert get_or_compute("speech", "hello", lambda: b"made") == b"made"
