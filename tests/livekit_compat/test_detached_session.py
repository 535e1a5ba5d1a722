import asyncio

from livekit import agents
from livekit.agents import llm

from hookflash.livekit_compat.detached_session import DetachedAgentSession, DetachedRunContext
from hookflash.testing import ScriptedTTS


async def test_a_run_context_is_injected_into_a_tool():
    @llm.function_tool
    async def look_up(run: agents.RunContext, code: str) -> None:
        """Look up a code."""

    session = DetachedAgentSession()
    function_call = llm.FunctionCall(call_id="call_1", name="look_up", arguments='{"code": "a"}')
    run = DetachedRunContext(session, function_call)
    positional, named = llm.utils.prepare_function_arguments(
        fnc=look_up, json_arguments=function_call.arguments, call_ctx=run, fnc_call=function_call
    )
    assert [*positional, *named.values()] == [run, "a"]
    assert (run.session, run.function_call) == (session, function_call)


async def test_the_default_tts_node_works_in_a_started_agent():
    async def stream_text():
        yield "Hello there."

    session, agent = (
        DetachedAgentSession(),
        agents.Agent(instructions="Speak.", tts=ScriptedTTS("shop", delay=0)),
    )
    await session.start_agent(agent)
    frames = [
        frame async for frame in agents.Agent.default.tts_node(agent, stream_text(), agents.ModelSettings())
    ]
    await asyncio.wait_for(session.stop_agent(), 5)
    assert sum(frame.duration for frame in frames) > 0.5
