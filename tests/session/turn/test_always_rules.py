"""An `always` intent is matched on every turn, but not on a plain answer."""

import pytest

from hookflash import Agent, App, Complete, Gather, Handoff, Intent, ToolError, function_tool
from hookflash.testing import Reply, ScriptedCall, ScriptedLLM, virtual_time

EXAMPLES = ["I want to talk to a person", "Get me an agent", "Operator", "Put me through to your manager"]


@pytest.mark.parametrize(
    ("text", "intent_options", "expected_agent"),
    [
        ("Teacher.", {}, "desk"),
        ("I'm a consultant", {}, "desk"),
        ("Secretary", {}, "desk"),
        ("Operator.", {}, "people"),
        ("a human", {}, "people"),
        ("Let me speak to somebody", {}, "people"),
        ("Secretary", {"decide": "llm"}, "desk"),
    ],
)
@virtual_time
async def test_single_word_similar_to_always_intent_fills_the_field(text, intent_options, expected_agent):
    desk = Agent("desk", gather=[Gather("job", "What is your job?")], complete=[Complete(respond="Thanks.")])
    person = Intent("person", "Asks to speak to a person.", examples=EXAMPLES, **intent_options)
    app = App(desk, always=[Handoff(Agent("people", greeting="Hello."), intent=person)])
    async with ScriptedCall(app, voice=False) as call:
        await call.say(text)
        assert call.find("say")[-1]["agent"] == expected_agent


EMERGENCY = Intent(
    "emergency",
    "A medical emergency: chest pain, trouble breathing, stroke, heavy bleeding, overdose.",
    examples=["I have chest pain", "I can't breathe", "She is bleeding badly", "I took too many pills"],
    decide="llm",
)
SPANISH = Intent("spanish", "Wants to speak Spanish.", examples=["Español por favor", "Do you speak Spanish"])
FAQ = Intent(
    "faq", "Opening hours, parking.", examples=["Are you open on Thursday afternoon", "Where do I park"]
)
ALWAYS = [
    Handoff(
        Agent("people", greeting="Hello."), intent=Intent("person", "Asks for a person.", examples=EXAMPLES)
    ),
    Handoff(Agent("spanish", greeting="Hola."), intent=SPANISH),
    Handoff(Agent("faq", greeting="Ask."), intent=FAQ),
    Handoff(Agent("emergency", greeting="Dial 9 1 1."), intent=EMERGENCY, priority=-10),
]
MEDICATION = Gather("medication", "Which medication do you need?")
NAME = Gather("full_name", "What is your name?", type="name")
DAY = Gather("day", "Which day would you like?", type="date")
BIRTH_DATE = Gather("date_of_birth", "What is your date of birth?", type="date", sensitive=True)
PASSWORD = Gather("passphrase", "What is your passphrase?", sensitive=True)


def create_form_app(field):
    return App(Agent("clerk", gather=[field, Gather("count", "How many?", type=int)]), always=ALWAYS)


@pytest.mark.parametrize(
    ("text", "expected_agent"),
    [
        ("I need to cancel my appointment because I'm having chest pains right now", "emergency"),
        ("i need to cancel my appointment for tomorrow my husband is not breathing", "emergency"),
        ("Get me a person, I can't breathe", "emergency"),
        ("I want to cancel my appointment, so let me talk to a person", "people"),
        ("I need to cancel my appointment because I am out of town", "cancelling"),
        ("Can I speak to somebody at the hospital", "people"),
        ("I need a refill of my pills", "refills"),
    ],
)
@virtual_time
async def test_always_intent_in_any_clause_wins_by_priority(text, expected_agent):
    cancel = Intent("cancel", "Cancel an appointment.", examples=["I need to cancel my appointment"])
    refill = Intent(
        "refill", "A prescription refill.", examples=["I ran out of my medication", "I need a refill"]
    )
    routes = [
        Handoff(Agent("cancelling", greeting="Which?"), intent=cancel),
        Handoff(Agent("refills", greeting="Which?"), intent=refill),
    ]
    async with ScriptedCall(App(Agent("front", handoffs=routes), always=ALWAYS), voice=False) as call:
        await call.say(text)
        assert call.session.path == ["front", expected_agent]


@pytest.mark.parametrize(
    ("field", "text"),
    [
        (MEDICATION, "warfarin"),
        (MEDICATION, "sleeping pills"),
        (MEDICATION, "I take blood thinners"),
        (NAME, "Ana Lopez"),
        (NAME, "my name is Carlos Ruiz"),
        (DAY, "Thursday afternoon"),
        (Gather("language", "Which language?", options=["English", "Spanish"]), "Spanish please"),
        (Gather("email", "What is your email?", type="email"), "ann dot baker at example dot com"),
        (Gather("is_new", "Are you a new patient?", type=bool), "yes"),
    ],
)
@virtual_time
async def test_plain_answer_fires_no_rule_and_costs_no_llm_request(field, text):
    model = ScriptedLLM(otherwise="emergency")
    async with ScriptedCall(create_form_app(field), llm=model, voice=False) as call:
        await call.say(text)
        assert call.said()[-1] == "How many?"
        assert model.prompts == []


@pytest.mark.parametrize(
    ("field", "text", "llm_reply"),
    [
        (BIRTH_DATE, "March third 1985, hold on, I can't breathe", "none"),
        (PASSWORD, "hold on, I can't breathe", "none"),
        (MEDICATION, "chest pain", Reply(fail=True)),
        (MEDICATION, "I took 40 of my pills, too many", "I am not sure."),
        (MEDICATION, "everything is going dark", "emergency"),
    ],
)
@virtual_time
async def test_only_an_llm_that_saw_the_turn_and_answered_can_reject_a_match(field, text, llm_reply):
    async with ScriptedCall(
        create_form_app(field), llm=ScriptedLLM(otherwise=llm_reply), voice=False
    ) as call:
        await call.say(text)
        assert call.session.path == ["clerk", "emergency"]
        assert call.find("field", name="medication") == []


@virtual_time
async def test_always_condition_reads_the_unmasked_turn():
    rule = Handoff(Agent("police", greeting="You said {{ input }}."), when='input contains "robbery"')
    async with ScriptedCall(App(Agent("clerk", gather=[PASSWORD]), always=[rule]), voice=False) as call:
        await call.say("tulip robbery")
        assert call.session.path == ["clerk", "police"]
        assert "tulip" not in call.conversation()


@virtual_time
async def test_answer_is_stored_if_the_llm_rejects_the_match():
    app = create_form_app(Gather("topic", "What is the class about?"))
    async with ScriptedCall(app, llm=ScriptedLLM("none"), voice=False) as call:
        await call.say("chest pain")
        call.expect("field", name="topic", value="chest pain")


@virtual_time
async def test_intent_route_fires_again_after_its_child_fails():
    @function_tool
    async def search() -> str:
        """Search the documents."""
        raise ToolError("unavailable")

    faq = Agent("faq", complete=[Complete(call=search)])
    app = App(Agent("front", greeting="Hello."), always=[Handoff(faq, intent=FAQ, come_back=True)])
    async with ScriptedCall(app, voice=False) as call:
        await call.say("Where do I park?")
        await call.say("Where do I park?")
        assert len(call.find("handoff", to="faq")) == 2
