"""Transcribes the conversation between the caller and human participants."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from hookflash.graph.events import SayEvent, UserEvent
from hookflash.session.agent_session import AgentSession
from hookflash.session.media.transcriber import Transcriber

CALLER_SPEAKER = "caller"


def publish_utterance(session: AgentSession, event: UserEvent | SayEvent) -> str:
    """Emit an utterance that no AI agent handled, and return its masked text.

    The caller is shown it unmasked, and without any user name.
    """
    masked_text = session.emit_utterance(event)
    notice = replace(event, agent=event.agent.partition(":")[0]) if isinstance(event, SayEvent) else event
    session.line.show(notice.to_json())
    return masked_text


class ConferenceTranscript:
    """Runs one transcriber per speaker, and passes each `(speaker, masked_text)` to `on_utterance`."""

    def __init__(self, session: AgentSession, on_utterance: Callable[[str, str], None]) -> None:
        self._session = session
        self._on_utterance = on_utterance
        self._transcribers: dict[str, Transcriber] = {}

    def push_audio(self, speaker: str, pcm: bytes) -> None:
        if speaker not in self._transcribers:
            self._transcribers[speaker] = self._session.create_transcriber(
                partial(self.add_utterance, speaker)
            )
        self._transcribers[speaker].push(pcm)

    def add_utterance(self, speaker: str, text: str) -> None:
        if text.strip():
            event = UserEvent(text) if speaker == CALLER_SPEAKER else SayEvent(text, f"human:{speaker}")
            self._on_utterance(speaker, publish_utterance(self._session, event))

    async def close_transcribers(self, *speakers: str) -> None:
        """Flush and close the transcribers of `speakers`, or all transcribers if none is given."""
        names = [name for name in self._transcribers if not speakers or name in speakers]
        await asyncio.gather(*(self._transcribers.pop(name).aclose() for name in names))
