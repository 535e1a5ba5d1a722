"""Requests speech from a TTS, whether or not it streams its input."""

from typing import Any

from livekit.agents import APIConnectOptions, tts


def open_tts_stream(
    model: tts.TTS[Any], text: str, options: APIConnectOptions
) -> tts.ChunkedStream | tts.SynthesizeStream:
    if not model.capabilities.streaming:
        return model.synthesize(text, conn_options=options)
    stream = model.stream(conn_options=options)
    stream.push_text(text)
    stream.end_input()
    return stream
