"""Guarantees 26 to 32: escalation to a human agent, with audio through real sessions."""

import asyncio

import pytest

from hookflash import DeskPhrases, Queue, RunContext, function_tool, request_transfer
from hookflash.audio.hold_music import get_hold_music
from hookflash.testing import ScriptedLLM, sound, tool_call, virtual_time
from hookflash.testing.scripted_audio import SECONDS_PER_CHARACTER
from tests.support.host_harness import AGENT_VOICE, create_call_center_app, open_host_harness
from tests.support.polling import wait_until

QUEUE_WITH_PHONES = Queue("support", phones=["101", "102"])


@function_tool
async def transfer_to_branch(run: RunContext) -> None:
    """Transfer the caller."""
    request_transfer(run, "branch", announce="Transferring.")


async def run_cold_transfer(outcome):
    app = create_call_center_app(tools=[transfer_to_branch], destinations={"branch": "103"})
    async with open_host_harness(
        app, llm=ScriptedLLM(tool_call("transfer_to_branch"), otherwise="Go on.")
    ) as harness:
        call = await harness.place_call()
        call.line.transfer_outcome = outcome
        await call.line.say("the branch please")
        await wait_until(lambda: call.get_events("transfer"))
        assert "couldn't transfer" in await call.wait_for_agent_speech()
        await asyncio.sleep(60)
        return call


@virtual_time
async def test_guarantee_26_a_hang_up_stops_the_ringing():
    async with open_host_harness(create_call_center_app(QUEUE_WITH_PHONES)) as harness:
        dialer = harness.install_dialer({"101": "rings", "102": "picks_up"})
        call = await (await harness.place_call()).escalate()
        await wait_until(lambda: dialer.ringing)
        await call.hang_up()
        assert not dialer.ringing
        await asyncio.sleep(60)
        assert dialer.dialed_addresses == ["101"]
        assert call.escalation_statuses[-1] == "abandoned"


@virtual_time
async def test_guarantee_26_a_hang_up_during_the_briefing_plays_one_short_notice_to_the_human_agent():
    async with open_host_harness(create_call_center_app(QUEUE_WITH_PHONES)) as harness:
        dialer = harness.install_dialer({"101": "picks_up", "102": "picks_up"})
        call = await (await harness.place_call()).escalate()
        human = await dialer.wait_for_answer("101")
        human.press("5")
        await wait_until(lambda: human.measure_speech_seconds() > 3)
        audio_offset = len(human.audio)
        await call.hang_up()
        notice = len(DeskPhrases().call_gone) * SECONDS_PER_CHARACTER
        assert human.measure_speech_seconds(since=audio_offset) == pytest.approx(notice, abs=0.2)
        assert human.end_reason == "call_gone"
        assert not human.sounding, "hung up on in the middle of the notice"
        assert dialer.dialed_addresses == ["101"]


DIAL_FAILURES = [
    ("busy", None, "busy"),
    ("no_answer", None, "no_answer"),
    ("refused", None, "refused"),
    ("raises", None, "failed"),
    ("picks_up", "voicemail", "not_accepted"),
    ("picks_up", "declines", "declined"),
    ("picks_up", "hangs_up", "hung_up"),
]


@pytest.mark.parametrize(("dial_outcomes", "behavior", "outcome"), DIAL_FAILURES)
@virtual_time
async def test_guarantee_27_a_failed_dial_tries_the_next_phone(dial_outcomes, behavior, outcome):
    async with open_host_harness(create_call_center_app(QUEUE_WITH_PHONES)) as harness:
        dialer = harness.install_dialer({"101": dial_outcomes, "102": "picks_up"})
        call = await (await harness.place_call()).escalate()
        if behavior:
            first = await dialer.wait_for_answer("101")
            await first.say("leave a message")
            if behavior == "declines":
                first.press("2")
            elif behavior == "hangs_up":
                first.ended("hangup")
        second = await dialer.wait_for_answer("102")
        assert call.get_escalation_details("ring_failed") == [{"destination": "101", "outcome": outcome}]
        assert not behavior or first.end_reason
        second.press("1")
        await call.wait_for_status("connected")
        await asyncio.gather(second.say("good morning"), call.line.say("at last"))
        assert (call.line.words, second.words) == ("good morning", "at last")
        assert call.line.measure_longest_silence() < 1


