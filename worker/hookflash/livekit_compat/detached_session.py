"""Bases for livekit's `AgentSession` and `RunContext` outside livekit's own turn loop."""

from typing import Any

from livekit import agents
from livekit.agents import llm
from livekit.agents.voice import SpeechHandle


class DetachedAgentSession(agents.AgentSession[Any]):
    """Has no input, output, VAD or timers."""

    def __init__(self) -> None:
        super().__init__(vad=None, turn_handling={"turn_detection": "manual"}, user_away_timeout=None)

    async def start_agent(self, agent: agents.Agent) -> None:
        """`Agent.default.tts_node` works only in an agent that a livekit session has started."""
        await self.start(agent, record=False, session_host=False)

    async def stop_agent(self) -> None:
        await agents.AgentSession.aclose(self)


class DetachedRunContext(agents.RunContext[Any]):
    def __init__(self, session: agents.AgentSession[Any], function_call: llm.FunctionCall) -> None:
        super().__init__(session=session, speech_handle=SpeechHandle.create(), function_call=function_call)
