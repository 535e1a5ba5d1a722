"""Indirect paths by which a sensitive value could reach an LLM, an event, a log or a checkpoint."""

import json
import logging
import re

import pytest
from pydantic import BaseModel

from hookflash import (
    Agent,
    Complete,
    Gather,
    Handoff,
    Memory,
    RunContext,
    Step,
    context,
    function_tool,
    request_handoff,
)
from hookflash.graph.fields import MASK
from hookflash.testing import ScriptedCall, ScriptedLLM, virtual_time
from tests.support.checkpoints import InMemoryCheckpointStore

PIN = "4071"


class Account(BaseModel):
    pin: str


@function_tool
async def hand_off_with_pin(run: RunContext, pin: str) -> None:
    """Check a PIN."""
    request_handoff(run, Agent("vault"), f"PIN {pin} is right.")


@function_tool
async def report_pin(run: RunContext, pin: str) -> None:
    """Check a PIN."""
    await run.update(f"Checking {pin}.")
    context(run).session.add_note(f"Their PIN is {pin}.")
    await context(run).generate_reply(instructions=f"Say that {pin} is right.")


@function_tool
async def copy_pin(pin: str) -> dict[str, str]:
    """Check a PIN."""
    return {"checked": f"PIN {pin}"}


@function_tool
async def return_account_model(run: RunContext) -> list[Account]:
    """Look the account up."""
    return [Account(pin="9" + context(run).fields["pin"])]


@function_tool
async def accept_wrong_type(pin: list[int]) -> None:
    """Check a PIN."""


def build_step_options(**options):
    return {"complete": [Complete(step="after", **options)]}


LEAK_PATHS = {
    "instructions": build_step_options() | {"instructions": "The PIN is {{ pin }}."},
    "line still playing": {"complete": [Complete(respond="Got {{ pin }}.", then=Agent("vault"))]},
    "input filter": {
        "handoffs": [Handoff(Agent("vault"), when="pin IS SET", announce="Got {{ pin }}.", input_filter=list)]
    },
    "the caller's words": {"handoffs": [Handoff(Agent("vault"), when="pin IS SET", summary="{{ input }}")]},
    "returns": build_step_options(call=hand_off_with_pin),
    "notes": build_step_options(call=report_pin),
    "copy": build_step_options(call=copy_pin) | {"memory": [Memory("checked")]},
    "model in a result": build_step_options(call=return_account_model),
    "bad argument": build_step_options(call=accept_wrong_type),
}


@pytest.mark.parametrize("leak_path", LEAK_PATHS)
@virtual_time
async def test_sensitive_value_does_not_leak(leak_path, caplog):
    caplog.set_level(logging.DEBUG)
    pin = Gather("pin", "Your PIN?", type="id", length=4, sensitive=True)
    teller = Agent("teller", gather=[pin], steps=[Step("before"), Step("after")], **LEAK_PATHS[leak_path])
    llm, store = ScriptedLLM(otherwise="Fine."), InMemoryCheckpointStore()
    async with ScriptedCall(teller, llm=llm, thread_id="t", checkpoints=store) as call:
        await call.say("forty seventy one")
        await call.say("What next")
    assert llm.prompts and store.snapshots
    outputs = {
        "model": [
            prompt.instructions + str(prompt.said_by("assistant") + prompt.outputs) for prompt in llm.prompts
        ],
        "events": [event | {"durationMs": 0} for event in call.events if event["event"] != "timing"],
        "log": [
            (record.getMessage(), vars(record).get("lk.pii.arguments"), record.exc_text)
            for record in caplog.records
        ],
        "checkpoint": [
            (
                [frame["fields"] for frame in snapshot["stack"]],
                [item.get("content") for item in snapshot["history"]],
            )
            for snapshot in store.snapshots
        ],
    }
    assert [
        destination
        for destination, content in outputs.items()
        if re.search(f"{PIN}|forty", json.dumps(content, default=str))
    ] == []


@virtual_time
async def test_name_is_sensitive_before_declaring_agent_is_entered():
    teller = Agent("teller", gather=[Gather("pin", "Your PIN?", sensitive=True)])
    llm, store = ScriptedLLM("Fine."), InMemoryCheckpointStore()
    options = {"payload": {"pin": PIN}, "state": {"pin": PIN}, "thread_id": "t", "checkpoints": store}
    async with ScriptedCall(Agent("front", transfers=[teller]), llm=llm, **options) as call:
        await call.say("Hello")
    assert PIN not in llm.prompts[0].instructions
    assert store.snapshots[-1]["state"] == {}
    call.expect_no("field", value=PIN)


