"""Projects that pay once, each through a different kind of tool caller."""

import asyncio

from hookflash import Agent, Complete, Delegate, Gather, Handoff, Memory, RunContext, context, function_tool

PAYMENT_SECONDS = 2.0
CALLER_KINDS = ("rule", "child", "silent_child", "awaited_child", "delegate", "llm")


def create_payment_tool(on_start, seconds=PAYMENT_SECONDS):
    """`on_start` gets the idempotency key."""

    @function_tool
    async def pay(run: RunContext) -> dict:
        """Pay the bill."""
        on_start(context(run).idempotency_key)
        await asyncio.sleep(seconds)
        return {"receipt": "R1"}

    return pay


def create_payment_agent(kind, pay):
    """Return an entry agent that calls `pay` after the caller says yes."""
    consent = Gather("consent", "Pay the bill?", type=bool)
    payment = Complete(call=pay, respond="Paid.")
    if kind == "rule":
        return Agent("payer", gather=[consent], complete=[payment])
    if kind == "llm":
        return Agent("payer", "Take payments.", greeting="Pay the bill?", tools=[pay])
    asks_consent = kind in ("child", "awaited_child")
    payer = Agent("payer", gather=[consent] if asks_consent else [], complete=[payment])
    options = {"memory": [Memory("receipt")], "gather": [] if asks_consent else [consent]}
    if kind == "delegate":
        delegate = Delegate(payer, when="consent == true", returns={"receipt": "receipt"})
        return Agent("front", delegates=[delegate], **options)
    if kind == "awaited_child":

        async def ask_for_payment(ctx):
            if not ctx.fields.get("receipt"):
                ctx.fields["receipt"] = (await ctx.ask(payer))["receipt"]

        return Agent("front", transfers=[payer], on_enter=ask_for_payment, **options)
    condition = "receipt IS NOT SET" if asks_consent else "consent == true AND receipt IS NOT SET"
    return Agent("front", handoffs=[Handoff(payer, when=condition, come_back=True)], **options)
