"""Invoice and refund tools. They enforce the refund rules, regardless of what an agent or LLM requests."""

import asyncio

from hookflash import RunContext, ToolError, context, function_tool
from tools import business

MAX_CENTS_WITHOUT_REVIEW = 200_00
ALREADY_REFUNDED_MESSAGE = (
    "That invoice has already been refunded. It can take five working days to reach you."
)


@function_tool(read_only=True)
async def find_invoice(run: RunContext[None], invoice_id: str) -> None:
    """Find an invoice, and make its account the subject of the call."""
    invoice = await _get_invoice(invoice_id)
    state = context(run).state
    if state.account_id != invoice.account_id:
        state.account_id, state.verified = invoice.account_id, False


@function_tool(read_only=True)
async def assess_risk(invoice_id: str) -> dict[str, str]:
    """Rate the refund of an invoice as low or high risk."""
    return {"risk": "high" if _needs_review(await _get_invoice(invoice_id)) else "low"}


@function_tool(requires="verified")
async def refund(run: RunContext[None], invoice_id: str) -> dict[str, str]:
    """Pay back the extra charge on an invoice that was charged more than once."""
    invoice = await _get_invoice(invoice_id)
    if invoice.account_id != context(run).state.account_id:
        raise ToolError("That invoice belongs to another account.")
    if invoice.refunded:
        raise ToolError(ALREADY_REFUNDED_MESSAGE)
    if not invoice.cents_owed:
        raise ToolError(
            f"It was charged only once, for {_format_amount(invoice.cents)}, so there is nothing to refund."
        )
    if _needs_review(invoice):
        raise ToolError("A refund of that size needs a person's approval.")
    if not await asyncio.to_thread(business.pay_refund, invoice):
        raise ToolError(ALREADY_REFUNDED_MESSAGE)
    return {"amount": _format_amount(invoice.cents_owed)}


@function_tool(requires="verified")
async def request_review(invoice_id: str) -> None:
    """Leave a refund for the billing team to approve."""
    await asyncio.to_thread(business.open_ticket, f"Review the refund of invoice {invoice_id}")


async def _get_invoice(invoice_id: str) -> business.Invoice:
    invoice = await asyncio.to_thread(business.find_invoice, invoice_id)
    if invoice is None:
        raise ToolError("I can't find that invoice.")
    return invoice


def _needs_review(invoice: business.Invoice) -> bool:
    return invoice.cents_owed > MAX_CENTS_WITHOUT_REVIEW


def _format_amount(amount_in_cents: int) -> str:
    dollars, cents = divmod(amount_in_cents, 100)
    return f"{dollars} dollars and {cents} cents" if cents else f"{dollars} dollars"
