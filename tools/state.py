"""The call's state. Only tools write to it."""

from pydantic import BaseModel


class CallState(BaseModel):
    account_id: str | None = None
    """The account of the most recently found invoice."""
    verified: bool = False
    """Whether the caller has been verified as the owner of `account_id`."""
    failed_checks: int = 0
