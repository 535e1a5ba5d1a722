"""Tells the STT which words to expect in the answer to the pending question."""

from dataclasses import dataclass, field
from typing import Any

from livekit.agents import stt

from hookflash.dialog.state import DialogState
from hookflash.livekit_compat.stt_keyterms import set_keyterms
from hookflash.session.core.activation import Activation
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.model_resolver import ModelResolver

_MAX_HINT_COUNT = 50
_MAX_HINT_LENGTH = 50
"""In characters. Providers limit the number and the length of keyterms."""


@dataclass(eq=False, kw_only=True)
class STTHints:
    has_audio: bool
    models: ModelResolver
    contexts: DialogContextFactory
    masker: SensitiveValueMasker
    _hints: list[str] = field(init=False, default_factory=list)
    _model: stt.STT[Any] | None = field(init=False, default=None)

    def update_hints(self, activation: Activation) -> None:
        """Send only a change, because some plugins reconnect to apply one."""
        if not self.has_audio or self.models.get_spec("stt", activation.agent) is None:
            return
        hints = self._collect_hints(activation.dialog_state)
        model = self.models.get_recognition_config(activation.agent).stt if hints else None
        if self._model is not None and self._model is not model:
            set_keyterms(self._model, [])
        if model is not None and (model is not self._model or hints != self._hints):
            set_keyterms(model, hints)
        self._model, self._hints = model, hints

    def _collect_hints(self, dialog_state: DialogState) -> list[str]:
        context = self.contexts.create_context(dialog_state)
        # A field is awaited only once its question starts to play, which may be later than this call.
        asked_field = context.get_missing_field(dialog_state) or dialog_state.awaited_field
        if asked_field is None or asked_field.sensitive:
            return []
        terms = [*asked_field.hints, *(str(option).replace("_", " ") for option in asked_field.options)]
        if context.caller.name and (asked_field.kind == "name" or asked_field.name.endswith("name")):
            terms.append(context.caller.name)
        hints = (
            term
            for term in dict.fromkeys(terms)
            if len(term) <= _MAX_HINT_LENGTH and self.masker.mask_text(term) == term
        )
        return list(hints)[:_MAX_HINT_COUNT]
