"""Tools that open a support ticket and escalate to a human agent."""

import asyncio

from hookflash import RunContext, function_tool, request_escalation
from tools import business


@function_tool
async def open_ticket(service: str) -> dict[str, str]:
    """Report a fault with the caller's internet, phone or television to the engineers."""
    ticket_id = await asyncio.to_thread(business.open_ticket, f"Fault with the {service}")
    return {"ticket": " ".join(str(ticket_id))}  # spaces make the TTS read it digit by digit


@function_tool
async def escalate_to_human(run: RunContext[None], reason: str) -> None:
    """Put the caller through to a person: when they ask for one, or you cannot help them.

    Args:
        reason: One sentence that tells the person what the caller needs.
    """
    request_escalation(run, "support", reason=reason)
