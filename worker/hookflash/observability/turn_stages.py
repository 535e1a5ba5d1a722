"""The stages of response latency, as metrics and traces name them."""

from hookflash.graph.events import TimingEvent


def get_stage_durations_ms(timing: TimingEvent) -> dict[str, int]:
    """Return the duration of each stage of `timing`, in chronological order."""
    return {"listen": timing.listen_ms, "think": timing.think_ms, "voice": timing.voice_ms}
