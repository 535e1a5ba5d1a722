import asyncio
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web

from hookflash.lines import read_throttle
from hookflash.lines.websocket import MAX_MESSAGE_BYTES, WebSocketLine
from hookflash.web.http_listener import HttpListener
from tests.support.line_handlers import RecordingLineHandler
from tests.support.polling import wait_until
from tests.support.tone_analysis import generate_tone, measure_pitch

pytestmark = pytest.mark.realtime


@pytest.fixture
async def connect():
    lines, finished = asyncio.Queue(), []

    async def handle_request(request):
        async with WebSocketLine.accept(request) as line:
            lines.put_nowait(line)
            await line.wait_closed()
        finished.append(line)
        return line.socket

    async def connect(query="", attach=True, **options):
        socket = await client.ws_connect(f"/{query}", **options)
        line, handler = await lines.get(), RecordingLineHandler()
        if attach:
            line.attach(handler)
        return SimpleNamespace(socket=socket, line=line, handler=handler, finished=finished)

    app = web.Application()
    app.router.add_get("/", handle_request)
    async with HttpListener("127.0.0.1", 0) as listener, aiohttp.ClientSession(listener.url) as client:
        await listener.serve(app)
        yield connect


async def close_and_read_messages(connection):
    await connection.line.hang_up("closed")
    return [message.data async for message in connection.socket]


async def test_odd_length_audio_messages_are_reassembled(connect):
    connection, audio = await connect(), generate_tone(1000)
    for start in range(0, len(audio), 333):
        await connection.socket.send_bytes(audio[start : start + 333])
        await connection.socket.send_bytes(b"")
    await wait_until(lambda: connection.handler.received_audio == audio)


async def test_what_is_sent_before_the_call_is_ready_is_kept(connect):
    connection = await connect(attach=False)
    await connection.socket.send_json({"event": "text", "text": "early"})
    await asyncio.sleep(0.05)
    connection.line.attach(connection.handler)
    await wait_until(lambda: connection.handler.texts == ["early"])


@pytest.mark.parametrize("rate", [8000, 44_100, 48_000])
async def test_other_rates_keep_pitch_and_length_both_ways(connect, rate):
    connection, inbound, outbound = (
        await connect(f"?rate={rate}"),
        generate_tone(1000, rate=rate),
        generate_tone(1000),
    )
    for start in range(0, len(inbound), 999):
        await connection.socket.send_bytes(inbound[start : start + 999])
    for start in range(0, len(outbound), 640):
        connection.line.play(outbound[start : start + 640])
    await wait_until(lambda: len(connection.handler.received_audio) > 0.995 * len(outbound))
    received_audio = b"".join(await close_and_read_messages(connection))
    assert len(received_audio) == pytest.approx(len(inbound), rel=0.005)
    assert measure_pitch(received_audio, rate) == pytest.approx(1000, abs=2)
    assert measure_pitch(connection.handler.received_audio, 16_000) == pytest.approx(1000, abs=2)


@pytest.mark.parametrize("rate", ["0", "-16000", "fast", "1e9", "96000", ""])
async def test_a_bad_rate_is_refused(connect, rate):
    with pytest.raises(aiohttp.WSServerHandshakeError) as refusal:
        await connect(f"?rate={rate}")
    assert refusal.value.status == 400


async def test_text_keys_and_hang_up(connect):
    connection = await connect(compress=15)
    assert not connection.socket.compress
    await connection.socket.send_json({"event": "text", "text": " héllo "})
    await connection.socket.send_json({"event": "keys", "keys": "1#"})
    await connection.socket.send_json({"event": "hangup"})
    assert (await connection.socket.receive()).type is aiohttp.WSMsgType.CLOSE
    assert (connection.handler.texts, connection.handler.key_events, connection.handler.hangup_reasons) == (
        ["héllo"],
        ["1", "#"],
        ["hangup"],
    )


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("{", "Invalid JSON"),
        ("[" * 100_000, "Invalid JSON"),
        ("7", "object"),
        ('{"event": "swap"}', "event must be"),
        ('{"event": "text", "text": 7}', "text:"),
        ('{"event": "text", "text": "' + "a" * 2001 + '"}', "2000"),
        ('{"event": "keys", "keys": "1\\n"}', "keys:"),
    ],
    ids=range(7),
)
async def test_a_bad_message_is_explained_and_the_line_stays_up(connect, message, cause):
    connection = await connect()
    await connection.socket.send_str(message)
    answer = await connection.socket.receive_json()
    assert answer["event"] == "rejected" and cause in answer["message"]
    await connection.socket.send_json({"event": "text", "text": "still here"})
    await wait_until(lambda: connection.handler.texts == ["still here"])


