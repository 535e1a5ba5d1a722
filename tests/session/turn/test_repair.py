"""Corrections, control phrases, fragments and side questions at a prompt, with and without an LLM."""

from datetime import date, datetime

import pytest

from hookflash import Agent, App, Complete, Gather, Handoff, Intent, Memory, Step, function_tool
from hookflash.testing import ScriptedCall, ScriptedLLM, tool_call, virtual_time
from tests.support.checkpoints import InMemoryCheckpointStore

MEDICATION = Gather("medication", "Which medication do you need?")
PHARMACY = Gather("pharmacy", "Which pharmacy?")
NAME = Gather("full_name", "What is your name?", type="name")
ADDRESS = Gather("address", "What is your address?")
PHONE = Gather("phone", "What is your phone number?", type="phone")
INVOICE = Gather("invoice_id", "Which invoice?", type="id", length=4)
CONFIRMED_INVOICE = Gather("invoice_id", "Which invoice?", type="id", length=4, confirm=True)
DAY = Gather("day", "Which day would you like?", options=["Thursday", "Friday"])
BIRTH_DATE = Gather("date_of_birth", "What is your date of birth?", type=date, sensitive=True)
EMAIL = Gather("email", "What is your email address?", type="email", required=False, ask=True)
REASON = Gather("reason", "What is the reason for your visit?")
CANCEL = Gather("cancel", "Shall I cancel it?", type=bool)


def start_call(entry, **options):
    return ScriptedCall(App(entry), **{"voice": False, "now": lambda: datetime(2027, 3, 1, 10)} | options)


def create_form(*fields, **options):
    return Agent("clerk", gather=fields, **options)


def get_stored_values(call):
    return {event["name"]: event["value"] for event in call.find("field")}


async def say_turns(call, *turns):
    for text in turns:
        await call.say(text)


@pytest.mark.parametrize(
    ("fields", "turns", "expected"),
    [
        ([MEDICATION, PHARMACY], ["lisinopril", "no wait, I meant metformin"], {"medication": "metformin"}),
        ([MEDICATION, PHARMACY], ["lisinopril", "metformin, not lisinopril"], {"medication": "metformin"}),
        ([MEDICATION, PHONE], ["aspirin", "sorry, the medication is insulin"], {"medication": "insulin"}),
        ([MEDICATION, PHARMACY], ["aspirin", "go back", "insulin"], {"medication": "insulin"}),
        (
            [MEDICATION, PHONE],
            ["aspirin", "I got the medication wrong", "insulin"],
            {"medication": "insulin"},
        ),
        (
            [MEDICATION, PHARMACY],
            ["aspirin", "actually Boots"],
            {"medication": "aspirin", "pharmacy": "Boots"},
        ),
        ([MEDICATION, PHARMACY], ["how long does it take?"], {}),
        ([Gather("question", "What is your question?")], ["is it safe"], {"question": "is it safe"}),
        ([NAME, ADDRESS], ["Ann Baker", "sorry, it's spelled B-A-C-K-E-R"], {"full_name": "Ann Backer"}),
        ([NAME, PHONE], ["Ann Baker", "sorry, my last name is Barker"], {"full_name": "Ann Barker"}),
        ([NAME], ["go back"], {}),
        ([PHARMACY], ["let me see, Boots"], {"pharmacy": "Boots"}),
        ([PHARMACY], ["let me see, hang on"], {}),
        ([NAME, PHONE], ["Jon Smith", "that's J-O-H-N"], {"full_name": "John Smith"}),
        ([NAME, PHONE], ["Jon Smith", "sorry, it's John Smyth"], {"full_name": "John Smyth"}),
        ([NAME, PHONE], ["Jon Smith", "Smyth, not Smith"], {"full_name": "Jon Smyth"}),
        ([MEDICATION, PHARMACY], ["aspirin", "that's wrong", "insulin"], {"medication": "insulin"}),
        ([MEDICATION, PHARMACY], ["aspirin", "let's start over", "insulin"], {"medication": "insulin"}),
        ([MEDICATION], ["can I get insulin", "yes"], {"medication": "insulin"}),
        (
            [DAY, REASON],
            ["Friday", "pain since Thursday"],
            {"day": "Friday", "reason": "pain since Thursday"},
        ),
        (
            [MEDICATION, REASON],
            ["aspirin", "I took the wrong medication today and it is bad"],
            {"medication": "aspirin", "reason": "I took the wrong medication today and it is bad"},
        ),
        (
            [INVOICE, PHONE],
            ["4071", "415 555 0132, no the last digit is 3", "yes"],
            {"invoice_id": "4071", "phone": "+14155550133"},
        ),
        ([DAY, NAME], ["Thursday", "actually Friday"], {"day": "Friday"}),
        ([DAY, BIRTH_DATE], ["Thursday", "sorry, make that Friday"], {"day": "Friday"}),
        ([INVOICE, PHONE], ["4071", "sorry, the last digit is a 2"], {"invoice_id": "4072"}),
        ([INVOICE, BIRTH_DATE], ["4071", "wait, wrong invoice, it is 5230"], {"invoice_id": "5230"}),
        ([CONFIRMED_INVOICE], ["4071", "no, the second one is a five", "yes"], {"invoice_id": "4571"}),
        ([CONFIRMED_INVOICE], ["4071", "no, 9 not 7", "yes"], {"invoice_id": "4091"}),
        ([PHONE, NAME], ["415 555 0132", "no, it ends in 33"], {"phone": "+14155550133"}),
        ([CANCEL], ["yes, well, actually can I move it instead"], {}),
        ([CANCEL], ["cancel it"], {}),
        ([EMAIL, INVOICE], ["I don't have one", "4071"], {"invoice_id": "4071"}),
        ([EMAIL, INVOICE], ["can we skip that", "4071"], {"invoice_id": "4071"}),
        ([PHONE], ["it's 415", "hang on", "5, 5,", "5", "0 1", "3 2"], {"phone": "+14155550132"}),
        ([PHONE], ["415", "no sorry, 212", "555 0132"], {"phone": "+12125550132"}),
        ([PHONE], ["415", "415 555 0132"], {"phone": "+14155550132"}),
        ([INVOICE], ["40"], {}),
        ([ADDRESS], ["665"], {}),
    ],
)
@virtual_time
async def test_stored_values(fields, turns, expected):
    async with start_call(create_form(*fields)) as call:
        await say_turns(call, *turns)
        assert get_stored_values(call) == expected, call.conversation()


