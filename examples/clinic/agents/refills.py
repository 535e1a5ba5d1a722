"""Refills a prescription, after an identity check."""

from datetime import date

from agents.questions import answer_question
from tools.prescriptions import list_medications, request_refill, verify_patient

from hookflash import Agent, Complete, Gather, Handoff, OnFailure

identity = Agent(
    "identity",
    "You check a patient's identity. Never hint at the right answer.",
    gather=[
        Gather("patient_id", "What is your four-digit patient number?", type="id", length=4),
        Gather("date_of_birth", "What is your date of birth?", type=date, sensitive=True),
    ],
    handoffs=[answer_question],
    complete=[
        Complete(
            call=verify_patient,
            respond="Thank you.",
            on_error="{{ error }}",
            retry=["patient_id", "date_of_birth"],
        )
    ],
)

refills = Agent(
    "refills",
    "You take prescription refill requests at a clinic. Give no medical advice.",
    gather=[
        Gather(
            "medication",
            "I can refill {{ options | join(' or ') }}. Which do you need?",
            options=list_medications,
        ),
        Gather("pharmacy", "Which pharmacy should I send it to?", confirm=True),
    ],
    handoffs=[
        Handoff(
            identity,
            when="NOT verified",
            come_back=True,
            on_failure=OnFailure(
                respond="I can't refill that without confirming who you are.", then="wrap_up"
            ),
        ),
        answer_question,
    ],
    complete=[
        Complete(
            call=request_refill,
            respond="I have sent the request for {{ medication }} to {{ pharmacy }}.",
            then="wrap_up",
        )
    ],
)