async def test_clear_drops_queued_audio_but_no_notice(connect):
    connection = await connect()
    connection.line.play(b"old!")
    connection.line.show({"event": "user", "text": "stop"})
    connection.line.clear()
    connection.line.play(b"new!")
    assert await close_and_read_messages(connection) == [
        '{"event": "user", "text": "stop"}',
        '{"event": "clear"}',
        b"new!",
    ]


async def test_the_client_is_shown_nothing_internal(connect):
    connection = await connect()
    connection.line.show({"event": "tool", "arguments": {"card": "4111"}})
    connection.line.show({"event": "agent", "agent": "billing", "instructions": "secret"})
    await connection.line.hang_up("crashed: secret")
    assert await connection.socket.receive_json() == {"event": "agent", "agent": "billing"}
    assert (await connection.socket.receive()).extra == "ended"


@pytest.mark.parametrize(
    ("message", "count", "reason"),
    [(bytes(64_000), 20, "audio_too_fast"), ('{"event": "keys", "keys": "1"}', 100, "too_many_messages")],
    ids=["audio", "json"],
)
async def test_a_flood_ends_the_line(connect, message, count, reason):
    connection = await connect()
    send = connection.socket.send_str if isinstance(message, str) else connection.socket.send_bytes
    for _ in range(count):
        await send(message)
    await wait_until(lambda: connection.handler.hangup_reasons == [reason])


async def test_an_oversized_message_ends_the_line(connect):
    connection = await connect()
    await connection.socket.send_bytes(bytes(MAX_MESSAGE_BYTES))
    await wait_until(lambda: connection.handler.received_audio)
    await connection.socket.send_bytes(bytes(MAX_MESSAGE_BYTES + 2))
    assert (await connection.socket.receive()).data == 1009
    await wait_until(lambda: connection.handler.hangup_reasons)
    assert len(connection.handler.received_audio) == MAX_MESSAGE_BYTES


async def test_a_client_that_reads_nothing_is_dropped(connect, monkeypatch):
    monkeypatch.setattr("hookflash.lines.websocket.CLOSE_TIMEOUT_SECONDS", 0.1)
    connection = await connect()
    for _ in range(2000):
        connection.line.play(bytes(32_000))
        await asyncio.sleep(0)
    assert connection.handler.hangup_reasons == ["connection_lost"]
    await wait_until(lambda: connection.finished)


async def test_an_idle_client_is_still_read_in_order(connect):
    connection, audio = await connect(), generate_tone(1000)
    for start in range(0, len(audio), 3200):
        connection.line.note_idle(True)
        await connection.socket.send_bytes(audio[start : start + 3200])
        await asyncio.sleep(0.02)
    connection.line.note_idle(True)
    await connection.socket.send_json({"event": "text", "text": "hello"})
    await connection.socket.close()
    await wait_until(lambda: connection.finished)
    assert (
        connection.handler.received_audio,
        connection.handler.texts,
        connection.handler.hangup_reasons,
    ) == (audio, ["hello"], ["hangup"])


async def test_an_idle_clients_batch_arrives_whole_before_the_key_that_follows_it(connect):
    connection, audio, audio_at_key = await connect(), generate_tone(1000)[:2560], []
    connection.handler.on_key = lambda _: audio_at_key.append(bytes(connection.handler.received_audio))
    connection.line.note_idle(True)
    for start in range(0, len(audio), 641):
        await connection.socket.send_bytes(audio[start : start + 641])
    await connection.socket.send_json({"event": "keys", "keys": "1"})
    await connection.socket.send_bytes(b"ab")
    await wait_until(lambda: connection.handler.received_audio == audio + b"ab")
    assert audio_at_key == [audio]


async def test_reading_resumes_immediately_when_idle_ends(connect, monkeypatch):
    monkeypatch.setattr(read_throttle, "get_next_tick", lambda _, after: after + 3600)
    connection = await connect()
    connection.line.note_idle(True)
    await connection.socket.send_bytes(b"ab")
    await asyncio.sleep(0.05)
    assert connection.handler.received_audio == b""
    connection.line.note_idle(False)
    await wait_until(lambda: connection.handler.received_audio == b"ab")