@virtual_time
async def test_address_joins_over_more_turns_than_it_has_retries():
    async with start_call(create_form(ADDRESS)) as call:
        await say_turns(call, "665", "First Street", "Harper Valley", "Oregon")
        assert call.said()[1:] == ["Go on."] * 4
        await call.say("70098")
        assert (
            get_stored_values(call)["address"].replace(",", "")
            == "665 First Street Harper Valley Oregon 70098"
        )


@virtual_time
async def test_required_field_cannot_be_skipped_and_is_not_asked_for_ever():
    async with start_call(create_form(PHONE), llm=ScriptedLLM()) as call:
        await call.say("skip")
        assert call.said()[-1] == "I need that to continue. What is your phone number?"
        await say_turns(call, "skip", "skip")
        call.expect("say", text="can't go on")


@pytest.mark.parametrize(("answer", "expected"), [("yes", ["4071"]), ("no", []), ("no, 4072", [])])
@virtual_time
async def test_value_that_was_not_asked_for_is_read_back_before_a_tool_runs(answer, expected):
    paid_invoices = []

    async def pay(invoice_id: str) -> None:
        paid_invoices.append(invoice_id)

    async with start_call(create_form(DAY, INVOICE, complete=[Complete(call=pay)])) as call:
        await call.say("Friday, for invoice 4071")
        assert (call.said()[-1], paid_invoices) == ("I have 4 0 7 1 as the invoice id. Is that right?", [])
        await call.say(answer)
        assert paid_invoices == expected


@pytest.mark.parametrize("correction", [["actually Friday instead"], ["go back", "Friday"]])
@virtual_time
async def test_correction_reruns_the_tool_that_used_the_old_value(correction):
    @function_tool
    async def find_slot(day: str) -> dict[str, str]:
        """Find a free slot."""
        return {"slot": f"{day} 9 AM"}

    offer = Step(
        "offer",
        "",
        gather=[Gather("accepted", "I have {{ slot }}. Shall I book it?", type=bool)],
        complete=[Complete(when="accepted == true", respond="Booked {{ slot }}.")],
    )
    search = Step("search", "", complete=[Complete(call=find_slot, step="offer")])
    async with start_call(create_form(DAY, memory=[Memory("slot")], steps=[search, offer])) as call:
        await say_turns(call, "Thursday", *correction, "yes")
        assert call.said()[-1] == "Booked Friday 9 AM."


@virtual_time
async def test_correction_at_a_child_prompt_reaches_the_parent():
    identity = Agent("identity", gather=[BIRTH_DATE], complete=[Complete()])
    route = Handoff(identity, when="invoice_id IS SET", come_back=True)
    async with start_call(create_form(INVOICE, handoffs=[route])) as call:
        await say_turns(call, "4071", "wait, wrong invoice, it is 5230")
        assert get_stored_values(call) == {"invoice_id": "5230"}
        assert call.said()[-1] == BIRTH_DATE.prompt


@pytest.mark.parametrize(
    ("field", "question"), [(MEDICATION, "how long does it take?"), (BIRTH_DATE, "why do you need that?")]
)
@virtual_time
async def test_side_questions_reach_the_llm_and_use_no_retries(field, question):
    model = ScriptedLLM(*["It is for your file. What is it?"] * 4)
    async with start_call(create_form(field, PHONE), llm=model) as call:
        await say_turns(call, *[question] * 4, "March 3rd 1985" if field.sensitive else "insulin")
        assert call.said()[-1] == PHONE.prompt


@virtual_time
async def test_choice_between_candidates_stays_open_after_a_side_question():
    model = ScriptedLLM("On the bill. Which of the two?")
    async with start_call(create_form(INVOICE, PHONE), llm=model) as call:
        await say_turns(call, "4071 or 4072", "does it matter?", "the second one")
        assert "Do you mean 4 0 7 1 or 4 0 7 2?" in model.prompts[0].items[-1].text_content
        assert get_stored_values(call) == {"invoice_id": "4072"}


