"""Calls that LiveKit dispatches to a worker."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

import pytest

from hookflash.session.media.user_input import UserInput
from hookflash.store.history import get_call
from tests.fleet.project import BILLING_HZ, FRONT_DESK_HZ, HUMAN_AGENT_NUMBER
from tests.support.polling import wait_until
from tests.support.remote_participant import dispatch_agent
from tests.support.tone_analysis import generate_tone, measure_tone_seconds

pytestmark = pytest.mark.realtime


async def wait_for_single_session(host):
    (call,) = await wait_until(lambda: list(host.calls.values()))
    return call.session


async def wait_for_end_reason(host, session):
    await wait_until(lambda: not host.calls)
    await host.store.flush()
    return (await host.store.read(lambda connection: get_call(connection, session.id)))["endReason"]


def is_room_task(task):
    return task.get_coro().__qualname__.startswith(("Room", "AudioStream", "Playout", "Screen", "listen"))


async def test_keys_route_a_phone_and_its_hang_up_ends_the_job(host, callers, fake_livekit):
    phone = await callers.place_call(phone=True)
    session = await wait_for_single_session(host)
    assert session.caller.number == "+14155550123"
    await wait_until(lambda: measure_tone_seconds(FRONT_DESK_HZ, phone.received_audio))
    await phone.send_dtmf("1")
    await wait_until(lambda: measure_tone_seconds(BILLING_HZ, phone.received_audio))
    await phone.hang_up()
    assert await wait_for_end_reason(host, session) == "hangup"
    assert await fake_livekit.wait_for_job_status(phone.room.name) == "JS_SUCCESS"
    assert not await callers.room_exists(phone.room.name)


async def test_the_dialled_number_or_the_metadata_picks_the_agent(host, callers):
    phone, app = await asyncio.gather(
        callers.place_call(phone=True, attributes={"sip.trunkPhoneNumber": "+14155550102"}),
        callers.place_call({"agent": "billing", "payload": {"invoice_id": "4071"}}),
    )
    assert await wait_until(app.get_final_transcripts) == ["Billing, invoice 4071."]
    await wait_until(lambda: measure_tone_seconds(BILLING_HZ, phone.received_audio))
    assert measure_tone_seconds(FRONT_DESK_HZ, phone.received_audio) == 0


async def test_failed_calls_are_hung_up_without_affecting_others(host, callers, caplog):
    invalid_dispatches = {
        "nobody": {"agent": "nobody"},
        "wrong in state": {"state": {"verified": True}},
        "may not be dialled": {"to": "+19005550100"},
        "invoice_id": {"agent": "billing", "payload": {"invoice_id": []}},
    }
    unaffected_caller = await callers.place_call()
    for cause, metadata in invalid_dispatches.items():
        failing_caller = await callers.place_call(metadata)
        await wait_until(lambda failing_caller=failing_caller: failing_caller.disconnected)
        assert cause in caplog.text
    await wait_until(unaffected_caller.get_final_transcripts)
    await unaffected_caller.send_text("hello")
    await wait_until(lambda: "The front desk heard you." in unaffected_caller.get_final_transcripts())


async def test_job_status_is_reported_to_livekit(host, livekit, callers, fake_livekit, monkeypatch):
    assert (
        await fake_livekit.wait_for_job_status(await dispatch_agent(livekit, agent="nobody")) == "JS_FAILED"
    )

    failing_caller = await callers.place_call()
    await wait_until(failing_caller.get_final_transcripts)
    with monkeypatch.context() as patch:
        patch.setattr(UserInput, "on_text", lambda *_: 1 / 0)
        await failing_caller.send_text("hello")
        assert await fake_livekit.wait_for_job_status(failing_caller.room.name) == "JS_FAILED"

    finished = await callers.place_call({"agent": "billing"})
    await wait_until(finished.get_final_transcripts)
    await finished.send_dtmf("#")
    assert await fake_livekit.wait_for_job_status(finished.room.name) == "JS_SUCCESS"


async def test_the_proxy_url_is_not_left_in_the_environment(host, livekit):
    assert os.environ["LIVEKIT_URL"] == livekit.settings.url


async def test_a_full_worker_declines_and_counts_reserved_calls(host, livekit, callers, fake_livekit):
    host.max_calls = 1
    reserved_room = await dispatch_agent(livekit)
    declined = await dispatch_agent(livekit)
    assert await fake_livekit.wait_for_job_status(declined) == "DECLINED"
    host.is_draining = True
    assert await wait_until((await callers.join_room(reserved_room)).get_final_transcripts) == ["Front desk."]


@pytest.mark.cpu_heavy
async def test_an_idle_worker_greets_a_burst_of_20(host, livekit, fake_livekit):
    await fake_livekit.place_calls(livekit, 20)
    assert len(host.calls) == 20


async def test_deleting_the_room_ends_the_call_and_leaks_no_task(host, livekit, callers):
    app = await callers.place_call()
    session = await wait_for_single_session(host)
    await livekit.delete_room(app.room.name)
    assert await wait_for_end_reason(host, session) == "hangup"
    await app.hang_up()
    await wait_until(lambda: not [task for task in asyncio.all_tasks() if is_room_task(task)])


def get_audio_source_threads():
    """Return the IDs of the SDK's pacing threads, of which each audio source has one."""
    names = {}
    for thread in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            names[thread.name] = (thread / "comm").read_text()
    return {number for number, name in names.items() if name.startswith("AudioSource")}


