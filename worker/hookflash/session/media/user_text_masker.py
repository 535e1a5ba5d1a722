"""Recognizes sensitive values in what people say or type, before any field holds them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hookflash.dialog.state import DialogState
from hookflash.dialog.values import masking
from hookflash.dialog.values.masking import TextRange
from hookflash.dialog.values.normalization import normalize_text
from hookflash.dialog.values.sensitive_numbers import find_sensitive_numbers
from hookflash.dialog.values.types import Locale
from hookflash.graph.events import CloseEvent, Event, SayEvent
from hookflash.graph.fields import Gather
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.media.turn_onset import TurnOnset

_MAX_PREVIOUS_TEXT_LENGTH = 200
"""How much of the caller's earlier utterances is searched for the beginning of a number."""


@dataclass(eq=False, kw_only=True)
class UserTextMasker:
    stack: ActivationStack
    contexts: DialogContextFactory
    masker: SensitiveValueMasker
    onset: TurnOnset
    _last_prompt: str = field(init=False, default="")
    _previous_text: str = field(init=False, default="")

    def handle_event(self, event: Event) -> None:
        """Keep the last words said to the caller, which may ask for a sensitive value."""
        if isinstance(event, SayEvent):
            self._last_prompt = event.text
        elif isinstance(event, CloseEvent):
            normalize_text.cache_clear()  # it holds recent turns, unmasked

    def mask_user_text(self, text: str) -> str:
        """Mask a turn for the active agent's LLM. It registers nothing, so `text` may be provisional."""
        return masking.replace_ranges(text, self._find_answer_ranges(text))

    def register_turn(self, text: str) -> str:
        """Register the sensitive values of a turn that was said to the active agent, and mask it."""
        self._register_caller_numbers(text)
        self._register_correction(text)
        return self._register_and_mask(text, self._find_answer_ranges(text))

    def register_utterance(self, text: str, *, is_caller: bool) -> str:
        """Like `register_turn`, for words that no AI agent hears: on hold, or to or from a human agent."""
        fields, locale = self.masker.fields, self._get_locale()
        if is_caller:
            self._register_caller_numbers(text)
        else:
            self.masker.register_numbers(text)
        requested_field = masking.find_requested_field(self._last_prompt, fields) if is_caller else None
        self.masker.register_data(masking.extract_named_values(text, fields, requested_field, locale))
        ranges = masking.find_sensitive_ranges(text, fields, requested_field, locale)
        return self._register_and_mask(text, ranges + self.masker.find_spoken_ranges(text))

    def register_transcript(self, transcript: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        """Apply `register_utterance` to each (speaker, text) pair. The caller's name is `caller`."""
        self._last_prompt = self._previous_text = ""
        masked_transcript = []
        for speaker, text in transcript:
            masked_transcript.append((speaker, self.register_utterance(text, is_caller=speaker == "caller")))
            if speaker != "caller":
                self._last_prompt = text
        return masked_transcript

    def register_note(self, text: str) -> str:
        """Mask a human agent's note. Its other numbers and dates stay, because the LLM must act on them."""
        fields, locale = self.masker.fields, self._get_locale()
        self.masker.register_data(masking.extract_named_values(text, fields, None, locale))
        self.masker.register_numbers(text)
        ranges = masking.find_note_ranges(text, fields, locale) + self.masker.find_spoken_ranges(text)
        return masking.replace_ranges(text, ranges)

    def _get_locale(self) -> Locale:
        return self.contexts.create_context(self.stack.active.dialog_state).locale

    def _register_and_mask(self, text: str, ranges: list[TextRange]) -> str:
        if ranges:
            candidates = masking.list_candidates(text, ranges, self.masker.fields, self._get_locale())
            self.masker.register_candidates(candidates)
        return masking.replace_ranges(text, ranges)

    def _register_caller_numbers(self, text: str) -> None:
        """Register the card and social security numbers that end in `text`. A pause may have split one."""
        self.masker.register_numbers(text, self._last_prompt)
        joined_text = f"{self._previous_text} {text}"
        boundary = len(self._previous_text)
        for number in find_sensitive_numbers(joined_text, self._last_prompt):
            if number.start < boundary < number.end:
                parts = [joined_text[number.start : boundary], joined_text[boundary : number.end]]
                self.masker.register_number_spellings(number.kind, [number.digits, *parts])
        self._previous_text = joined_text[-_MAX_PREVIOUS_TEXT_LENGTH:]

    def _register_correction(self, text: str) -> None:
        """Register a new value for a sensitive field, whichever field goes on to store it."""
        for answered_field, is_latest in self._list_correctable_fields(self.stack.active.dialog_state):
            self.masker.register_spellings(
                masking.list_corrected_spellings(
                    text, answered_field, self._get_locale(), is_latest=is_latest
                )
            )

    def _find_answer_ranges(self, text: str) -> list[TextRange]:
        dialog_state, reading = self.stack.active.dialog_state, self.stack.active.reading
        self.masker.register_fields(dialog_state.gather)
        ranges = self.masker.find_spoken_ranges(text)
        if not (fields := self.masker.fields):
            return ranges
        context = self.contexts.create_context(dialog_state)
        # A turn that begins before the question may still answer it.
        awaited_fields = [dialog_state.awaited_field or context.get_missing_field(dialog_state)]
        if self.onset.is_continuation and reading is not None:
            awaited_fields.append(reading.state_before.awaited_field)
        for awaited_field in awaited_fields:
            ranges += masking.find_sensitive_ranges(text, fields, awaited_field, context.locale)
        for answered_field, is_latest in self._list_correctable_fields(dialog_state):
            ranges += masking.find_correction_ranges(
                text, answered_field, context.locale, is_latest=is_latest
            )
        return ranges

    def _list_correctable_fields(self, dialog_state: DialogState) -> list[tuple[Gather, bool]]:
        """Return each sensitive field that has a value, and whether it was the last field to be set."""
        names = [*dialog_state.fields, *dialog_state.unconfirmed]
        return [(item, item.name == names[-1]) for item in self.masker.fields if item.name in names]
