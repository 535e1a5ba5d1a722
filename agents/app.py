"""The application: its entry agent, call state, global escalation rule and queues."""

from agents.front_desk import front_desk
from hookflash import App, Escalate, Intent, Queue
from tools.state import CallState

person = Intent(
    "person",
    "Asks to speak to a person.",
    examples=[
        "I want to talk to a person",
        "Can I speak to a human please",
        "Get me an agent",
        "Operator",
        "Representative",
        "Put me through to your manager",
    ],
)

app = App(
    entry=front_desk,
    state=CallState,
    always=[
        Escalate(intent=person, queue="support", reason="The caller asked for a person."),
        Escalate(when='key == "0"', queue="support", reason="The caller pressed 0."),
    ],
    queues=[Queue("support")],
)