async def test_deleted_rooms_leak_no_threads(host, livekit, fake_livekit):
    before = get_audio_source_threads()
    for _ in range(3):
        (room,) = await fake_livekit.place_calls(livekit, 1)
        assert len(get_audio_source_threads() - before) == 1
        await livekit.delete_room(room)
        await wait_until(lambda: not host.calls)


async def test_a_call_ends_at_its_time_limit(host, callers):
    app = await callers.place_call({"max_seconds": 0.2})
    await wait_until(lambda: app.disconnected)
    assert app.attributes[-1] == {"hookflash.end_reason": "time_limit"}


async def test_a_dispatch_places_a_call(host, livekit, fake_livekit):
    await dispatch_agent(livekit, to="customer", agent="billing")
    phone = await fake_livekit.pick_up("+14155550155")
    await wait_until(lambda: measure_tone_seconds(BILLING_HZ, phone.received_audio))
    assert (await wait_for_single_session(host)).caller.number == "+14155550155"


async def test_a_cold_transfer(host, callers, fake_livekit):
    phone = await callers.place_call(phone=True)
    session = await wait_for_single_session(host)
    await phone.send_dtmf("7")
    assert await wait_for_end_reason(host, session) == "transferred"
    assert (await fake_livekit.get_state())["sipRequests"][-1]["transferTo"] == "tel:+14155550111"


async def test_a_warm_transfer_briefs_privately_and_then_bridges_audio(host, callers, fake_livekit):
    caller = await callers.place_call(phone=True)
    await wait_for_single_session(host)
    await caller.send_dtmf("9")
    human = await fake_livekit.pick_up(HUMAN_AGENT_NUMBER)
    assert human.room.name != caller.room.name

    await human.send_audio(generate_tone(2500, 29))
    await caller.send_audio(generate_tone(2000, 29))
    await wait_until(lambda: measure_tone_seconds(FRONT_DESK_HZ, human.received_audio) > 0.5)
    assert (
        measure_tone_seconds(2500, caller.received_audio)
        == measure_tone_seconds(2000, human.received_audio)
        == 0
    )

    await human.send_dtmf("5")  # starts the briefing
    await human.send_dtmf("1")
    await wait_until(
        lambda: (
            measure_tone_seconds(2000, human.received_audio)
            and measure_tone_seconds(2500, caller.received_audio)
        )
    )

    await caller.hang_up()
    await wait_until(lambda: human.disconnected and not host.calls)
