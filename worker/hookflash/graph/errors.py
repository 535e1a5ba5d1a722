"""Exception types, grouped by the source of the error."""

from typing import Any


class HookflashError(Exception):
    """Base class of hookflash's exceptions."""


class AuthorError(HookflashError):
    """The project's code, files or settings are invalid. The message describes the fix."""


class ProviderError(HookflashError):
    """A model could not be built, or failed after every retry."""


class HookError(HookflashError):
    """A user-defined hook raised an exception or timed out."""


class HandoffError(HookflashError):
    """A handoff was rejected or did not complete."""


class HandoffValidationError(HandoffError):
    """A payload does not match the schema of the route or of the receiving agent."""

    def __init__(self, message: str, validation_errors: list[dict[str, Any]]) -> None:
        super().__init__(message)
        self.validation_errors = validation_errors


class HandoffCycleError(HandoffError):
    """Handoffs formed a cycle without a user turn."""

    def __init__(self, path: list[str]) -> None:
        super().__init__(f"handoff cycle with no caller turn: {' -> '.join(path)}")
        self.path = path


class SubtaskError(HookflashError):
    """A delegate or a child agent ended without a result."""


def describe_exception(error: BaseException) -> str:
    """Use instead of `repr(error)`, which for aiohttp's errors has the request's headers and API key."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")
