"""Queue waits, callbacks and hand-backs."""

import asyncio
from datetime import UTC, datetime

import pytest

from hookflash import Queue
from hookflash.desk.api_models import Availability
from hookflash.desk.errors import ActionConflictError, ActionError, ForbiddenActionError
from hookflash.store.errors import StoreError
from hookflash.testing import ScriptedLLM, virtual_time
from tests.support.host_harness import create_call_center_app, open_host_harness
from tests.support.polling import wait_until

NUMBER = "+14155550123"


@virtual_time
async def test_a_priority_caller_is_first_in_the_queue_and_requires_the_skill():
    async with open_host_harness() as harness:
        await harness.set_on_duty("eli", skills=["spanish"])
        first = await harness.place_queued_call()
        await first.wait_for_prompt("number 1 in line")
        urgent = await (await harness.place_call()).escalate("9")
        await harness.store.flush()
        await urgent.wait_for_prompt("number 1 in line")
        await first.wait_for_prompt("number 2 in line")
        for duty in (Availability(), Availability(skills=["spanish"], queues=["sales"])):
            with pytest.raises(ForbiddenActionError, match="spanish"):
                await harness.perform_action(urgent, "accept", "dana", duty=duty)
        await harness.perform_action(urgent, "accept", "eli", duty=Availability(skills=["spanish"]))


@virtual_time
async def test_with_nobody_on_duty_a_spoken_number_is_read_back_and_booked():
    async with open_host_harness() as harness:
        call = await (await harness.place_call()).escalate()
        await call.wait_for_prompt("call you back")
        await call.line.say("yes please")
        await call.wait_for_prompt("What number")
        await call.line.say("four one five")
        await asyncio.sleep(1)
        await call.line.say("five five five zero one two three")
        await call.wait_for_prompt("Is that right")
        await call.line.say("yes")
        await call.wait_for_agent_speech()
        (callback,) = await harness.get_open_callbacks()
        assert (callback["number"], callback["why"]) == (NUMBER, "nobody_on_duty")
        assert (callback["reason"], callback["call_id"]) == ("Wants a person", call.id)


@virtual_time
async def test_at_the_wait_limit_a_callback_is_booked_by_keys_with_no_dead_air_before():
    async with open_host_harness(create_call_center_app(Queue("support", max_wait=40))) as harness:
        call = await harness.place_queued_call()
        await call.wait_for_prompt("call you back")
        assert call.line.measure_longest_silence() < 1
        assert call.get_escalation_details("unanswered")[0]["waitMs"] == pytest.approx(40_000, abs=500)
        call.line.press("1")
        await call.wait_for_prompt("What number")
        call.line.press("4155550123#")
        await call.wait_for_status("callback")
        assert [(each["number"], each["why"]) for each in await harness.get_open_callbacks()] == [
            (NUMBER, "wait_limit")
        ]


@virtual_time
async def test_out_of_hours_in_the_apps_zone_a_text_caller_types_the_request():
    app = create_call_center_app(hours={"mon-fri": "09:00-17:00"}, timezone="America/New_York")
    async with open_host_harness(app, now=lambda: datetime(2024, 1, 1, 10, tzinfo=UTC)) as harness:
        await harness.set_on_duty("dana")
        call = await (await harness.place_call(has_audio=False)).escalate()
        await call.wait_for_prompt("call you back")
        call.line.type("yes")
        await call.wait_for_prompt("What number")
        call.line.type("banana")
        await call.wait_for_prompt("didn't get that")
        call.line.type("(415) 555-0123")
        await call.wait_for_agent_speech()
        assert [(each["number"], each["why"]) for each in await harness.get_open_callbacks()] == [
            (NUMBER, "closed")
        ]
        assert "Our team is closed at the moment." in [notice.get("text") for notice in call.line.notices]


@virtual_time
async def test_one_key_on_hold_books_a_callback_to_the_callers_own_number_and_stores_no_transcript():
    async with open_host_harness(transcripts=False) as harness:
        call = await harness.place_queued_call(NUMBER)
        call.line.press("1")
        await call.wait_for_status("callback")
        await call.hang_up()
        (callback,) = await harness.get_open_callbacks()
        assert [callback[key] for key in ("number", "why", "reason", "summary")] == [NUMBER, "asked", "", ""]


@virtual_time
async def test_a_silent_caller_is_prompted_twice_and_handed_back():
    async with open_host_harness() as harness:
        call = await (await harness.place_call()).escalate()
        await call.wait_for_status("handed_back")
        assert "nobody is available" in await call.wait_for_agent_speech()
        assert sum("call you back" in text for text in call.get_utterances("(desk)")) == 2
        assert await harness.get_open_callbacks() == []


@virtual_time
async def test_the_briefing_is_ready_before_the_hold_begins_and_hides_sensitive_fields():
    async with open_host_harness(llm=ScriptedLLM(otherwise="A double charge.", delay=0.1)) as harness:
        await harness.set_on_duty("dana")
        call = await harness.place_call(payload={"invoice": "4071", "born": "1985-03-03"})
        await call.escalate()
        await wait_until(lambda: "Okay." in call.get_utterances("front"))
        assert (await harness.perform_action(call, "describe", "dana"))["briefing"] == {
            "reason": "Wants a person",
            "fields": {"invoice": "4071", "born": "[hidden]"},
            "path": ["front"],
            "summary": "A double charge.",
        }


@virtual_time
async def test_accepting_during_the_announcement_does_not_interrupt_it():
    async with open_host_harness() as harness:
        await harness.set_on_duty("dana")
        call = await (await harness.place_call()).escalate()
        await (await harness.join_call(call, "accept", "dana")).say("hi there")
        assert [(event.text, event.interrupted) for event in call.get_events("say")][1] == ("Okay.", False)
        assert call.line.words == "hi there"


