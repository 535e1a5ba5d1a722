"""Scenarios for one call. Each returns its metrics, in seconds."""

import asyncio
from collections.abc import Sequence
from time import monotonic

from benchmarks.calls.caller import Caller
from benchmarks.calls.recordings import Recording

Metrics = dict[str, float | list[float]]

_BARGE_IN_DELAY_SECONDS = 0.7
_BARGE_IN_SILENCE_SECONDS = 0.5
_MIN_SEGMENT_SECONDS = 0.02


async def run_handoff_call(
    caller: Caller, question: Recording, complaint: Recording, interruption: Recording | None = None
) -> Metrics:
    """Asks a question, requests billing, and then waits for billing's reply or interrupts it."""
    metrics: Metrics = {"greeting": await caller.wait_for_reply(caller.dialed_at)}
    metrics["turn"] = await caller.wait_for_reply(await caller.say(question))
    request_ended_at = await caller.say(complaint)
    billing = await caller.wait_for_audio(request_ended_at, billing=True)
    announcement = [
        segment
        for segment in caller.get_segments_after(request_ended_at)
        if segment.start < billing.start and segment.end - segment.start > _MIN_SEGMENT_SECONDS
    ]
    metrics["dead_air"] = (
        billing.start - request_ended_at - sum(segment.end - segment.start for segment in announcement)
    )
    if announcement:
        metrics["voice_gap"] = billing.start - announcement[-1].end
    if interruption is None:
        await caller.wait_for_reply(billing.start)
    else:
        await asyncio.sleep(billing.start + _BARGE_IN_DELAY_SECONDS - monotonic())
        caller.start_speaking(interruption)
        await caller.wait_until(lambda: caller.is_silent_for(_BARGE_IN_SILENCE_SECONDS), "silence")
        metrics["barge_in"] = caller.get_segments_after(request_ended_at)[-1].end - caller.speech_started_at
    return metrics


async def run_conversation(caller: Caller, turns: Sequence[Recording]) -> Metrics:
    greeting = await caller.wait_for_reply(caller.dialed_at)
    turn_latencies = [await caller.wait_for_reply(await caller.say(turn)) for turn in turns]
    return {"greeting": greeting, "turn": turn_latencies}
