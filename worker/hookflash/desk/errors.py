"""Errors for refused calls and failed console actions."""

import logging
from typing import Literal

from hookflash.graph.errors import HookflashError

logger = logging.getLogger(__name__)

RefusalReason = Literal["full", "overloaded", "draining"]


class CallRefused(HookflashError):
    """The host did not admit a new call."""

    def __init__(self, reason: RefusalReason) -> None:
        super().__init__(f"this worker takes no new calls: it is {reason}")
        self.reason = reason


class ActionError(HookflashError):
    """A console action failed. `status` is an HTTP status code, and is preserved between workers."""

    status = 503

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status or self.status


class InvalidActionError(ActionError):
    """An argument of the action is missing or invalid."""

    status = 400


class ForbiddenActionError(ActionError):
    """The user is not authorized to perform the action on this call."""

    status = 403


class ActionNotFoundError(ActionError):
    """The action, or the call or callback that it targets, does not exist."""

    status = 404


class ActionConflictError(ActionError):
    """The current state of the call does not allow the action."""

    status = 409


def log_task_error(error: BaseException) -> None:
    """Log the unhandled exception of a background task. This is the desk's `TaskSet` error handler."""
    logger.error("a desk task failed", exc_info=error)
