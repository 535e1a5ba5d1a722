"""Verifies that the caller owns the account."""

import asyncio
from datetime import date

from hookflash import RunContext, ToolError, context, function_tool
from tools import business

MAX_FAILED_CHECKS = 3


@function_tool
async def verify_caller(run: RunContext[None], date_of_birth: date) -> None:
    """Check the caller's date of birth against the account."""
    state = context(run).state
    # This count is per call, so re-entering billing does not reset it. The backend counts per account.
    if state.failed_checks >= MAX_FAILED_CHECKS:
        raise ToolError("I can't check any more dates on this call.")
    try:
        is_match = await asyncio.to_thread(business.matches_date_of_birth, state.account_id, date_of_birth)
    except business.AccountLockedError:
        state.failed_checks = MAX_FAILED_CHECKS
        raise ToolError("I can't check any more dates for that account today.") from None
    if not is_match:
        state.failed_checks += 1
        raise ToolError("That doesn't match our records.")
    state.verified = True
