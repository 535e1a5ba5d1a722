"""The refund flow: find the invoice, verify the caller, assess the risk, then refund."""

from datetime import date

from agents.front_desk import SUPPORT_ANNOUNCEMENT, goodbye, technical_support, wrap_up
from agents.style import ON_THE_PHONE
from hookflash import Agent, Complete, Delegate, Escalate, Gather, Handoff, Memory, OnFailure, Step
from tools.billing import assess_risk, find_invoice, refund, request_review
from tools.identity import MAX_FAILED_CHECKS, verify_caller
from tools.support import escalate_to_human

NOT_VERIFIED_MESSAGE = "I can't make a refund without confirming who you are, but you can ask for a person."

# A child agent: it talks to the caller in billing's voice, then returns to billing.
identity = Agent(
    name="identity",
    instructions=ON_THE_PHONE + "You check the caller's date of birth. Never hint at the right answer.",
    tts="voice:2",
    gather=[
        Gather(
            "date_of_birth",
            "For security, what is the date of birth on the account?",
            type=date,
            sensitive=True,
            retry_prompt="Please say the month, day and year of birth.",
        )
    ],
    complete=[
        Complete(when=f"failed_checks >= {MAX_FAILED_CHECKS}"),
        Complete(call=verify_caller, respond="Thank you.", on_error="{{ error }}", retry=["date_of_birth"]),
    ],
)

# A delegate: it receives only the invoice number, and does not speak to the caller.
risk_check = Agent(
    name="risk_check",
    memory=[Memory("invoice_id"), Memory("risk")],
    complete=[Complete(call=assess_risk)],
)

find_invoice_step = Step(
    "finding",
    "Get the four-digit invoice number. It is printed at the top of the bill.",
    complete=[Complete(call=find_invoice, on_error="{{ error }}", retry=["invoice_id"], step="refunding")],
)

refund_step = Step(
    "refunding",
    "The caller is asking about invoice {{ invoice_id }}.",
    handoffs=[
        Handoff(
            identity,
            when=f"NOT verified AND failed_checks < {MAX_FAILED_CHECKS}",
            come_back=True,
            history="none",
            on_failure=OnFailure(respond=NOT_VERIFIED_MESSAGE, then=wrap_up),
        )
    ],
    complete=[
        Complete(
            when='verified AND risk == "low"',
            call=refund,
            respond="That invoice was charged twice, sorry about that. I have refunded {{ amount }}.",
            on_error="{{ error }}",
            then=wrap_up,
        ),
        # Reached only if no human agent accepted the escalation.
        Complete(
            when='verified AND risk == "high"',
            call=request_review,
            respond="I have left the refund with our billing team to approve.",
            then=wrap_up,
        ),
        Complete(
            when=f"NOT verified AND failed_checks >= {MAX_FAILED_CHECKS}",
            respond=NOT_VERIFIED_MESSAGE,
            then=wrap_up,
        ),
    ],
)

billing = Agent(
    name="billing",
    instructions=ON_THE_PHONE
    + "You are billing. You can refund an invoice that was charged twice, and the refund follows by "
    "itself once you have the invoice number. Any other billing matter needs a person.",
    greeting="Billing here.",
    tts="voice:2",
    tools=[escalate_to_human],
    gather=[
        Gather(
            "invoice_id",
            "What is the invoice number?",
            type="id",
            length=4,
            confirm=True,
            retry_prompt="I need the four-digit number at the top of your bill. What is it?",
        )
    ],
    memory=[Memory("risk"), Memory("amount")],
    steps=[find_invoice_step, refund_step],
    escalations=[
        Escalate(
            when='verified AND risk == "high"',
            queue="support",
            reason="The refund of invoice {{ invoice_id }} needs approval.",
            announce="A refund of that size needs a person's approval. One moment.",
        )
    ],
    handoffs=[
        Handoff("support", intent=technical_support, announce=SUPPORT_ANNOUNCEMENT),
        Handoff(wrap_up, intent=goodbye),
    ],
    delegates=[
        Delegate(
            risk_check,
            when='step == "refunding" AND verified',
            input={"invoice_id": "invoice_id"},
            returns={"risk": "risk"},
            on_failure=OnFailure(respond="Sorry, I can't make refunds right now.", then=wrap_up),
        )
    ],
)