@virtual_time
async def test_llm_confirms_only_the_value_that_was_read_back():
    async with start_call(
        create_form(CONFIRMED_INVOICE, PHONE), llm=ScriptedLLM(tool_call("confirm_value"))
    ) as call:
        await say_turns(call, "4071", "why would it be anything else?")
        assert get_stored_values(call) == {"invoice_id": "4071"}


@virtual_time
async def test_turn_that_may_hold_a_sensitive_value_is_not_given_to_the_llm():
    async with start_call(create_form(BIRTH_DATE), llm=ScriptedLLM()) as call:
        await call.say("is it the 45th of March you want")
        assert call.said()[-1].endswith(BIRTH_DATE.prompt)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (tool_call("record_fields", medication="insulin"), PHARMACY.prompt),
        (tool_call("go_back", field="medication"), MEDICATION.prompt),
        (tool_call("skip_field"), f"I need that to continue. {PHARMACY.prompt}"),
        (tool_call("cancel_task"), "How can I help?"),
    ],
)
@virtual_time
async def test_llm_tools_are_the_same_commands(step, expected):
    async with start_call(create_form(MEDICATION, PHARMACY), llm=ScriptedLLM(step)) as call:
        await say_turns(call, "aspirin", "hmm, is that the one my doctor gave me?")
        assert call.said()[-1] == expected


def create_front_desk(*, then=None, **route_options):
    cancel = Intent("cancel", "Cancel an appointment.", examples=["Cancel my appointment", "Cancel my visit"])
    refill = Intent("refill", "Refill a prescription.", examples=["I need a refill", "Get a refill"])
    cancelling = Agent("cancelling", gather=[DAY], complete=[Complete(respond="Cancelled.", then=then)])
    refilling = Agent("refilling", gather=[MEDICATION], complete=[Complete(respond="Ordered.", then=then)])
    routes = [
        Handoff(refilling, intent=refill, **route_options),
        Handoff(cancelling, intent=cancel, **route_options),
    ]
    return Agent("front_desk", greeting="Hello.", handoffs=routes)


@pytest.mark.parametrize(
    "options", [{}, {"come_back": True}, {"then": "front_desk"}, {"then": Agent("wrap_up", greeting="More?")}]
)
@virtual_time
async def test_two_requests_are_served_in_order(options):
    async with start_call(create_front_desk(**options)) as call:
        await say_turns(call, "cancel my appointment and get a refill", "Friday", "insulin")
        assert call.said()[:5] == ["Hello.", DAY.prompt, "Cancelled.", MEDICATION.prompt, "Ordered."]


@pytest.mark.parametrize("options", [{}, {"come_back": True}])
@virtual_time
async def test_abandoned_form_returns_to_the_router(options):
    async with start_call(create_front_desk(**options)) as call:
        await say_turns(call, "I need a refill", "oh, never mind", "cancel my appointment")
        assert (get_stored_values(call), call.said()[-1]) == ({}, DAY.prompt)


@virtual_time
async def test_goodbye_at_a_sensitive_prompt_ends_the_call():
    async with start_call(create_form(BIRTH_DATE)) as call:
        await call.say("Goodbye")
        assert call.said()[-1] == "Goodbye."


TICKET_RESULT = "I have reported the fault to our engineers. Your ticket number is 1001."


def create_ticket_agent():
    async def open_ticket() -> int:
        return 1001

    respond = TICKET_RESULT.replace("1001", "{{ result }}")
    wrap_up = Agent("wrap_up", greeting="Anything else?")
    return create_form(DAY, complete=[Complete(call=open_ticket, respond=respond, then=wrap_up)])


@virtual_time
async def test_interrupted_result_is_said_again():
    async with start_call(create_ticket_agent(), voice=True) as call:
        await call.settle()
        await call.speak("Friday")
        await call.interrupt("oh wonderful news")
        await call.settle()
        assert call.said()[1] != TICKET_RESULT
        assert call.said()[2:] == [TICKET_RESULT, "Anything else?"], call.conversation()


@virtual_time
async def test_result_that_a_lost_connection_interrupted_is_said_after_the_resume():
    agent, options = create_ticket_agent(), {"thread_id": "t", "checkpoints": InMemoryCheckpointStore()}
    async with start_call(agent, voice=True, **options) as call:
        await call.settle()
        await call.speak("Friday")
        await call.hearing()
        await call.hang_up()
    async with start_call(agent, **options) as call:
        await call.settle()
        assert call.said().count(TICKET_RESULT) == 1
        call.expect_no("tool")


@pytest.mark.parametrize(
    ("text", "is_repeated"),
    [("what was the ticket number?", True), ("say the number again", True), ("what is my balance?", False)],
)
@virtual_time
async def test_result_can_be_asked_for_later(text, is_repeated):
    async with start_call(create_ticket_agent()) as call:
        await say_turns(call, "Friday", "hang on", text)
        assert (call.said()[-1] == TICKET_RESULT) is is_repeated
