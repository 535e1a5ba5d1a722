"""Publishes a call's notices on LiveKit's standard topics and attributes, which its clients display."""

import asyncio
import logging
import secrets
from collections import deque
from collections.abc import Mapping
from typing import Any

from livekit import rtc
from livekit.agents.types import (
    ATTRIBUTE_AGENT_STATE,
    ATTRIBUTE_TRANSCRIPTION_FINAL,
    ATTRIBUTE_TRANSCRIPTION_SEGMENT_ID,
    ATTRIBUTE_TRANSCRIPTION_TRACK_ID,
    TOPIC_TRANSCRIPTION,
)

from hookflash.lines.websocket import CLOSE_CODES
from hookflash.lines.websocket_messages import MAX_TEXT_CHARACTERS
from hookflash.tasks import StateCondition

logger = logging.getLogger(__name__)

TOPIC_TYPED = "hookflash.typed"
"""The topic for text turns. A LiveKit client displays them locally, and would duplicate a transcription."""
ATTRIBUTE_AGENT = "hookflash.agent"
ATTRIBUTE_STATUS = "hookflash.status"
ATTRIBUTE_INTERRUPTED = "hookflash.interrupted"
ATTRIBUTE_END_REASON = "hookflash.end_reason"
MAX_BACKLOG = 200
FLUSH_TIMEOUT_SECONDS = 1
READ_TIMEOUT_SECONDS = 5


async def read_text_message(reader: rtc.TextStreamReader) -> str:
    """Return the message, or an empty string if it is too long, times out or is aborted."""
    text = ""
    try:
        async with asyncio.timeout(READ_TIMEOUT_SECONDS):
            async for chunk in reader:
                text += chunk
                if len(text) > MAX_TEXT_CHARACTERS:
                    raise ValueError(f"the text has more than {MAX_TEXT_CHARACTERS} characters")
    except (ValueError, TimeoutError, rtc.StreamError) as error:
        logger.info("rejected a text message: %r", error)
        return ""
    finally:
        reader.close()
    return text.strip()


class ClientStatePublisher:
    def __init__(self, room: rtc.Room, client: rtc.RemoteParticipant) -> None:
        self._room = room
        self._client = client
        self._backlog: deque[Mapping[str, Any]] = deque(maxlen=MAX_BACKLOG)
        self._changed = StateCondition()
        self._is_sending = False
        self._segment_ids: dict[str, str] = {}
        self._typed_texts: deque[str] = deque(maxlen=8)

    def add_typed_text(self, text: str) -> None:
        """Record a message from the client, so that its `user` notice is sent on `TOPIC_TYPED`."""
        self._typed_texts.append(text)

    def publish(self, notice: Mapping[str, Any]) -> None:
        last = self._backlog[-1] if self._backlog else None
        if last and last["event"] == notice["event"] == "caption" and last["role"] == notice["role"]:
            self._backlog.pop()  # each caption contains the whole text so far
        self._backlog.append(notice)
        self._changed.notify()

    async def publish_end(self, reason: str) -> None:
        self.publish({"event": "end", "reason": reason if reason in CLOSE_CODES else "ended"})
        await self._changed.wait_until(lambda: not (self._backlog or self._is_sending), FLUSH_TIMEOUT_SECONDS)

    async def run(self) -> None:
        while await self._changed.wait_until(lambda: self._backlog):
            self._is_sending = True
            try:
                await self._send_notice(self._backlog.popleft())
            except (rtc.StreamError, ConnectionError) as error:  # the room is reconnecting or gone
                logger.debug("could not publish a notice: %r", error)
            self._is_sending = False
            self._changed.notify()

    async def _send_notice(self, notice: Mapping[str, Any]) -> None:
        local_participant = self._room.local_participant
        match notice:
            case {"event": "status", "status": status}:
                state = "listening" if status == "held" else status
                await local_participant.set_attributes(
                    {ATTRIBUTE_AGENT_STATE: state, ATTRIBUTE_STATUS: status}
                )
            case {"event": "agent", "agent": agent}:
                await local_participant.set_attributes({ATTRIBUTE_AGENT: agent})
            case {"event": "end", "reason": reason}:
                await local_participant.set_attributes({ATTRIBUTE_END_REASON: reason})
            case {"event": "user", "text": text} if text in self._typed_texts:
                self._typed_texts.remove(text)
                await local_participant.send_text(
                    text, topic=TOPIC_TYPED, destination_identities=[self._client.identity]
                )
            case {"event": "user"} | {"event": "caption", "role": "caller"}:
                await self._send_transcription(self._client, notice)
            case {"event": "say" | "caption"}:
                await self._send_transcription(local_participant, notice)

    async def _send_transcription(self, speaker: rtc.Participant, notice: Mapping[str, Any]) -> None:
        """Send `notice` as a text stream, which replaces any earlier one with the same segment ID."""
        is_final = notice["event"] != "caption"
        segment_id = self._segment_ids.setdefault(speaker.identity, f"SG_{secrets.token_hex(6)}")
        if is_final:
            del self._segment_ids[speaker.identity]
        attributes = {
            ATTRIBUTE_TRANSCRIPTION_SEGMENT_ID: segment_id,
            ATTRIBUTE_TRANSCRIPTION_FINAL: str(is_final).lower(),
            ATTRIBUTE_TRANSCRIPTION_TRACK_ID: next(iter(speaker.track_publications), ""),
            ATTRIBUTE_AGENT: notice.get("agent") or "",
            ATTRIBUTE_INTERRUPTED: str(bool(notice.get("interrupted"))).lower(),
        }
        writer = await self._room.local_participant.stream_text(
            topic=TOPIC_TRANSCRIPTION,
            attributes=attributes,
            sender_identity=speaker.identity,
            destination_identities=[self._client.identity],
        )
        await writer.write(notice["text"])
        await writer.aclose()