@virtual_time
async def test_guarantee_27_when_every_phone_fails_the_caller_returns_to_a_responsive_agent():
    async with open_host_harness(
        create_call_center_app(QUEUE_WITH_PHONES), llm=ScriptedLLM(otherwise="Go on.")
    ) as harness:
        harness.install_dialer({"101": "busy", "102": "no_answer"})
        call = await (await harness.place_call()).escalate()
        await call.wait_for_prompt("call you back")
        await call.line.say("no thanks")
        assert "nobody is available" in await call.wait_for_agent_speech()
        await call.session.wait_idle()
        await call.line.say("then my invoice")
        assert await call.wait_for_agent_speech() == "Go on."


@virtual_time
async def test_guarantee_27_a_refused_refer_leaves_the_caller_with_a_responsive_agent():
    call = await run_cold_transfer("refused")
    assert [event.outcome for event in call.get_events("transfer")] == ["refused"]


@virtual_time
async def test_guarantee_28_a_dial_with_no_result_is_unknown_and_never_repeated():
    async with open_host_harness(create_call_center_app(Queue("support", phones=["101", "101"]))) as harness:
        dialer = harness.install_dialer({"101": "rings"})
        call = await harness.place_queued_call()
        await call.wait_for_status("ring_failed")
        assert call.get_escalation_details("ring_failed") == [{"destination": "101", "outcome": "unknown"}]
        (await harness.join_call(call, "accept", "dana")).ended("connection_lost")
        await call.wait_for_status("requeued")
        await asyncio.sleep(40)
        assert dialer.dialed_addresses == ["101"]


@virtual_time
async def test_guarantee_28_a_refer_with_no_result_is_unknown_and_never_repeated():
    call = await run_cold_transfer("unknown")
    assert [event.outcome for event in call.get_events("transfer")] == ["unknown"]
    assert call.line.transfers == ["103"]


@virtual_time
async def test_guarantee_29_hold_has_music_with_no_briefing_and_no_model_input():
    llm = ScriptedLLM("They were charged twice.", otherwise="Welcome back.")
    async with open_host_harness(create_call_center_app(QUEUE_WITH_PHONES), llm=llm) as harness:
        dialer = harness.install_dialer({"101": "picks_up"})
        call = await (await harness.place_call()).escalate()
        await call.wait_for_prompt("number 1 in line")
        await wait_until(lambda: call.line.sounds[-1].voice != AGENT_VOICE)
        human, hold_start_offset = await dialer.wait_for_answer("101"), len(call.line.audio)
        human.press("5")
        briefing_seconds = human.measure_speech_seconds()
        await call.line.say("my secret grumble")
        await asyncio.sleep(3)

        assert human.measure_speech_seconds() > briefing_seconds + 3
        assert any("charged twice" in text for text in harness.tts.texts)
        held = bytes(call.line.audio[hold_start_offset:])
        assert len(held) > 3 * 32_000 and held in get_hold_music() * 3
        assert human.words == ""

        human.press("1")
        await call.wait_for_status("connected")
        human.ended("hangup")
        await call.wait_for_agent_speech()
        assert "grumble" not in " ".join([*harness.stt.heard, *(prompt.everything for prompt in llm.prompts)])


@virtual_time
async def test_guarantee_30_exactly_one_concurrent_accept_on_two_nodes_succeeds(database_url):
    async with (
        open_host_harness(url=database_url) as local_node,
        open_host_harness(url=database_url) as remote_node,
    ):
        call = await local_node.place_queued_call()
        candidates = [(local_node, "ana"), (local_node, "bo"), (remote_node, "cy"), (remote_node, "di")]
        accept_requests = [harness.perform_action(call, "accept", name) for harness, name in candidates]
        results = await asyncio.gather(*accept_requests, return_exceptions=True)
        (accepted,) = [result for result in results if getattr(result, "status", None) != 409]
        winner = accepted["call"]["human"]
        assert [
            name for _, name in candidates if local_node.host.websocket_legs.is_leg_expected(call.id, name)
        ] == [winner]
        await (await local_node.connect_leg(call, winner)).say("just me")
        assert call.line.words == "just me"


@virtual_time
async def test_guarantee_30_the_store_admits_one_claimant(database_url):
    async with (
        open_host_harness(url=database_url) as local_node,
        open_host_harness(url=database_url) as remote_node,
    ):
        queues = [harness.host.action_router.queue_service for harness in (local_node, remote_node)] * 4
        claims = await asyncio.gather(
            *(each.claim_ticket("ticket", f"user{n}") for n, each in enumerate(queues))
        )
        assert claims.count(True) == 1


