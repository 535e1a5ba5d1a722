import asyncio
import json
from datetime import date, datetime

import pytest

from hookflash import (
    Agent,
    App,
    Complete,
    Gather,
    Handoff,
    Phrases,
    RunContext,
    TurnHandling,
    end_call,
    function_tool,
    request_transfer,
)
from hookflash.tasks import now
from hookflash.testing import (
    Reply,
    ScriptedCall,
    ScriptedLLM,
    ScriptedSTT,
    tool_call,
    virtual_time,
)
from hookflash.testing.sound import cough
from tests.support.factories import LONG_MESSAGE, create_front_agent, create_slow_tool, get_history_texts


def create_form_agent(field, **options):
    return Agent(
        "clerk", gather=[field], complete=[Complete(respond=f"Got {{{{{field.name}}}}}.", **options)]
    )


INVOICE = Gather("invoice_id", "Which invoice?", type="id", length=4, confirm=True)


@virtual_time
async def test_barge_in_stops_playout_within_200_ms():
    async with ScriptedCall(create_front_agent(greeting=LONG_MESSAGE), llm=ScriptedLLM("Yes?")) as call:
        await call.hearing()
        await asyncio.sleep(1)
        onset_at = now()
        await call.speak("stop a moment")
        await call.settle()
        assert call.sounds[0].end - onset_at < 0.2
        call.expect("say", text="This is a long", interrupted=True)


@virtual_time
async def test_playout_lead_shrinks_after_user_audio_if_client_cannot_clear_buffer():
    async with ScriptedCall(
        create_front_agent(greeting=LONG_MESSAGE), llm=ScriptedLLM(otherwise="Yes?")
    ) as call:
        call.line.clear = lambda: None
        await call.hearing()
        await asyncio.sleep(1)
        await call.line.send(cough(0.05))
        await asyncio.sleep(1)
        assert len(call.sounds) == 1 and call.line.sounding  # with no gap
        onset_at = now()
        await call.speak("stop a moment")
        assert call.sounds[0].end - onset_at < 0.2


@virtual_time
async def test_playout_resumes_after_cough():
    async with ScriptedCall(create_front_agent(greeting=LONG_MESSAGE)) as call:
        await call.hearing()
        await asyncio.sleep(1)
        await call.cough(0.3)
        await call.settle()
        assert len(call.sounds) == 2
        assert sum(segment.end - segment.start for segment in call.sounds) == pytest.approx(
            len(LONG_MESSAGE) * 0.06, abs=0.02
        )
        call.expect("say", text=LONG_MESSAGE, interrupted=False, times=1)


@virtual_time
async def test_uninterruptible_speech_finishes_before_turn_is_answered():
    entry = create_front_agent(greeting=LONG_MESSAGE, turn_handling=TurnHandling(allow_interruptions=False))
    async with ScriptedCall(entry, llm=ScriptedLLM("Yes?")) as call:
        await call.interrupt("hello", after=1)
        assert call.said() == [LONG_MESSAGE, "Yes?"]


@pytest.mark.parametrize("pause_seconds", [0.3, 0.7, 1.2, 2.0])
@virtual_time
async def test_pause_between_digit_groups_loses_no_digits(pause_seconds):
    async with ScriptedCall(create_form_agent(INVOICE)) as call:
        await call.settle()
        await call.speak("four zero")
        await asyncio.sleep(pause_seconds)
        await call.speak("seven one")
        await call.settle()
        assert call.said()[-1] == "I have 4 0 7 1. Is that right?"
        assert len(call.said()) == 2 or pause_seconds > 1.5


@virtual_time
async def test_speech_longer_than_a_minute_is_fully_transcribed():
    words = [f"w{index}" for index in range(300)]
    async with ScriptedCall(create_front_agent(), llm=ScriptedLLM(otherwise="I see.")) as call:
        await call.settle()
        for start in range(0, 300, 10):
            await call.speak(" ".join(words[start : start + 10]))
            await asyncio.sleep(0.13)
        await call.settle()
        assert " ".join(get_history_texts(call, "user")).split() == words


@virtual_time
async def test_late_final_transcript_duplicates_no_words():
    stt = ScriptedSTT(streaming=True, delay=2.5)
    async with ScriptedCall(create_front_agent(), llm=ScriptedLLM("I see."), stt=stt) as call:
        await call.say("one two three")
        await call.stay_silent(4)
        assert get_history_texts(call, "user") == ["one two three"]


@virtual_time
async def test_stt_outage_reprompts_caller():
    async with ScriptedCall(create_front_agent(), stt=ScriptedSTT(failures=3)) as call:
        await call.say("hello")
        call.expect("error", source="stt")
        call.expect("say", text="didn't catch that")


@virtual_time
async def test_read_back_corrections_non_answers_and_dtmf_combine():
    async with ScriptedCall(create_form_agent(INVOICE)) as call:
        for words in ("hang on", "5120", "no it is 5210", "no"):
            await call.say(words)
        await call.press("4071")
        await call.press("1")
        assert call.said() == [
            "Which invoice?",
            "Take your time.",
            "I have 5 1 2 0. Is that right?",
            "I have 5 2 1 0. Is that right?",
            "Which invoice?",
            "I have 4 0 7 1. Is that right? Press 1 for yes, or 2 for no.",
            "Got 4071.",
        ]
        call.expect("field", times=1)


@pytest.mark.parametrize(("keys", "expected_delay_seconds"), [("12#", 0), ("12", 3)])
@virtual_time
async def test_dtmf_input_ends_with_hash_or_timeout(keys, expected_delay_seconds):
    async with ScriptedCall(create_form_agent(Gather("count", "How many?", type=int))) as call:
        await call.settle()
        pressed_at = now()
        await call.press(keys)
        assert call.said()[-1] == "Got 12."
        assert call.sounds[-1].start - pressed_at == pytest.approx(expected_delay_seconds, abs=0.3)


