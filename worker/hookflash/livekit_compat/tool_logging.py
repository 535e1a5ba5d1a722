"""Keeps a tool's invalid arguments out of livekit's log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

_ARGUMENTS_ATTRIBUTE = "lk.pii.arguments"


@contextmanager
def suppress_argument_logging() -> Iterator[None]:
    def has_no_arguments(record: logging.LogRecord) -> bool:
        return not hasattr(record, _ARGUMENTS_ATTRIBUTE)

    livekit_logger = logging.getLogger("livekit.agents")
    livekit_logger.addFilter(has_no_arguments)
    try:
        yield
    finally:
        livekit_logger.removeFilter(has_no_arguments)
