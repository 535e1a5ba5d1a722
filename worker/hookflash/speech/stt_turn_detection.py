"""Which streaming STTs decide the end of a turn themselves."""

from typing import Any

from livekit.agents import stt

_TURN_DETECTING_MODELS = ("deepgram/flux", "assemblyai/")


def detects_end_of_turn(model: stt.STT[Any]) -> bool:
    """Return whether END_OF_SPEECH from `model` is a semantic end-of-turn decision.

    `STTCapabilities` has no such flag, and most plugins emit the event after any short silence.
    An STT that is not listed here opts in, and a listed one opts out, with a `detects_end_of_turn` attribute.
    """
    if (declared := getattr(model, "detects_end_of_turn", None)) is not None:
        return bool(declared)
    # LiveKit Inference puts the vendor in the model's name.
    names = (f"{model.provider}/{model.model}", model.model)
    return any(name.lower().startswith(_TURN_DETECTING_MODELS) for name in names)