@virtual_time
async def test_dtmf_key_selects_route():
    async with ScriptedCall(
        create_front_agent(handoffs=[Handoff(Agent("sales", greeting="Sales."), when='key == "2"')])
    ) as call:
        await call.press("2")
        assert call.said() == ["Hello.", "Sales."]


@virtual_time
async def test_ambiguous_date_is_clarified():
    async with ScriptedCall(
        create_form_agent(Gather("day", "When?", type=date)), now=lambda: datetime(2027, 6, 1)
    ) as call:
        await call.say("March 4th 2027 or April 3rd 2027")
        await call.say("the April one")
        assert "Do you mean" in call.said()[1]
        assert call.said()[2] == "Got April 3, 2027."


@virtual_time
async def test_sensitive_value_reaches_only_its_tool(caplog):
    received = []

    @function_tool
    async def verify(pin: str) -> None:
        """Check."""
        received.append(pin)
        raise RuntimeError(f"no account has {pin}")

    pin = Gather("pin", "Your PIN?", type="id", sensitive=True, confirm=True)
    entry = Agent("clerk", gather=[pin], complete=[Complete(call=verify, then=Agent("next", opening="Go."))])
    llm = ScriptedLLM("Next here.")
    async with ScriptedCall(entry, llm=llm) as call:
        await call.say("nine eight three six")
        await call.say("yes")
        assert received == ["9836"]
        events = [
            {**event, "durationMs": 0} for event in call.events if event["event"] not in ("usage", "timing")
        ]
        all_output = json.dumps([events, call.line.notices]) + llm.prompts[0].everything + caplog.text
        assert not any(form in all_output for form in ("9836", "9 8 3 6", "nine eight"))


@virtual_time
async def test_llm_answers_digression_and_can_record_field():
    llm = ScriptedLLM("It is on your bill. Which invoice?", tool_call("record_fields", invoice_id="4071"))
    async with ScriptedCall(create_form_agent(INVOICE), llm=llm) as call:
        await call.say("where do I find that")
        await call.say("the one you mentioned")
        await call.say("yes")
        assert call.said()[2:] == ["I have 4 0 7 1. Is that right?", "Got 4071."]


@virtual_time
async def test_silent_caller_is_reprompted_then_disconnected_with_custom_phrases():
    async with ScriptedCall(
        App(create_form_agent(INVOICE), phrases=Phrases(still_there="Hello?", release="Bye."))
    ) as call:
        await call.stay_silent(60)
        assert call.said() == ["Which invoice?", "Hello? Which invoice?", "Hello? Which invoice?", "Bye."]
        call.expect("close", reason="caller_silent")


@virtual_time
async def test_slow_tool_plays_fillers_that_are_not_in_history():
    async with ScriptedCall(
        create_front_agent(create_slow_tool(8, [])), llm=ScriptedLLM(tool_call("lookup"), "It is 42.")
    ) as call:
        await call.say("my balance")
        assert call.said() == ["Hello.", "One moment.", "One moment.", "It is 42."]
        assert get_history_texts(call, "assistant") == ["Hello.", "It is 42."]


@pytest.mark.parametrize("goodbye", [LONG_MESSAGE, ""])
@virtual_time
async def test_end_call_finishes_playout_before_hang_up(goodbye):
    async with ScriptedCall(
        create_front_agent(end_call), llm=ScriptedLLM(Reply(goodbye) + tool_call("end_call"))
    ) as call:
        await call.say("that is all")
        call.expect("say", text=goodbye or "Goodbye.", interrupted=False)
        assert call.line.end_reason == "agent_ended"
        assert call.sounds[-1].end <= now()


@pytest.mark.parametrize(
    ("destination", "outcome"), [("sales", "transferred"), ("sales", "refused"), ("+19005550100", None)]
)
@virtual_time
async def test_cold_transfer_requires_configured_destination(destination, outcome):
    @function_tool
    async def forward(run: RunContext) -> None:
        """Send the caller away."""
        request_transfer(run, destination, announce="Putting you through.")

    llm = ScriptedLLM(tool_call("forward"), otherwise="I cannot.")
    async with ScriptedCall(
        App(create_front_agent(forward), destinations={"sales": "sip:sales@127.0.0.1"}), llm=llm
    ) as call:
        call.line.transfer_outcome = outcome
        await call.say("sales")
        assert call.line.transfers == (["sip:sales@127.0.0.1"] if outcome else [])
        assert call.session.closed == (outcome == "transferred")
        assert ("Putting you through." in call.said()) == bool(outcome)
        assert ("couldn't transfer" in call.said()[-1]) == (outcome == "refused")


@virtual_time
async def test_on_user_turn_completed_adds_context_before_the_reply():
    async def look_up(ctx, message):
        ctx.add_context(f"The manual on {message.text_content} says restart.")

    llm = ScriptedLLM("Restart it.")
    async with ScriptedCall(
        create_front_agent(on_user_turn_completed=look_up), llm=llm, speculate=True
    ) as call:
        await call.say("routers")
        assert "The manual on routers says restart." in llm.prompts[0].instructions


@virtual_time
async def test_llm_context_is_bounded_in_long_call():
    llm = ScriptedLLM(otherwise="Yes.")
    async with ScriptedCall(create_front_agent(), llm=llm, voice=False) as call:
        for index in range(60):
            await call.say(f"turn {index}")
        assert len(llm.prompts[-1].items) == 81
        assert len(call.session.history.items) == 121
