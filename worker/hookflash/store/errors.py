"""Exceptions that the store raises."""

from hookflash.graph.errors import HookflashError


class StoreError(HookflashError):
    """The database is locked, full, corrupt or unreachable. A retry may succeed."""


class NotFoundError(HookflashError):
    """The call or user does not exist."""


class ConflictError(HookflashError):
    """The request is valid, but conflicts with the stored data."""


class InvalidRequestError(HookflashError):
    """A name, number or filter is invalid."""
