import asyncio

import pytest
from livekit.agents import APIError

from hookflash.providers.models import ModelCache
from hookflash.providers.verbatim import has_same_numbers
from tests.providers.model_requests import NO_RETRY, synthesize_text
from tests.providers.openai_server import SPEECH_PCM
from tests.support.polling import wait_until

pytestmark = pytest.mark.realtime

SPEC = "openai/gpt-realtime-2.1-mini"


async def test_calls_reuse_a_socket_and_share_no_conversation(server, models, usage, caplog):
    for call_models in (models, ModelCache(lambda *_: None)):
        assert (
            (await synthesize_text(call_models.get_tts(SPEC), "Is it 4 0 7 1?"))
            .data.tobytes()
            .startswith(SPEECH_PCM)
        )
    update, *requests = server.realtime_events
    assert update["session"]["audio"]["output"]["voice"] == "marin"
    assert [(request["response"]["conversation"], request["response"]["input"]) for request in requests] == [
        ("none", [])
    ] * 2
    [(_, _, amounts)] = usage
    assert (amounts["input_tokens"], amounts["output_tokens"]) == (60, 8)
    assert not caplog.messages


async def test_each_voice_has_its_own_session(server, models):
    await asyncio.gather(
        synthesize_text(models.get_tts(f"{SPEC}:marin")), synthesize_text(models.get_tts(f"{SPEC}:cedar"))
    )
    sessions = [event["session"] for event in server.realtime_events if "session" in event]
    assert sorted(session["audio"]["output"]["voice"] for session in sessions) == ["cedar", "marin"]


async def test_socket_closed_by_server_is_replaced(server, models):
    await synthesize_text(models.get_tts(SPEC))
    await server.websockets[0].close()
    assert await synthesize_text(models.get_tts(SPEC))
    assert len(server.websockets) == 2


@pytest.mark.parametrize("text", ["Stall here.", "Stall on invoice 4071."])
async def test_cancelled_response_does_not_leak_into_next_request(server, models, text):
    model = models.get_tts(SPEC)
    expected_duration = (await synthesize_text(model)).duration
    async with asyncio.timeout(10):
        async with model.synthesize(text, conn_options=NO_RETRY) as speech:
            await anext(speech)
        await wait_until(lambda: model.sockets._idle_sockets)
    assert server.realtime_events[-1]["type"] == "response.cancel"
    assert (await synthesize_text(model)).duration == expected_duration
    assert len(server.websockets) == 1


async def test_rephrased_text_is_played_and_logged_without_content(server, models, caplog):
    server.transcripts.append("Sure, I'm Maria.")
    assert await synthesize_text(models.get_tts(SPEC), "I am Maria.")
    assert "rephrased" in caplog.text and "Maria" not in caplog.text


async def test_changed_number_is_never_played(server, models):
    server.transcripts.append("Pay 15 dollars?")
    async with models.get_tts(SPEC).synthesize("Pay 50 dollars?", conn_options=NO_RETRY) as speech:
        with pytest.raises(APIError, match="changed a number"):
            await anext(speech)


async def test_incomplete_response_is_a_failure(server, models):
    with pytest.raises(APIError, match="incomplete"):
        await synthesize_text(models.get_tts(SPEC), "Truncate this.")


@pytest.mark.parametrize(
    ("text", "transcript", "expected"),
    [
        ("4 0 7 1", "four zero seven one", True),
        ("4 0 0 1", "four, oh, oh, one", True),
        ("0 7 1", "oh seven one", True),
        ("4 0 7 1", "4071", True),
        ("March 3rd, 1985", "March third, nineteen eighty-five", True),
        ("in 1905", "in nineteen oh five", True),
        ("$20.05", "twenty dollars and five cents", True),
        ("$20.50", "twenty dollars and fifty cents", True),
        ("$0.50", "fifty cents", True),
        ("at 9:00", "at nine o'clock", True),
        ("1,250", "one thousand two hundred and fifty", True),
        ("Oh, it is 105", "Oh, it is a hundred and five", True),
        ("son 25 euros", "son veinticinco euros", True),
        ("50", "fifteen", False),
        ("50", "fifty thousand", False),
        ("4 0 7 1", "4 7 1", False),
        ("4 0 7 1", "4 0 1 7", False),
        ("Is 50 right?", "Is that right?", False),
        ("$20.50", "$2,050", False),
        ("2,050", "20.50", False),
        ("20.05", "20.5", False),
    ],
)
def test_numbers_are_compared_by_value(text, transcript, expected):
    assert has_same_numbers(text, transcript) is expected