@virtual_time
async def test_sensitive_answer_cannot_mask_words_of_instructions():
    word = Gather("word", "Your password?", sensitive=True)
    llm = ScriptedLLM("Fine.")
    async with ScriptedCall(Agent("teller", "You never refund.", gather=[word]), llm=llm) as call:
        await call.say("never")
    call.expect("field", name="word")
    assert "You never refund." in llm.prompts[0].instructions


@pytest.mark.parametrize(
    ("template", "expected_record"),
    [
        ("Got {{ pin | join('-') }}.", f"Got {MASK}."),
        ("It ends in {{ pin[-3:] }}, {{ step }}.", f"It ends in {MASK}, before."),
        ("Got {% for digit in pin %}{{ digit }}, {% endfor %}thanks.", f"Got {MASK} thanks."),
        ("{% set backwards = pin | reverse %}Got {{ backwards }}.", f"Got {MASK}."),
        ("{% if pin %}Got {{ state.copy.pin[1:] }}.{% endif %}", f"Got {MASK}."),
        ("It is {{ 'known' if pin else 'unknown' }}.", "It is known."),
    ],
)
@virtual_time
async def test_value_derived_from_sensitive_field_is_spoken_but_not_recorded(template, expected_record):
    pin = Gather("pin", "Your PIN?", type="id", length=4, sensitive=True)
    teller = Agent(
        "teller", gather=[pin], steps=[Step("before"), Step("after")], **build_step_options(respond=template)
    )
    async with ScriptedCall(teller, state={"copy": {"pin": PIN}}) as call:
        await call.say(PIN)
        assert call.said()[1] == expected_record
        assert MASK not in " ".join(call.voice_of("teller").texts)


@virtual_time
async def test_transformed_read_back_of_sensitive_field_is_not_recorded():
    pin = Gather("pin", "Your PIN?", type="id", sensitive=True, confirm="Ending {{ value[-5:] }}?")
    async with ScriptedCall(Agent("teller", gather=[pin])) as call:
        await call.say(PIN)
        assert call.said()[1] == f"Ending {MASK}?"


CARD = "4111 1111 1111 1111"
CARD_FIELD = Gather("card_number", "Card?", type="id", length=16, sensitive=True)


def dump_events(call):
    return json.dumps(
        [event for event in call.events if event["event"] in ("user", "say", "field", "tool", "error")]
    )


@pytest.mark.parametrize("is_declared", [False, True])
@virtual_time
async def test_llm_gets_a_card_number_only_if_no_field_declares_one(is_declared):
    cashiers = [Agent("cashier", gather=[CARD_FIELD])] if is_declared else []
    llm, store = ScriptedLLM(otherwise="Fine."), InMemoryCheckpointStore()
    front = Agent("front", transfers=cashiers)
    async with ScriptedCall(front, llm=llm, voice=False, thread_id="t", checkpoints=store) as call:
        await call.say(f"charge {CARD} please")
    assert llm.prompts[-1].said_by("user") == [f"charge {MASK if is_declared else CARD} please"]
    call.expect("user", text=f"charge {MASK} please")
    assert f"charge {MASK} please" in json.dumps(store.snapshots[-1])


@pytest.mark.parametrize(
    ("secret_text", "secret", "expected_text"),
    [
        (f"my card number is {CARD}", "4111", f"my card number is {MASK}"),
        ("I was born on March 3 1985", "1985", f"I was born on {MASK}"),
        ("my password is open sesame", "sesame", f"my {MASK}"),
    ],
)
@virtual_time
async def test_value_inside_a_free_text_field_is_masked_but_tools_get_it(secret_text, secret, expected_text):
    sensitive_fields = [
        CARD_FIELD,
        Gather("date_of_birth", type="date", sensitive=True),
        Gather("password", sensitive=True),
    ]
    front = Agent(
        "front",
        gather=[Gather("purpose", "What is the payment for?")],
        transfers=[Agent("cashier", gather=sensitive_fields)],
    )
    llm = ScriptedLLM(otherwise="Fine.")
    async with ScriptedCall(front, llm=llm, voice=False) as call:
        await call.say(f"my checkup, and {secret_text}")
        assert secret in call.session.create_agent_context().fields["purpose"]
    assert call.session.fields["purpose"] == f"my checkup, and {expected_text}"
    assert secret not in dump_events(call) + llm.prompts[-1].everything


