"""Sets the keyterms of an STT for one call, through the private hook that livekit's own session uses.

A plugin's public `update_options` is no substitute. It replaces the keyterms that the author configured,
its parameter has another name in each plugin, and `FallbackAdapter` does not have it.
"""

from collections.abc import Sequence
from typing import Any

from livekit.agents import stt


def set_keyterms(model: stt.STT[Any], keyterms: Sequence[str]) -> None:
    """Replace the keyterms of the previous call of this function. Do nothing if `model` takes none."""
    if model.capabilities.keyterms:
        model._update_session_keyterms(list(keyterms))


class KeytermSTT(stt.STT[Any]):
    """Base class of an STT that takes keyterms. It must also declare `STTCapabilities(keyterms=True)`."""

    keyterms: tuple[str, ...] = ()

    def _update_session_keyterms(self, keyterms: list[str]) -> None:
        self.keyterms = tuple(keyterms)
