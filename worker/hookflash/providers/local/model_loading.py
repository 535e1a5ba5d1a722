"""Loading and thread limits, shared by the local models."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import TypeVar

T = TypeVar("T")

_CORE_COUNT = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS_PER_REQUEST = min(_CORE_COUNT, 2 if _CORE_COUNT < 8 else 4)
"""More threads barely speed up these small models."""
MAX_CONCURRENT_REQUESTS = max(1, _CORE_COUNT // THREADS_PER_REQUEST)
"""For each kind of model. Further requests are queued, and are skipped if cancelled."""


class LocalModel(ABC):
    @abstractmethod
    def load(self) -> object:
        """Block until the weights are downloaded, loaded and warmed up."""


def cache_with_lock(load: Callable[[str], T]) -> Callable[[str], T]:
    """Like `functools.cache`, but concurrent threads wait for a single call of `load`."""
    cached, lock = cache(load), threading.Lock()

    def get_model(name: str) -> T:
        with lock:
            return cached(name)

    return get_model