@virtual_time
async def test_guarantee_30_a_phone_leg_is_notified_when_the_console_accepts_first():
    async with open_host_harness(create_call_center_app(QUEUE_WITH_PHONES)) as harness:
        dialer = harness.install_dialer({"101": "picks_up"})
        call = await harness.place_queued_call()
        human = await dialer.wait_for_answer("101")
        await harness.join_call(call, "accept", "dana")
        human.press("1")
        await wait_until(lambda: human.end_reason == "call_gone")
        assert [detail["human"] for detail in call.get_escalation_details("connected")] == ["dana"]


@virtual_time
async def test_guarantee_31_a_drop_in_the_console_requeues_the_caller_at_the_same_position():
    async with open_host_harness() as harness:
        call, _later = await harness.place_queued_call(), await harness.place_queued_call()
        (await harness.join_call(call, "accept", "dana")).ended("connection_lost")
        await wait_until(lambda: any("cut off" in text for text in call.get_utterances("(desk)")))
        await call.wait_for_prompt("number 1 in line")
        await (await harness.join_call(call, "accept", "eli")).say("sorry about that")
        assert call.line.words == "sorry about that"
        assert call.line.measure_longest_silence() < 1


@virtual_time
async def test_guarantee_31_an_accept_without_a_connection_requeues_the_call():
    async with open_host_harness() as harness:
        call = await harness.place_queued_call()
        await harness.perform_action(call, "accept", "dana")
        await call.wait_for_status("requeued")
        assert not harness.host.websocket_legs.is_leg_expected(call.id, "dana")
        await harness.join_call(call, "accept", "eli")
        assert call.line.measure_longest_silence() < 1


@virtual_time
async def test_guarantee_31_a_drop_on_the_phone_returns_the_caller_to_an_agent():
    async with open_host_harness(create_call_center_app(QUEUE_WITH_PHONES)) as harness:
        dialer = harness.install_dialer({"101": "picks_up"})
        call = await (await harness.place_call()).escalate()
        human = await dialer.wait_for_answer("101")
        await human.say("hello")
        human.press("1")
        await call.wait_for_status("connected")
        human.ended("timeout")
        assert await call.wait_for_agent_speech()
        assert call.line.end_reason is None


@virtual_time
async def test_guarantee_31_a_drop_after_a_takeover_returns_the_caller_to_the_agent():
    async with open_host_harness() as harness:
        call = await harness.place_call()
        (await harness.join_call(call, "take_over", "boss")).ended("connection_lost")
        assert await call.wait_for_agent_speech()


@virtual_time
async def test_guarantee_32_no_sample_of_a_listener_reaches_the_caller():
    async with open_host_harness(llm=ScriptedLLM("Let me see.")) as harness:
        call = await harness.place_call()
        supervisor = await harness.join_call(call, "listen", "boss")
        await call.line.say("my invoice")
        await asyncio.gather(
            supervisor.say("talking over the whole of the agent's reply"), call.wait_for_agent_speech()
        )
        assert set(call.line.samples) == {call.line.samples[0]}, "more than the agent's voice"
        assert supervisor.words == "my invoice" and supervisor.measure_speech_seconds() > 0.5
        assert harness.stt.heard == ["my invoice"]


@virtual_time
async def test_guarantee_32_no_sample_of_a_whisper_reaches_the_caller():
    async with open_host_harness() as harness:
        call = await harness.place_queued_call()
        dana = await harness.join_call(call, "accept", "dana")
        supervisor = await harness.join_call(call, "whisper", "boss")
        call.line.audio.clear()
        await supervisor.say("offer a refund")
        await asyncio.sleep(1)
        await asyncio.gather(supervisor.say("gently now"), dana.say("one moment"))
        await asyncio.sleep(1)
        assert bytes(call.line.audio).strip(b"\0") == sound.spoken("one moment").strip(b"\0")
        assert dana.words == "offer a refund gently now"
        assert "refund" not in str([call.line.notices, call.events])

        await harness.perform_action(call, "barge", "boss")
        await supervisor.say("now you hear me")
        await asyncio.sleep(1)
        assert call.line.words == "one moment now you hear me"