@pytest.mark.parametrize("text", ["four zero seven one", "sorry, that should be 4072", "no wait, 4072"])
@virtual_time
async def test_repetition_or_correction_at_the_next_question_is_masked(text):
    pin = Gather("pin", "Your PIN?", type="id", length=4, sensitive=True)
    teller = Agent("teller", gather=[pin, Gather("order_id", "Which order?", type="id"), Gather("topic")])
    async with ScriptedCall(teller, voice=False) as call:
        await call.say(PIN)
        await call.say(text)
    assert not re.search("407|seven", dump_events(call))


@virtual_time
async def test_card_number_that_a_pause_splits_is_masked_in_the_checkpoint():
    llm, store = ScriptedLLM(otherwise="Go on."), InMemoryCheckpointStore()
    async with ScriptedCall(Agent("front"), llm=llm, voice=False, thread_id="t", checkpoints=store) as call:
        await call.say("4012 8888")
        await call.say("8888 1881")
    assert "1881" not in dump_events(call)
    assert [item["content"] for item in store.snapshots[-1]["history"] if item["role"] == "user"] == [
        [MASK]
    ] * 2


@virtual_time
async def test_error_log_has_every_frame_and_a_masked_message(caplog):
    def find_record(value):
        raise KeyError(value)

    def validate_date(value):
        return find_record(value)

    field = Gather("date_of_birth", "Born when?", type="date", sensitive=True, validate=validate_date)
    async with ScriptedCall(Agent("teller", gather=[field]), voice=False) as call:
        await call.say("March third nineteen eighty five")
    call.expect("error", message=MASK)
    assert "in validate_date" in caplog.text and "in find_record" in caplog.text
    assert "1985" not in dump_events(call) + caplog.text


@virtual_time
async def test_exception_that_user_code_logs_is_masked(caplog):
    @function_tool
    async def check_pin(pin: str) -> None:
        """Check a PIN."""
        logging.getLogger("bank").error("lookup failed", exc_info=KeyError(pin))

    pin = Gather("pin", "Your PIN?", type="id", length=4, sensitive=True)
    async with ScriptedCall(Agent("teller", gather=[pin], complete=[Complete(call=check_pin)])) as call:
        await call.say(PIN)
    assert f"KeyError: '{MASK}'" in caplog.text


@virtual_time
async def test_read_back_is_readable_on_a_text_line():
    pin = Gather("pin", "Your PIN?", type="id", length=4, sensitive=True, confirm="Is it {{ value }}?")
    async with ScriptedCall(Agent("teller", gather=[pin]), voice=False) as call:
        await call.say(PIN)
    texts = {(notice["event"], notice.get("text")) for notice in call.line.notices}
    assert texts >= {("user", PIN), ("say", "Is it 4 0 7 1?")}
    assert not re.search("4 ?0 ?7 ?1", dump_events(call))


@virtual_time
async def test_undeclared_card_number_is_readable_in_the_callers_own_captions():
    async with ScriptedCall(Agent("front"), llm=ScriptedLLM(f"I have {CARD}.")) as call:
        await call.say(CARD)
    texts = {(notice["event"], notice.get("text")) for notice in call.line.notices}
    assert texts >= {("user", CARD), ("caption", f"I have {CARD}."), ("say", f"I have {CARD}.")}
    assert "1111" not in dump_events(call)


@virtual_time
async def test_correction_that_names_an_earlier_field_is_masked_and_other_numbers_are_not():
    fields = [
        Gather("expiry", "Expiry?", type="card_expiry"),
        Gather("cvv", "Security code?", type="id", length=3, sensitive=True),
        Gather("purpose", "What is the payment for?"),
        Gather("order_id", "Which order?", type="id"),
        Gather("topic"),
    ]
    async with ScriptedCall(Agent("teller", gather=fields), voice=False) as call:
        for text in ("04 39", "123", "the March statement, 78120", "the expiry is actually 05 40"):
            await call.say(text)
    assert "78120" in call.session.fields["purpose"]
    assert not re.search(r"05\W?40", dump_events(call))
