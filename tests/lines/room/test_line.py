"""The room line without a session, on the real SDK over real WebRTC."""

import asyncio
import secrets
from contextlib import suppress

import pytest

import hookflash.lines.room.line as room_module
from hookflash.graph.errors import AuthorError
from hookflash.lines.room.dialer import RoomDialer
from hookflash.lines.room.line import RoomError, RoomLine
from tests.support.line_handlers import RecordingLineHandler
from tests.support.polling import wait_until
from tests.support.remote_participant import create_room_token
from tests.support.tone_analysis import generate_tone, measure_tone_seconds

pytestmark = pytest.mark.realtime


@pytest.fixture
async def line(livekit):
    line = RoomLine(livekit, f"test-{secrets.token_hex(6)}")
    yield line
    await line.hang_up("closed")


@pytest.fixture
def connect(livekit, callers, line):
    async def connect(**options):
        token = create_room_token(livekit, line.name, kind="agent", identity="agent")
        _, participant = await asyncio.gather(
            line.join(livekit.settings.url, token), callers.join_room(line.name, **options)
        )
        await line.wait_for_participant()
        return RecordingLineHandler(line), participant

    return connect


async def test_a_sip_participant_has_two_way_audio_dtmf_and_caller_id(connect, line, callers):
    handler, phone = await connect(phone=True, attributes={"sip.h.x-ticket": "T-9"})
    assert (line.caller.number, line.caller.dialled) == ("+14155550123", "+14155550100")
    assert line.caller.headers["x-ticket"] == "T-9"

    line.play(generate_tone(400, 1))
    await phone.send_audio(generate_tone(800, 1))
    await phone.send_dtmf("40#")
    await line.send_keys("1*")
    await wait_until(
        lambda: (
            measure_tone_seconds(400, phone.received_audio) > 0.3
            and measure_tone_seconds(800, handler.received_audio) > 0.3
        )
    )
    await wait_until(lambda: (handler.keys, phone.keys) == ("40#", "1*"))
    assert measure_tone_seconds(800, phone.received_audio) == 0

    await phone.hang_up()
    assert await wait_until(lambda: handler.end_reason) == "hangup"
    await line.wait_closed()
    assert not await callers.room_exists(line.name)


@pytest.mark.latency_sensitive
async def test_clear_drops_what_is_queued_and_a_hang_up_lets_the_rest_play(connect, line):
    _, participant = await connect()
    line.play(generate_tone(400, 1))
    await wait_until(lambda: participant.loud_packet_times)
    line.play(generate_tone(600, 1))
    await asyncio.sleep(0)
    line.clear()
    line.play(generate_tone(1000, 0.4))
    await asyncio.sleep(0.05)
    await line.hang_up("crm_down")
    await wait_until(lambda: participant.disconnected)
    assert measure_tone_seconds(600, participant.received_audio) == 0
    assert measure_tone_seconds(1000, participant.received_audio) > 0
    assert participant.attributes[-1] == {"hookflash.end_reason": "ended"}


async def test_notices_use_livekits_own_topics_and_attributes(connect, line):
    handler, app = await connect(attributes={"sip.phoneNumber": "+14155550199"})
    assert line.caller.number is None, "only a SIP participant is believed"
    await app.send_text("x" * 2001)
    await app.send_text(" my invoice ")
    assert await wait_until(lambda: handler.texts) == ["my invoice"]

    line.show({"event": "user", "text": "my invoice"})
    line.show({"event": "user", "text": "spoken"})
    line.show({"event": "status", "status": "held"})
    line.show({"event": "agent", "agent": "billing"})
    for text in ("One", "One moment"):
        line.show({"event": "caption", "role": "agent", "text": text, "agent": "billing"})
    line.show({"event": "say", "text": "One moment.", "agent": "billing", "interrupted": False})
    await wait_until(lambda: len(app.streams) == 4 and len(app.attributes) == 2)

    streams = {text: (topic, sender, attributes) for topic, sender, attributes, text in app.streams}
    assert streams["my invoice"][0] == "hookflash.typed"
    assert streams["spoken"][:2] == ("lk.transcription", "caller")
    caption, final = streams["One moment"][2], streams["One moment."][2]
    assert caption["lk.segment_id"] == final["lk.segment_id"] != streams["spoken"][2]["lk.segment_id"]
    assert (caption["lk.transcription_final"], final["lk.transcription_final"]) == ("false", "true")
    assert app.attributes == [
        {"lk.agent.state": "listening", "hookflash.status": "held"},
        {"hookflash.agent": "billing"},
    ]
    assert await line.transfer("+14155550111") == "unsupported"