@virtual_time
async def test_a_hand_back_passes_the_note_and_the_transcript_to_the_agent():
    llm = ScriptedLLM(otherwise="Go on.")
    async with open_host_harness(llm=llm) as harness:
        call = await harness.place_queued_call()
        dana = await harness.join_call(call, "accept", "dana")
        await call.line.say("charged twice")
        await asyncio.sleep(1)
        await dana.say("billing will refund you")
        await harness.perform_action(call, "hand_back", "dana", agent="billing", note="Approved up to fifty")
        await call.wait_for_agent_speech("billing")
        await call.session.wait_idle()
        await call.line.say("thanks")
        await call.wait_for_agent_speech("billing")

        for words in ("You are billing", "charged twice", "[dana] billing will refund you", "Approved up to"):
            assert words in llm.prompts[-1].everything
        assert call.get_utterances("human:dana") == ["billing will refund you"]
        assert "dana" not in str(call.line.notices)
        assert dana.end_reason == "finished"


@pytest.mark.parametrize("then", [None, "billing"])
@virtual_time
async def test_the_end_action_hands_off_to_the_then_agent_if_set(then):
    async with open_host_harness(create_call_center_app(then=then)) as harness:
        call = await harness.place_queued_call()
        dana = await harness.join_call(call, "accept", "dana")
        with pytest.raises(ForbiddenActionError):
            await harness.perform_action(call, "end", "eli")
        await harness.perform_action(call, "end", "dana")
        await wait_until(lambda: dana.end_reason)
        if then:
            await call.wait_for_agent_speech("billing")
        assert call.line.end_reason == (None if then else "ended_by_human")


@virtual_time
async def test_a_human_agent_and_a_text_caller_exchange_messages():
    async with open_host_harness() as harness:
        call = await harness.place_queued_call(has_audio=False)
        await harness.join_call(call, "accept", "dana")
        await harness.perform_action(call, "say", "dana", text="How can I help?")
        call.line.type("{{ 7 * 7 }}")
        events = (await harness.perform_action(call, "describe", "dana"))["events"]
        assert [event["text"] for event in events[-2:]] == ["How can I help?", "{{ 7 * 7 }}"]
        assert "How can I help?" in [notice.get("text") for notice in call.line.notices]


@virtual_time
async def test_a_supervisor_steers_the_ai_then_takes_over_in_mid_sentence():
    llm = ScriptedLLM(otherwise="This answer goes on and on for several seconds without ever ending.")
    async with open_host_harness(llm=llm) as harness:
        call = await harness.place_call()
        await harness.perform_action(call, "swap", "boss", agent="billing")
        await harness.perform_action(call, "note", "boss", text="Waive the fee")
        supervisor = await harness.join_call(call, "barge", "boss")
        await call.session.wait_idle()
        await supervisor.say("supervisor here")
        await asyncio.sleep(1)
        await call.line.say("about my fee")
        await wait_until(lambda: llm.prompts and call.line.sounding)
        assert "Waive the fee" in llm.prompts[0].everything and "supervisor here" in llm.prompts[0].everything

        await asyncio.sleep(1)
        assert (await harness.perform_action(call, "take_over", "boss"))["leg"] is None
        takeover_offset = len(call.line.audio)
        await supervisor.say("let me")
        assert call.line.measure_speech_seconds(since=takeover_offset) == 0
        assert call.line.words.endswith("let me")
        with pytest.raises(ActionConflictError, match="hand back instead"):
            await harness.perform_action(call, "swap", "boss", agent="front")


@virtual_time
async def test_a_takeover_replaces_the_connected_human_agent():
    async with open_host_harness() as harness:
        call = await harness.place_queued_call()
        dana = await harness.join_call(call, "accept", "dana")
        await (await harness.join_call(call, "take_over", "boss")).say("manager speaking")
        assert (dana.end_reason, call.line.words) == ("taken_over", "manager speaking")
        assert "requeued" not in call.escalation_statuses


@virtual_time
async def test_a_join_can_be_retried_before_its_leg_connects():
    async with open_host_harness() as harness:
        call = await harness.place_queued_call()
        await harness.perform_action(call, "listen", "boss")
        await harness.join_call(call, "listen", "boss")
        await harness.perform_action(call, "accept", "dana")
        assert (await harness.perform_action(call, "leave", "dana"))["call"]["state"] == "waiting"
        await harness.join_call(call, "accept", "dana")


@virtual_time
async def test_a_leg_that_cannot_be_opened_requeues_the_call():
    class FailingLegProvider:
        async def create_invitation(self, call_id, user):
            raise OSError("unreachable")

    async with open_host_harness() as harness:
        call = await harness.place_queued_call()
        harness.host.leg_provider = FailingLegProvider()
        with pytest.raises(ActionError, match="no audio leg"):
            await harness.perform_action(call, "accept", "dana")
        assert call.escalation_statuses[-1] == "requeued"


@virtual_time
async def test_a_warm_transfer_connects_during_a_database_and_tts_outage(monkeypatch):
    def raise_store_error(query):
        raise StoreError("down")

    async with open_host_harness(create_call_center_app(Queue("support", phones=["101"]))) as harness:
        dialer = harness.install_dialer({"101": "picks_up"})
        call = await harness.place_call()
        with monkeypatch.context() as outage:
            outage.setattr(harness.store.database, "read", raise_store_error)
            outage.setattr(harness.store.database, "write", raise_store_error)
            harness.tts.failures = 10**6
            await call.escalate()
            human = await dialer.wait_for_answer("101")
            await asyncio.sleep(5)
            assert call.line.sounding
            human.press("1")
            await call.wait_for_status("connected")
