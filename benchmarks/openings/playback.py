"""Plays one opening into one call, and times the agent's reply."""

import asyncio
from dataclasses import dataclass
from time import monotonic

from benchmarks.calls import utterances
from benchmarks.calls.caller import Caller
from benchmarks.calls.provider import SECONDS_PER_LETTER
from benchmarks.calls.recordings import Recording
from benchmarks.openings.corpus import Opening

REPLY_TIMEOUT_SECONDS = 6.0
_MIN_GREETING_SECONDS = 0.9 * SECONDS_PER_LETTER * len(utterances.GREETING)
_GREETING_SILENCE_SECONDS = 0.4
_HANG_UP_DELAY_SECONDS = 0.3
_RECOVERY_SECONDS = 3.5
"""How long a cut-off call stays open after the speech ends, so that the whole turn can be routed."""


@dataclass(frozen=True)
class Outcome:
    call_id: str
    task: str
    wait_ms: int
    """From the end of the speech to the agent's first sound. It is negative if the caller was cut off."""
    is_answered: bool
    final_agent: str | None
    transcripts: list[str]
    client_lateness_ms: int


def _has_heard_greeting(caller: Caller) -> bool:
    """Silence alone is not enough: the rest of a stalled greeting would count as a cut-off."""
    heard_seconds = sum(
        segment.end - segment.start for segment in caller.get_segments_after(caller.dialed_at)
    )
    return heard_seconds >= _MIN_GREETING_SECONDS and caller.is_silent_for(_GREETING_SILENCE_SECONDS)


async def play_opening(url: str, opening: Opening) -> Outcome:
    async with Caller.dial(url, opening.line_noise) as caller:
        await caller.wait_until(lambda: _has_heard_greeting(caller), "the end of the greeting")
        caller.start_speaking(Recording(opening.pcm, words=()))
        await asyncio.sleep(opening.duration)
        await caller.wait_until(lambda: not caller.is_speaking, "the speech to be sent")
        speech_end = caller.speech_started_at + opening.speech_end
        deadline = speech_end + REPLY_TIMEOUT_SECONDS
        await caller.wait_until(
            lambda: caller.get_segments_after(caller.speech_started_at) or monotonic() > deadline, "a reply"
        )
        segments = caller.get_segments_after(caller.speech_started_at)
        reply_start = segments[0].start if segments else deadline
        is_cut_off = reply_start < speech_end
        hang_up_time = speech_end + _RECOVERY_SECONDS if is_cut_off else reply_start + _HANG_UP_DELAY_SECONDS
        await asyncio.sleep(hang_up_time - monotonic())
    return Outcome(
        opening.call_id,
        opening.task,
        wait_ms=round(1000 * (reply_start - speech_end)),
        is_answered=bool(segments),
        final_agent=caller.agents[-1] if caller.agents else None,
        transcripts=caller.transcripts,
        client_lateness_ms=round(1000 * caller.max_send_delay),
    )
