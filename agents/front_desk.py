"""The routing agents: they classify the caller's intent at the start and at the end of a call."""

from dataclasses import replace

from agents.style import ON_THE_PHONE
from hookflash import Agent, Complete, Gather, Handoff, Intent, end_call
from tools.support import escalate_to_human

billing = Intent(
    "billing",
    "Charges, invoices, payments and refunds.",
    examples=[
        "I was charged twice",
        "There is a wrong charge on my bill",
        "I want a refund",
        "You took my payment two times",
        "I have a question about my invoice",
        "Billing please",
    ],
)
technical_support = Intent(
    "technical_support",
    "The internet, phone or television is not working properly.",
    examples=[
        "My internet is down",
        "The wifi keeps dropping",
        "My phone line is dead",
        "There is no picture on the TV",
        "My router is not working",
        "Technical support please",
    ],
)
goodbye = Intent(
    "goodbye",
    "Has nothing more to ask.",
    examples=["Goodbye", "That's all, thanks", "Nothing else", "Thank you, bye", "I'm all set", "Never mind"],
)

BILLING_ANNOUNCEMENT = "Transferring you to billing."
SUPPORT_ANNOUNCEMENT = "Transferring you to technical support."
GOODBYE_MESSAGE = "Thanks for calling. Goodbye."

front_desk = Agent(
    name="front_desk",
    instructions=ON_THE_PHONE
    + "You are the front desk. Find out what the caller needs. Hand charges, invoices and refunds to "
    "billing, and faults to technical support, without trying to solve them yourself.",
    greeting="Thanks for calling. How can I help?",
    fallback="I can help with a bill or a technical problem. "
    "Tell me which, or press 1 for billing, 2 for support, or 0 for a person.",
    tts="voice:1",
    tools=[escalate_to_human, end_call],
    intents=[billing, technical_support, goodbye],
    handoffs=[
        Handoff("billing", when='intent.category == "billing" OR key == "1"', announce=BILLING_ANNOUNCEMENT),
        Handoff(
            "support",
            when='intent.category == "technical_support" OR key == "2"',
            announce=SUPPORT_ANNOUNCEMENT,
        ),
    ],
    complete=[Complete(intent="goodbye", respond=GOODBYE_MESSAGE)],
)

# `Agent` is a dataclass, so `replace` creates a variant.
main_menu = replace(front_desk, name="main_menu", greeting="What else can I do for you?", tts="voice:2")

# DTMF keys answer this agent's yes/no question, so it has no routes on `key`.
wrap_up = Agent(
    name="wrap_up",
    instructions=ON_THE_PHONE
    + "The caller's request has been dealt with. Find out if they need anything else.",
    tts="voice:2",
    tools=[escalate_to_human, end_call],
    intents=[billing, technical_support, goodbye],
    gather=[Gather("anything_else", "Is there anything else I can help with?", type=bool)],
    handoffs=[
        Handoff("billing", intent="billing"),
        Handoff("support", intent="technical_support", announce=SUPPORT_ANNOUNCEMENT),
        Handoff(main_menu, when="anything_else == true"),
        # Do not end the call on "No, but ..." followed by an unrecognized request.
        Handoff(
            main_menu,
            when='anything_else == false AND input contains "but " AND NOT (input contains "thank")',
        ),
    ],
    complete=[
        Complete(when='anything_else == false OR intent.category == "goodbye"', respond=GOODBYE_MESSAGE)
    ],
)
