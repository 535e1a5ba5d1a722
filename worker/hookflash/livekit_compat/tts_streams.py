"""Undocumented behavior of livekit's TTS streams."""

from livekit.agents import tts


def set_token_usage(stream: tts.ChunkedStream, *, input_tokens: int, output_tokens: int) -> None:
    """Set the token counts of the `TTSMetrics` that `stream` emits."""
    stream._set_token_usage(input_tokens=input_tokens, output_tokens=output_tokens)


def is_end_marker(event: tts.SynthesizedAudio) -> bool:
    """Return whether `event` is the 10 ms of silence that livekit appends to carry `is_final`."""
    return event.is_final and not any(event.frame.data)
