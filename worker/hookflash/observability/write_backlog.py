"""Bounds the memory of writes that wait for a slow disk."""

import threading
from collections.abc import Callable
from concurrent.futures import Executor


class WriteBacklog:
    def __init__(self, capacity_bytes: int) -> None:
        self._free_byte_count = capacity_bytes
        self._lock = threading.Lock()

    def try_submit(self, executor: Executor, write: Callable[..., None], *chunks: bytes) -> bool:
        """Submit `write(*chunks)`. Return False, and submit nothing, if the backlog is full."""
        if self._free_byte_count <= 0:
            return False
        byte_count = sum(map(len, chunks))
        self._add_free_bytes(-byte_count)
        executor.submit(write, *chunks).add_done_callback(lambda _: self._add_free_bytes(byte_count))
        return True

    def _add_free_bytes(self, byte_count: int) -> None:
        with self._lock:
            self._free_byte_count += byte_count
