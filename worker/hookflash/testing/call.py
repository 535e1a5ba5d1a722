"""A scripted caller connected to a real `AgentSession`."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from livekit.agents import llm, stt, tts, vad

from hookflash.graph.agent import Agent
from hookflash.graph.app import App
from hookflash.graph.calls import Caller
from hookflash.graph.graph import Graph
from hookflash.session.agent_session import AgentSession
from hookflash.testing import sound
from hookflash.testing.line import AudioSegment, ScriptedLine
from hookflash.testing.scripted_audio import ScriptedTTS, ScriptedVAD
from hookflash.testing.scripted_llm import ScriptedLLM
from hookflash.testing.scripted_stt import ScriptedSTT
from hookflash.testing.transcript import Transcript

_WAIT_TIMEOUT_SECONDS = 120.0
_MODEL_TYPES = (llm.LLM, llm.RealtimeModel, stt.STT, tts.TTS, vad.VAD, ScriptedVAD)


class ScriptedCall(Transcript):
    """A test call, used with `async with`.

    On exit it hangs up, and fails if a `ScriptedLLM` had unused steps or unexpected requests. Models that
    agents specify by name are replaced with `llm` and with one `ScriptedTTS` per agent. Model objects are
    never replaced, and `real_models=True` replaces nothing. Other options are passed to `AgentSession`.
    """

    def __init__(
        self,
        project: Graph | App | Agent,
        *,
        voice: bool = True,
        caller: Caller | None = None,
        speculate: bool = False,
        real_models: bool = False,
        speak: Callable[[str], Awaitable[bytes]] | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        graph = Graph.of(project)
        if not real_models:
            app = replace(graph.app, turn_handling=replace(graph.app.turn_handling, speculate=speculate))
            graph = Graph(app, graph.agents.values(), options.get("entry") or graph.entry)
        self.line = ScriptedLine(caller, has_audio=voice)
        self._synthesize_speech = speak
        self._tts_by_agent: dict[str, ScriptedTTS] = {}
        self._has_shared_tts = "tts" in options
        self._llms = [options.get("llm"), *(agent.llm for agent in graph.agents.values())]
        if not real_models:
            options = {
                "stt": ScriptedSTT(),
                "vad": ScriptedVAD(),
                "model_override": self._override_model,
            } | options
            self._has_llm = bool(options.get("llm"))
        self.session = AgentSession(graph, self.line, **options)
        self.session.subscribe(self.record)

    def _override_model(self, kind: str, agent: Agent) -> Any:
        model_spec = getattr(agent, kind)
        models = model_spec if isinstance(model_spec, list | tuple) else [model_spec]
        if all(isinstance(model, _MODEL_TYPES) for model in models):
            return model_spec
        if kind == "tts" and not self._has_shared_tts:
            return self.voice_of(agent.name)
        return False if kind == "llm" and not self._has_llm else None

    def voice_of(self, agent: str) -> ScriptedTTS:
        if agent not in self._tts_by_agent:
            self._tts_by_agent[agent] = ScriptedTTS(agent)
        return self._tts_by_agent[agent]

    async def __aenter__(self) -> ScriptedCall:
        await self.session.start()
        self._stream_task = asyncio.create_task(self.line.stream()) if self.line.has_audio else None
        return self

    async def __aexit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        __tracebackhide__ = True
        await self.hang_up()
        if self._stream_task is not None:
            await self._stream_task
        scripted_llms = {model for model in self._llms if isinstance(model, ScriptedLLM)}
        faults = [fault for script in scripted_llms for fault in script.faults()]
        if faults and error_type is None:
            self.fail("; ".join(faults))

    async def settle(self) -> None:
        """Wait until the session is idle."""
        await self._wait_with_timeout(self.session.wait_idle(), "the agents to finish")

    async def say(self, text: str) -> None:
        """Wait until the session is idle, speak `text`, and wait for the response to finish."""
        await self.settle()
        await self.speak(text)
        await self.settle()

    async def speak(self, text: str) -> None:
        """Speak `text` immediately, and return when all of it has been sent."""
        if not self.line.has_audio:
            self.line.type(text)
        else:
            await self.line.send(
                await self._synthesize_speech(text) if self._synthesize_speech else sound.spoken(text)
            )

    async def interrupt(self, text: str, *, after: float = 0.3) -> None:
        """Barge in with `text` after `after` seconds of agent audio, and wait for the response to finish."""
        await self.hearing()
        await asyncio.sleep(after)
        await self.speak(text)
        await self.settle()

    async def hearing(self, voice: str | None = None) -> None:
        """Wait until audio from `voice`, or from any agent if it is None, is playing."""
        line = self.line
        playback_started = line.signal.wait_until(
            lambda: line.sounding and voice in (None, line.sounds[-1].voice)
        )
        await self._wait_with_timeout(playback_started, f"{voice or 'an agent'} to speak")

    async def cough(self, seconds: float = 0.2) -> None:
        await self.line.send(sound.cough(seconds))

    async def press(self, keys: str) -> None:
        await self.settle()
        self.line.press(keys)
        await self.settle()

    async def stay_silent(self, seconds: float) -> None:
        """Send silence for `seconds`, or until the session closes."""
        await self.settle()
        closed = asyncio.create_task(self.session.wait_closed())
        await asyncio.wait([closed], timeout=seconds)
        closed.cancel()
        await self.settle()

    async def hang_up(self) -> None:
        self.line.ended("caller_hung_up")
        await self._wait_with_timeout(self.session.wait_closed(), "the call to close")

    @property
    def sounds(self) -> list[AudioSegment]:
        return self.line.sounds

    @property
    def voices(self) -> list[str]:
        """The voices that were played, in order."""
        return [voice for voice, _ in itertools.groupby(segment.voice for segment in self.sounds)]

    async def _wait_with_timeout(self, awaitable: Awaitable[Any], description: str) -> None:
        __tracebackhide__ = True
        try:
            await asyncio.wait_for(awaitable, _WAIT_TIMEOUT_SECONDS)
        except TimeoutError:
            self.fail(f"timed out after {_WAIT_TIMEOUT_SECONDS:g} s waiting for {description}")
