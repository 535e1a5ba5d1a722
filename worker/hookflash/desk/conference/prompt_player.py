"""Synthesizes desk prompts, and plays them to a caller whose session is suspended."""

import asyncio
from typing import Any

from hookflash.desk.conference.paced_player import PacedPlayer
from hookflash.desk.conference.transcript import publish_utterance
from hookflash.graph.errors import describe_exception
from hookflash.graph.events import ErrorEvent, SayEvent
from hookflash.graph.templates import is_static_template, render_template
from hookflash.lines.line import Line
from hookflash.session.agent_session import AgentSession

SYNTHESIS_TIMEOUT_SECONDS = 8.0
MUSIC_DELAY_SECONDS = 0.4
"""Hold music starts if the synthesis of a prompt takes longer than this."""


class PromptPlayer(PacedPlayer):
    def __init__(self, session: AgentSession, line: Line) -> None:
        super().__init__(line)
        self._session = session
        self.phrases = session.graph.app.phrases.desk

    async def synthesize_prompt(self, text: str) -> bytes | None:
        """Return the PCM audio of `text`. On a TTS failure, emit an error event and return None."""
        try:
            async with asyncio.timeout(SYNTHESIS_TIMEOUT_SECONDS):
                return await self._session.synthesize(text)
        except Exception as error:
            self._session.emit(ErrorEvent("desk", f"prompt synthesis failed: {describe_exception(error)}"))
            return None

    async def precache_prompts(self, *templates: str) -> None:
        """Synthesize, one at a time, the `templates` that have no variables, to fill the TTS cache."""
        if self._line.has_audio:
            for text in filter(is_static_template, templates):
                await self.synthesize_prompt(text)

    async def play_prompt(self, template: str, **variables: Any) -> bool:
        """Render `template` and play it. Return False if synthesis failed and nothing was played."""
        text = render_template(template, variables)
        pcm = await self._synthesize_with_hold_music(text) if self._line.has_audio else b""
        if pcm is None:
            return False
        publish_utterance(self._session, SayEvent(text, "(desk)"))
        await self.play(pcm)
        return True

    async def _synthesize_with_hold_music(self, text: str) -> bytes | None:
        async with asyncio.TaskGroup() as group:
            synthesis = group.create_task(self.synthesize_prompt(text))
            await asyncio.wait([synthesis], timeout=MUSIC_DELAY_SECONDS)
            await self.play_hold_music(until=synthesis.done)
        return synthesis.result()
