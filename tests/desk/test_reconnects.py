"""A caller who reconnects keeps their queue position, their human agent and their callback request."""

import asyncio

from hookflash.desk.conference.reconnectable_line import RECONNECT_TIMEOUT_SECONDS
from hookflash.session.handoff import checkpoint
from hookflash.testing import virtual_time
from tests.support.host_harness import RecordingLine, open_host_harness
from tests.support.polling import wait_until

THREAD = {"thread_id": "t", "has_audio": False}


async def drop_connection(call):
    call.line.ended("connection_lost")
    await call.answer_task


@virtual_time
async def test_guarantee_35_reconnected_caller_keeps_their_queue_position_on_another_worker():
    async with open_host_harness() as harness, open_host_harness() as other_harness:
        first = await harness.place_queued_call(**THREAD)
        second = await harness.place_queued_call(has_audio=False)
        await drop_connection(first)
        await harness.store.flush()
        resumed = await other_harness.place_call(**THREAD)
        await resumed.wait_for_prompt("1")
        await other_harness.store.flush()
        queue_service = harness.host.action_router.queue_service
        await queue_service.refresh_snapshot()
        assert [call.id for call in queue_service.snapshot.waiting] == [resumed.id, second.id]
        assert queue_service.snapshot.waiting[0].reason == "Wants a person"

        await other_harness.perform_action(resumed, "hand_back", "boss")
        await resumed.wait_for_agent_speech()
        await drop_connection(resumed)
        after_hand_back = await other_harness.place_call(**THREAD)
        await after_hand_back.session.wait_idle()
        assert other_harness.host.action_router.calls[after_hand_back.id].state == "agent"


@virtual_time
async def test_guarantee_35_reconnected_caller_keeps_their_human_agent():
    async with open_host_harness() as harness:
        call = await harness.place_queued_call(**THREAD)
        leg = await harness.join_call(call, "accept", "dana")
        await drop_connection(call)
        await harness.perform_action(call, "say", "dana", text="Are you there?")
        line = RecordingLine(has_audio=False)
        answer_task = asyncio.create_task(harness.host.answer(line, thread_id="t"))
        await asyncio.sleep(RECONNECT_TIMEOUT_SECONDS + 1)
        line.type("I am back")
        assert [notice["text"] for notice in line.notices if notice["event"] == "say"] == ["Are you there?"]
        assert call.get_events("user")[-1].text == "I am back" and leg.end_reason is None

        await harness.perform_action(call, "end", "dana")
        await answer_task
        await wait_until(lambda: not harness.host.calls)
        assert line.end_reason == "ended_by_human"


@virtual_time
async def test_caller_who_reconnects_after_the_timeout_is_queued_again():
    async with open_host_harness() as harness:
        call = await harness.place_queued_call(**THREAD)
        leg = await harness.join_call(call, "accept", "dana")
        await drop_connection(call)
        await asyncio.sleep(RECONNECT_TIMEOUT_SECONDS + 1)
        assert leg.end_reason == "call_ended" and not harness.host.calls
        await harness.set_on_duty("dana")
        resumed = await harness.place_call(**THREAD)
        await wait_until(lambda: harness.host.action_router.calls[resumed.id].state == "waiting")
        await harness.join_call(resumed, "accept", "dana")


@virtual_time
async def test_guarantee_35_callback_request_continues_after_a_reconnect():
    async with open_host_harness() as harness:
        call = await (await harness.place_call(**THREAD)).escalate()
        await wait_until(lambda: len(call.get_utterances("(desk)")) == 2)
        call.line.type("yes")
        await call.wait_for_prompt("number")
        await drop_connection(call)
        resumed = await harness.place_call(**THREAD)
        await resumed.wait_for_prompt("number")
        resumed.line.type("415 555 0123")
        await resumed.wait_for_status("callback")
        await drop_connection(resumed)
        await (await harness.place_call(**THREAD)).session.wait_idle()
        (callback,) = await harness.get_open_callbacks()
        assert callback["number"] == "+14155550123"


@virtual_time
async def test_spoken_callback_number_is_read_back_after_a_reconnect():
    async with open_host_harness() as harness:
        call = await (await harness.place_call(thread_id="t")).escalate()
        await wait_until(lambda: len(call.get_utterances("(desk)")) == 2)
        await call.line.say("yes")
        await call.wait_for_prompt("number")
        await call.line.say("4 1 5 5 5 5 0 1 2 3")
        await call.wait_for_prompt("right?")
        await drop_connection(call)
        resumed = await harness.place_call(thread_id="t")
        await resumed.wait_for_prompt("right?")
        assert "4 1 5, 5 5 5, 0 1 2 3" in resumed.get_utterances("(desk)")[0]
        await resumed.line.say("yes")
        await resumed.wait_for_status("callback")


@virtual_time
async def test_queue_position_expires(monkeypatch):
    monkeypatch.setattr(checkpoint, "ESCALATION_EXPIRY_SECONDS", 0)
    async with open_host_harness() as harness:
        await drop_connection(await harness.place_queued_call(**THREAD))
        resumed = await harness.place_call(**THREAD)
        await resumed.session.wait_idle()
        assert harness.host.action_router.calls[resumed.id].state == "agent"
