"""Resolves a variable path such as `order.items[0].price`."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any


@lru_cache(maxsize=4096)
def split_path(path: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^.\[\]]+", path))


def get_path_value(scope: Mapping[str, Any], path: str) -> Any | None:
    """Return the value at `path` in `scope`, or None if any part of `path` is missing."""
    value: Any = scope
    for part in split_path(path):
        value = _get_member(value, part)
        if value is None:
            break
    return value


def _get_member(value: Any, name: str) -> Any | None:
    if name.startswith("_"):
        return None
    if isinstance(value, Mapping):
        return value.get(name)
    if isinstance(value, Sequence):
        if name == "length":
            return len(value)
        if name.isdecimal():
            return value[int(name)] if int(name) < len(value) else None
    attribute = getattr(value, name, None)
    return None if callable(attribute) else attribute