async def test_a_flood_of_messages_ends_the_call(connect):
    handler, app = await connect()
    async with asyncio.timeout(30):
        while handler.end_reason is None:
            await app.send_dtmf("1")
    assert handler.end_reason == "too_many_messages"


async def test_waiting_for_a_participant_times_out(livekit, line, monkeypatch):
    monkeypatch.setattr(room_module, "PARTICIPANT_TIMEOUT_SECONDS", 0.1)
    await line.join(livekit.settings.url, livekit.create_token(line.name, "hookflash"))
    with pytest.raises(RoomError, match="nobody came"):
        await line.wait_for_participant()


async def test_a_refused_token_is_an_error_that_does_not_quote_it(livekit, line):
    token = livekit.create_token(line.name, "hookflash")[:-4]
    with pytest.raises(RoomError, match="could not join") as failure:
        await line.join(livekit.settings.url, token)
    assert token not in str(failure.value)


async def test_a_transfer_that_fails_without_raising_leaves_the_call_up(connect, line, fake_livekit):
    handler, phone = await connect(phone=True)
    assert await line.transfer("+14155550603") == "refused"
    assert handler.end_reason is None
    assert await line.transfer("+1 415 555 0111") == "transferred"
    assert handler.end_reason == "transferred"
    assert (await fake_livekit.get_state())["sipRequests"][-1]["transferTo"] == "tel:+14155550111"
    await wait_until(lambda: phone.disconnected)


async def test_dial_outcomes_and_trunk_settings(livekit, fake_livekit, callers):
    dialer = RoomDialer(livekit)
    busy, unanswered = await asyncio.gather(
        dialer.dial("+14155550486", timeout=30), dialer.dial("+14155550112", timeout=1)
    )
    assert (busy.outcome, unanswered.outcome) == ("busy", "no_answer")

    result, phone = await asyncio.gather(
        dialer.dial("sip:dana@pbx.test:5070;transport=tcp", timeout=60), fake_livekit.pick_up("dana")
    )
    request = (await fake_livekit.get_state())["sipRequests"][-1]
    assert request["trunk"] == {"hostname": "pbx.test:5070", "transport": "SIP_TRANSPORT_TCP"}
    assert "sipTrunkId" not in request
    assert (result.outcome, result.line.caller.number) == ("answered", "dana")
    await result.line.hang_up("closed")
    await wait_until(lambda: phone.disconnected)


async def test_cancelling_a_dial_stops_the_ringing(livekit, fake_livekit):
    dial_task = asyncio.create_task(RoomDialer(livekit).dial("+14155550113", timeout=120))
    await wait_until(lambda: fake_livekit.get_ringing_phones("+14155550113"))
    dial_task.cancel()
    with suppress(asyncio.CancelledError):
        await dial_task

    async def has_stopped_ringing():
        return not await fake_livekit.get_ringing_phones("+14155550113")

    await wait_until(has_stopped_ringing)


async def test_a_number_needs_a_trunk(livekit):
    livekit.settings.trunk_id = None
    with pytest.raises(AuthorError, match="HOOKFLASH_LIVEKIT_TRUNK_ID"):
        await RoomDialer(livekit).dial("+14155550111", timeout=1)
