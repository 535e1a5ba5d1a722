"""Corrections and unconfirmed values that could reach the wrong field or a tool with side effects."""

import pytest

from hookflash import Agent, App, Complete, Gather, Memory, Step, function_tool
from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time
from tests.support.checkpoints import InMemoryCheckpointStore

DAY = Gather("day", "Which day would you like?", options=["Thursday", "Friday"])
INVOICE = Gather("invoice_id", "Which invoice?", type="id", length=4)
READ_BACK = "I have 4 0 7 1 as the invoice id. Is that right?"
PAYMENT_VALUES = {"card": "4111111111111111", "card_expiry": "04/39", "cvv": "123"}


async def run_call(agent, *turns, **options):
    async with ScriptedCall(App(agent), voice=False, **options) as call:
        await call.settle()
        for text in turns:
            await call.say(text)
        return call.said()


@pytest.mark.parametrize("cvv_length", [3, None])
@pytest.mark.parametrize(
    ("turns", "expected_changes"),
    [
        (["sorry, that should be 4242 4242 4242 4242"], {"card": "4242424242424242"}),
        (["actually it's 4242 4242 4242 4242"], {"card": "4242424242424242"}),
        (["the card number is 4242 4242 4242 4242"], {"card": "4242424242424242"}),
        (["that should be 4242 4242 4242 4241", "4242 4242 4242 4242"], {"card": "4242424242424242"}),
        (["the expiry is actually 05 38"], {"card_expiry": "05/38"}),
        (["the expiry is actually oh five thirty eight"], {"card_expiry": "05/38"}),
        (["the expiry is actually 15 38", "05 38"], {"card_expiry": "05/38"}),
        (["the security code is actually 456"], {"cvv": "456"}),
        ([], {}),
    ],
)
@virtual_time
async def test_correction_is_not_stored_as_the_awaited_id(turns, expected_changes, cvv_length):
    payments = []

    async def pay_order(card: str, card_expiry: str, cvv: str, order_id: str) -> None:
        payments.append({"card": card, "card_expiry": card_expiry, "cvv": cvv, "order_id": order_id})

    fields = [
        Gather("card", "What is the card number?", type="card"),
        Gather("card_expiry", "When does it expire?", type="card_expiry"),
        Gather("cvv", "What is the security code?", type="id", length=cvv_length, sensitive=True),
        Gather("order_id", "What is the order number?", type="id"),
    ]
    agent = Agent("clerk", gather=fields, complete=[Complete(call=pay_order)])
    said = await run_call(agent, "4111 1111 1111 1111", "04 39", "123", *turns, "the number is 77812")
    assert payments == [PAYMENT_VALUES | expected_changes | {"order_id": "77812"}], said


def create_billing_agent(paid_invoices, *, read_only=False):
    @function_tool(read_only=read_only)
    async def pay_invoice(reference: str) -> str:
        """Pay an invoice."""
        paid_invoices.append(reference)
        return "paid"

    return Agent("clerk", gather=[DAY, INVOICE], tools=[pay_invoice])


@virtual_time
async def test_llm_tool_runs_only_after_its_unverified_argument_is_confirmed():
    paid_invoices, payment = [], tool_call("pay_invoice", reference="40-71")
    model = ScriptedLLM(payment, "One moment.", payment, "Paid.")
    async with ScriptedCall(App(create_billing_agent(paid_invoices)), voice=False, llm=model) as call:
        await call.say("Friday, for invoice 4071")
        assert (call.said()[-1], paid_invoices) == (READ_BACK, [])
        assert "has not confirmed: invoice_id" in model.prompts[1].outputs[0]
        await call.say("yes")
        assert (call.said()[-1], paid_invoices) == ("Paid.", ["40-71"])


@virtual_time
async def test_value_recorded_in_the_same_batch_blocks_the_llm_tool():
    paid_invoices = []
    batch = tool_call("pay_invoice", reference="4071") + tool_call("record_fields", invoice_id="4071")
    model = ScriptedLLM(batch, "One moment.")
    said = await run_call(create_billing_agent(paid_invoices), "can you pay my usual one?", llm=model)
    assert (said[-1], paid_invoices) == (READ_BACK, [])


@pytest.mark.parametrize(("read_only", "reference"), [(True, "4071"), (False, "9000")])
@virtual_time
async def test_read_only_tool_or_unrelated_argument_needs_no_read_back(read_only, reference):
    paid_invoices = []
    model = ScriptedLLM(tool_call("pay_invoice", reference=reference), "Done.")
    agent = create_billing_agent(paid_invoices, read_only=read_only)
    said = await run_call(agent, "Friday, for invoice 4071", llm=model)
    assert (said[-1], paid_invoices) == ("Done.", [reference])


@pytest.mark.parametrize(
    ("read_only", "confirmation", "expected_days"),
    [
        (True, [], ["Thursday", "Friday"]),
        (False, [], ["Thursday"]),
        (False, ["yes"], ["Thursday", "Friday"]),
    ],
)
@virtual_time
async def test_correction_after_a_resume_reruns_derived_rules(read_only, confirmation, expected_days):
    requested_days = []

    @function_tool(read_only=read_only)
    async def find_slot(day: str) -> dict[str, str]:
        """Find a free slot."""
        requested_days.append(day)
        return {"slot": f"{day} 9 AM"}

    steps = [
        Step("search", "", complete=[Complete(call=find_slot, step="offer")]),
        Step("offer", "", gather=[Gather("accepted", "I have {{ slot }}. Shall I book it?", type=bool)]),
    ]
    agent = Agent("clerk", gather=[DAY], memory=[Memory("slot")], steps=steps)
    options = {"thread_id": "t", "checkpoints": InMemoryCheckpointStore()}
    await run_call(agent, "Thursday", **options)
    said = await run_call(agent, "actually Friday instead", *confirmation, **options)
    assert requested_days == expected_days, said
    assert ("Friday 9 AM" in said[-1]) is ("Friday" in expected_days)
