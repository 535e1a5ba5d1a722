"""Caches the results of local models on disk, so that later starts do not recompute them."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from uuid import uuid4

from huggingface_hub import cached_assets_path

logger = logging.getLogger(__name__)

_is_enabled = ContextVar("disk_cache_enabled", default=False)


@contextmanager
def enable_disk_cache() -> Iterator[None]:
    """Enable the cache in this context. Use it only for an app's fixed text, never for a call's data."""
    token = _is_enabled.set(True)
    try:
        yield
    finally:
        _is_enabled.reset(token)


def get_file_fingerprint(*files: Path) -> list[tuple[str, int, int]]:
    """Return a value that changes when any of `files` is replaced."""
    return [(str(file.resolve()), file.stat().st_size, int(file.stat().st_mtime)) for file in files]


def get_or_compute(namespace: str, cache_key: object, compute: Callable[[], bytes]) -> bytes:
    """Blocks. `cache_key` must be JSON-serializable, and include everything that the result depends on."""
    if not _is_enabled.get():
        return compute()
    filename = hashlib.sha256(json.dumps(cache_key).encode()).hexdigest()
    try:
        return (_get_cache_directory(namespace) / filename).read_bytes()
    except OSError:
        result = compute()
    try:
        temporary_path = _get_cache_directory(namespace) / f"draft-{uuid4().hex}"
        temporary_path.write_bytes(result)
        temporary_path.replace(temporary_path.with_name(filename))  # atomic for other processes
    except OSError as error:  # a container's cache is often read-only
        logger.info("cannot write to the %s disk cache: %s", namespace, error)
    return result


def _get_cache_directory(namespace: str) -> Path:
    return cached_assets_path("hookflash", "kept", namespace)
