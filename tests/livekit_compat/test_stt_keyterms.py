from livekit.agents import stt
from livekit.plugins import openai

from hookflash.livekit_compat.stt_keyterms import set_keyterms


async def test_keyterms_reach_a_plugin_behind_a_fallback_adapter_and_keep_its_own():
    plugin = openai.STT(
        model="gpt-transcribe",
        keywords=["Acme"],
        use_realtime=True,
        api_key="test",
        base_url="http://127.0.0.1:9/v1",  # no request is made
    )
    adapter = stt.FallbackAdapter([plugin])
    set_keyterms(adapter, ["warfarin"])
    assert plugin._opts.keywords == ["Acme", "warfarin"]
    set_keyterms(adapter, [])
    assert plugin._opts.keywords == ["Acme"]
    await adapter.aclose()
    await plugin.aclose()
