"""Guarantees 26 to 32. The caller's transport is real; human agents and their phones are scripted."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from hookflash import DeskPhrases, Escalate, Phrases, Queue
from tests.end_to_end.harness import WAIT_TIMEOUT_SECONDS, create_agent, create_scripted_llm, needs_audio
from tests.end_to_end.tone_encoding import PRIVATE_MARKER, VOICE_HZ, find_tone_runs
from tests.support.host_harness import HostHarness
from tests.support.polling import wait_until
from tests.support.tone_analysis import generate_tone, measure_tone_seconds
from tests.support.tone_models import SECONDS_PER_CHARACTER

pytestmark = [pytest.mark.realtime, pytest.mark.timeout(120, func_only=True)]

NOTICE = "They have gone."
PHRASES = DeskPhrases(
    please_hold="Please hold.",
    please_wait="Please hold.",
    position="Number {{ position }}.",
    reconnecting="Cut off.",
    nobody_on_duty="Nobody is in.",
    offer_callback="Call you back?",
    offer_callback_typed="Call you back?",
    greet_human="A call.",
    briefing=f"{PRIVATE_MARKER} matters take a long time to tell. " * 60,
    call_gone=NOTICE,
)


@asynccontextmanager
async def open_queued_call(transport, phones=None, *, on_duty=True, llm=False):
    """Yield an escalated call. `phones` maps each number, in ring order, to its `FakeDialer` outcome."""
    escalation = Escalate(when='input == "person"', queue="support", announce="Okay.")
    front = create_agent("front", fallback="Go on.", escalations=[escalation])
    queue = Queue(
        "support",
        phones=list(phones or ()),
        ring_timeout=WAIT_TIMEOUT_SECONDS,
        accept_timeout=WAIT_TIMEOUT_SECONDS,
    )
    options = {"desk": True, "queues": [queue], "phrases": Phrases(desk=PHRASES)}
    async with transport.open_call(front, llm, **options) as call:
        harness = HostHarness(call.host, None, None)
        call.host.leg_provider = call.host.websocket_legs
        call.dialer = harness.install_dialer(phones or {})
        if on_duty:
            await harness.set_on_duty("dana")
        await call.say("person")
        await wait_until(lambda: call.get_utterances("(desk)"))
        yield call, harness
    await asyncio.gather(*harness.tasks)


def get_escalation_details(call, status):
    return [event.detail for event in call.get_events("escalation", status=status)]


async def speak_until_received(call, leg, name):
    """Send the tone of `name` on `leg` until the client receives it. Returns at once on text."""
    send_task = asyncio.create_task(leg.send(generate_tone(VOICE_HZ[name], WAIT_TIMEOUT_SECONDS)))
    await call.wait_for_voice(name, 0.2)
    send_task.cancel()


@needs_audio
async def test_guarantee_26_a_hang_up_stops_the_ringing(transport):
    async with open_queued_call(transport, {"101": "rings", "102": "picks_up"}) as (call, _):
        await wait_until(lambda: call.dialer.ringing)
    assert (call.dialer.ringing, call.dialer.dialed_addresses) == (set(), ["101"])
    assert get_escalation_details(call, "abandoned")


@needs_audio
async def test_guarantee_26_a_hang_up_during_the_briefing_plays_one_short_notice_to_the_human_agent(
    transport,
):
    async with open_queued_call(transport, {"101": "picks_up"}) as (call, _):
        human = await call.dialer.wait_for_answer("101")
        await wait_until(lambda: human.audio)
        human.press("5")
        await wait_until(lambda: measure_tone_seconds(VOICE_HZ["private"], human.audio))
    tone_runs = find_tone_runs(VOICE_HZ, human.audio)
    after_briefing = tone_runs[
        max(index for index, (voice, _) in enumerate(tone_runs) if voice == "private") + 1 :
    ]
    notice = sum(seconds for _, seconds in after_briefing)
    assert notice == pytest.approx(len(NOTICE) * SECONDS_PER_CHARACTER, abs=0.05)
    assert human.end_reason == "call_gone"


async def test_guarantee_27_an_unanswered_escalation_returns_to_an_agent(transport):
    async with open_queued_call(transport, {"101": "busy", "102": "picks_up"}, on_duty=False) as (call, _):
        if call.has_audio:  # no phone is rung for a text call
            (await call.dialer.wait_for_answer("102")).press("2")
            await wait_until(lambda: len(get_escalation_details(call, "ring_failed")) == 2)
            assert [detail["outcome"] for detail in get_escalation_details(call, "ring_failed")] == [
                "busy",
                "declined",
            ]
        await wait_until(lambda: "Call you back?" in call.get_utterances("(desk)"))
        await call.say("no")
        await call.wait_for_reply("front", "nobody is available")
        await call.say("invoice")
        await call.wait_for_reply("front", "Go on.")


@needs_audio
async def test_guarantee_28_a_dial_with_no_result_is_unknown_and_never_repeated(transport):
    async with open_queued_call(transport, {"101": "unknown"}) as (call, harness):
        assert await wait_until(lambda: get_escalation_details(call, "ring_failed")) == [
            {"destination": "101", "outcome": "unknown"}
        ]
        (await harness.join_call(call, "accept", "dana")).ended("connection_lost")
        await wait_until(lambda: call.get_utterances("(desk)").count("Number 1.") == 2)
        assert call.dialer.dialed_addresses == ["101"]


async def test_guarantee_29_hold_has_music_and_no_briefing_and_no_model_input(transport):
    llm = create_scripted_llm(otherwise="I see.")
    async with open_queued_call(transport, {"101": "picks_up"}, llm=llm) as (call, harness):
        if call.has_audio:
            human = await call.dialer.wait_for_answer("101")
            await wait_until(lambda: human.audio)
            human.press("5")
            await wait_until(lambda: measure_tone_seconds(VOICE_HZ["private"], human.audio) > 0.3)
            await wait_until(
                lambda: is_music(call.client.received_audio[-call.client.rate :], call.client.rate)
            )
        await call.say("wait")
        await asyncio.sleep(0.5)  # lets the rest of the word arrive, and an STT transcribe it
        await harness.join_call(call, "accept", "dana")
        await harness.perform_action(call, "hand_back", "dana")
        await call.wait_for_reply("front", "I see.")
        assert not any("wait" in words for prompt in llm.prompts for words in prompt.said_by("user"))
        call.assert_voices("front")


def is_music(pcm, rate):
    return not find_tone_runs(VOICE_HZ, pcm, rate) and max(memoryview(bytes(pcm)).cast("h")) > 300


async def test_guarantee_30_exactly_one_of_two_concurrent_accepts_succeeds(transport):
    async with open_queued_call(transport) as (call, harness):
        accept_requests = (harness.perform_action(call, "accept", name) for name in ("dana", "boss"))
        results = await asyncio.gather(*accept_requests, return_exceptions=True)
        (accepted,) = [result for result in results if getattr(result, "status", None) != 409]
        winner = accepted["call"]["human"]
        assert [
            name for name in ("dana", "boss") if call.host.websocket_legs.is_leg_expected(call.id, name)
        ] == [winner]
        await speak_until_received(call, await harness.connect_leg(call, winner), winner)


async def test_guarantee_31_a_dropped_human_agent_leg_requeues_the_caller(transport):
    async with open_queued_call(transport) as (call, harness):
        (await harness.join_call(call, "accept", "dana")).ended("connection_lost")
        await wait_until(lambda: "Cut off." in call.get_utterances("(desk)"))
        await speak_until_received(call, await harness.join_call(call, "accept", "boss"), "boss")
        assert [detail["human"] for detail in get_escalation_details(call, "connected")] == ["dana", "boss"]


@needs_audio
async def test_guarantee_32_a_supervisor_who_listens_or_whispers_is_not_heard_by_the_caller(transport):
    async with open_queued_call(transport) as (call, harness):
        dana = await harness.join_call(call, "accept", "dana")
        supervisor = await harness.join_call(call, "listen", "boss")
        await supervisor.send(generate_tone(VOICE_HZ["boss"], 0.3))
        await harness.perform_action(call, "whisper", "boss")
        await supervisor.send(generate_tone(VOICE_HZ["boss"], 0.3))
        await wait_until(lambda: measure_tone_seconds(VOICE_HZ["boss"], dana.audio))
        await speak_until_received(call, dana, "dana")  # flushes any audio that was queued for the caller
        assert measure_tone_seconds(VOICE_HZ["boss"], call.client.received_audio, call.client.rate) == 0
