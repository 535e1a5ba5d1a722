"""A line event handler that is built from functions."""

from collections.abc import Callable
from dataclasses import dataclass


def _ignore_event(_: object) -> None:
    pass


@dataclass
class LineCallbacks:
    """A `LineEventHandler` with one optional callback per event. An event without a callback is dropped."""

    on_audio: Callable[..., None] = _ignore_event
    on_text: Callable[..., None] = _ignore_event
    on_key: Callable[..., None] = _ignore_event
    on_hangup: Callable[..., None] = _ignore_event
