"""The application: reception, the rules that apply at every moment, and the opening hours."""

from dataclasses import replace

from agents.booking import booking
from agents.questions import answer_question
from agents.refills import refills

from agents import intents
from hookflash import Agent, App, Complete, Escalate, Handoff, Queue
from tools.state import CallState

reception = Agent(
    "reception",
    "You are a clinic's receptionist. Find out what the caller needs. Give no medical advice.",
    role="router",
    greeting="Thanks for calling the Example Clinic. "
    "{% if not is_open %}The office is closed, but I can still book visits and take refills. {% endif %}"
    "How can I help?",
    fallback="I can book an appointment, refill a prescription, or answer a question about the clinic.",
    escalations=[Escalate(intent=intents.change_appointment, queue="front_office")],
    handoffs=[
        Handoff(booking, intent=intents.appointment),
        Handoff(refills, intent=intents.refill),
        answer_question,
    ],
    complete=[Complete(intent=intents.goodbye, respond="Thanks for calling. Goodbye.")],
)

wrap_up = replace(reception, name="wrap_up", greeting="What else can I do for you?")

emergency = Agent(
    "emergency",
    complete=[Complete(respond="This may be an emergency. Please hang up and dial 9 1 1 now.")],
)

app = App(
    reception,
    agents=[wrap_up],
    state=CallState,
    always=[
        Handoff(emergency, intent=intents.emergency),
        Escalate(intent=intents.person, queue="front_office", reason="The caller asked for a person."),
    ],
    queues=[Queue("front_office")],
    hours={"mon-fri": "08:00-17:00"},
    holidays=["US"],
    timezone="America/New_York",
)
