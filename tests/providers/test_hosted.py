import asyncio
import gc
import weakref

import pytest
from livekit.agents import llm

from hookflash.providers.defaults import get_default_specs
from hookflash.providers.models import ModelCache
from tests.providers.model_requests import REQUESTS, generate_reply, synthesize_text, transcribe_audio
from tests.providers.openai_server import SPEECH_PCM

pytestmark = pytest.mark.realtime


async def test_api_key_alone_enables_stt_llm_and_tts(server, models, usage, no_local_models):
    specs = get_default_specs()
    assert await transcribe_audio(models.get_stt(specs.stt)) == "heard by gpt-transcribe"
    assert await generate_reply(models.get_llm(specs.llm)) == "said by gpt-5.4-mini"
    assert (await synthesize_text(models.get_tts(specs.tts))).data.tobytes().startswith(SPEECH_PCM)

    stt_usage, llm_usage, tts_usage = usage
    assert stt_usage[:2] == ("stt", "gpt-transcribe") and stt_usage[2]["audio_seconds"] == 1
    assert llm_usage == ("llm", "gpt-5.4-mini", {"input_tokens": 7, "output_tokens": 3})
    assert tts_usage[:2] == ("tts", "gpt-realtime-2.1-mini") and tts_usage[2]["characters"] == len("Hello.")


async def test_self_hosted_server_needs_no_key_and_allows_colons_in_model_names(server, models, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert await generate_reply(models.get_llm("openai/team/llama3.2:3b")) == "said by team/llama3.2:3b"


def create_order_tool():
    @llm.function_tool
    async def find_order(number: int, note: str = "") -> str:
        """Find an order."""
        return note

    return find_order


async def test_tool_schema_matches_livekit_on_every_request(server, models):
    tools = [create_order_tool()]
    for _ in range(2):
        await generate_reply(models.get_llm("openai/a"), tools)
    expected = llm.ToolContext(tools).parse_function_tools("openai")
    assert [request["tools"] for request in server.requests] == [expected, expected]


async def test_per_call_tool_is_garbage_collected(server, models):
    tool = create_order_tool()
    await generate_reply(models.get_llm("openai/a"), [tool])
    tool = weakref.ref(tool)
    gc.collect()
    assert tool() is None


async def test_calls_share_a_connection_but_not_models_or_usage(server, models, usage):
    other_usage = []
    other = ModelCache(lambda *report: other_usage.append(report))
    assert other.get_stt("openai/a") is other.get_stt("openai/a") is not models.get_stt("openai/a")

    await transcribe_audio(other.get_stt("openai/a"))
    await other.aclose()
    await transcribe_audio(models.get_stt("openai/a"))

    assert len(usage) == len(other_usage) == 1
    assert server.requests[0]["peer"] == server.requests[1]["peer"]


@pytest.mark.parametrize(("kind", "amount"), [("stt", "audio_seconds"), ("tts", "characters")])
async def test_cancelled_request_reports_usage(server, models, usage, kind, amount):
    request = asyncio.create_task(REQUESTS[kind](models.get_model(kind, "openai/stalled")))
    await server.stalled.wait()
    request.cancel()
    await asyncio.wait([request])
    [(_, model, amounts)] = usage
    assert model == "stalled" and amounts[amount] > 0


@pytest.mark.parametrize("fault", ["broken", "stalled"])
@pytest.mark.parametrize("kind", ["stt", "llm", "tts"])
async def test_fallback_list_skips_failing_model(server, models, usage, kind, fault):
    assert await REQUESTS[kind](models.get_model(kind, [f"openai/{fault}", "openai/spare"]))
    assert [model for _, model, _ in usage].count("spare") == 1


async def test_fallback_list_of_batch_stts_is_not_streaming(server, models):
    assert not models.get_stt(["openai/a", "openai/b"]).capabilities.streaming


async def test_fallback_list_omits_model_that_cannot_be_built(server, models):
    assert await generate_reply(models.get_llm(["absent/model", "openai/spare"])) == "said by spare"


async def test_realtime_spec_builds_speech_to_speech_model(server, models):
    model = models.get_llm("openai/gpt-realtime-2.1:marin")
    assert isinstance(model, llm.RealtimeModel) and model.model == "gpt-realtime-2.1"
    assert not model.capabilities.user_transcription


async def test_reasoning_effort_is_none_when_tools_require_it(server, models):
    await generate_reply(models.get_llm("openai/gpt-6-luna"), [create_order_tool()])
    assert server.requests[0]["reasoning_effort"] == "none"


async def test_numbered_voices_are_sent_to_speech_endpoint(server, models, monkeypatch):
    monkeypatch.setenv("HOOKFLASH_TTS", "openai/kokoro")
    await synthesize_text(models.get_tts("voice:1"))
    await synthesize_text(models.get_tts("voice:2"))
    assert [request["voice"] for request in server.requests] == ["alloy", "echo"]
    assert server.requests[-1]["response_format"] == "pcm"
