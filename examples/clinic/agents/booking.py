"""Books an appointment from the slots that are free on the caller's day."""

from datetime import date

from agents.questions import answer_question
from tools.appointments import book_appointment, list_slots

from hookflash import Agent, Complete, Gather

booking = Agent(
    "booking",
    "You book appointments at a clinic. Give no medical advice.",
    gather=[
        Gather(
            "day",
            "What day would you like to come in?",
            type=date,
            validate="day >= today",
            retry_prompt="Please say a day, such as next Tuesday.",
        ),
        # `list_slots` takes `day`, so it runs again if the caller changes the day.
        Gather(
            "slot", "On {{ day }} I have {{ options | join(', or ') }}. Which suits you?", options=list_slots
        ),
        Gather("patient_name", "What is the patient's full name?", type="name", confirm=True),
    ],
    handoffs=[answer_question],
    complete=[
        Complete(
            call=book_appointment,
            respond="You are booked for {{ day }} at {{ slot }}.",
            on_error="{{ error }}",
            retry=["slot"],
            then="wrap_up",
        )
    ],
)
