"""The masker that all text passes before it leaves a call.

There are three levels, and each masks everything that the one before it does:

- `mask_text` and `mask_data`, for what an LLM is sent: the values of sensitive variables.
- `mask_output` and `mask_output_data`, for what is emitted or stored: card and social security numbers too.
- `mask_diagnostic`, for errors and logs: also what a caller offered as a sensitive value and no field stored.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from hookflash.dialog.state import DialogState
from hookflash.dialog.values.field_keywords import get_entity_type
from hookflash.dialog.values.masking import (
    TextRange,
    find_embedded_spellings,
    get_number_kinds,
    list_spellings,
    replace_ranges,
)
from hookflash.dialog.values.normalization import normalize_text
from hookflash.dialog.values.sensitive_numbers import find_sensitive_numbers
from hookflash.dialog.values.types import Locale
from hookflash.graph.fields import MASK, Gather
from hookflash.graph.graph import Graph, get_fields
from hookflash.graph.template_tracing import trace_variable_output
from hookflash.graph.templates import get_template_values, render_template
from hookflash.session.core.spelling_index import SpellingIndex

_CACHED_TEXT_COUNT = 256
"""Every LLM request and checkpoint masks the recent history again."""


class SensitiveValueMasker:
    """`get_state` returns the call's state, in which a variable with a sensitive name is sensitive too."""

    def __init__(self, graph: Graph, get_locale: Callable[[], Locale], get_state: Callable[[], Any]) -> None:
        self._get_locale = get_locale
        self._get_state = get_state
        self._fields = {field.name: field for field in graph.sensitive_fields}
        self._declared_kinds = get_number_kinds(graph.sensitive_fields)
        self._names = set(self._fields)
        self._names |= {
            item.name for agent in graph.agents.values() for item in agent.memory if item.sensitive
        }
        self._spellings: set[str] = set()
        self._scanned_texts: set[str] = set()
        self._values = SpellingIndex()
        self._undeclared_numbers = SpellingIndex()
        self._candidates = SpellingIndex()
        self._find_value_ranges = lru_cache(_CACHED_TEXT_COUNT)(self._scan_for_values)
        self._find_output_ranges = lru_cache(_CACHED_TEXT_COUNT)(self._scan_for_output)

    @property
    def fields(self) -> Sequence[Gather]:
        """The sensitive fields of the graph, and of every other agent that the call has entered."""
        return list(self._fields.values())

    def is_sensitive(self, name: str) -> bool:
        return name in self._names

    def add_copied_names(self, copies: Iterable[tuple[str, str]]) -> None:
        """For each (source, destination) pair of names, make destination sensitive if source is."""
        self._names |= {destination for source, destination in copies if source in self._names}

    def register_fields(self, fields: Iterable[Gather]) -> None:
        if new_fields := [field for field in fields if field.sensitive and field.name not in self._fields]:
            self._fields |= {field.name: field for field in new_fields}
            self._names |= set(self._fields)
            self._declared_kinds |= get_number_kinds(new_fields)
            self._clear_caches()

    def register_values(self, dialog_state: DialogState) -> None:
        """Mask the sensitive values of `dialog_state` from now on, as written and as spoken."""
        fields = get_fields(dialog_state.agent)
        self.register_fields(fields)
        self._names |= dialog_state.sensitive_names
        values = dialog_state.fields | dialog_state.unconfirmed
        for data in (values, dialog_state.payload, self._get_state()):
            self.register_data(data)
        for field in fields:
            if field.sensitive and field is dialog_state.awaited_field and dialog_state.no_match:
                self.register_spellings(dialog_state.no_match.options)
            if isinstance(value := values.get(field.name), str | int) and field.name not in self._names:
                self._register_embedded_values(str(value), field)

    def register_data(self, data: Any) -> None:
        """Register each top-level value of the mapping or model `data` that has a sensitive name."""
        if self._names and isinstance(data, Mapping | BaseModel):
            for name, value in dict(data).items():
                if name in self._names:
                    self.register_spellings(list_spellings(value, self._fields.get(name)))

    def register_spellings(self, spellings: Iterable[str]) -> None:
        for spelling in set(spellings) - self._spellings:
            self._spellings.add(spelling)
            self._values.add_spelling(spelling)
            self._clear_caches()

    def register_numbers(self, text: str, context: str = "") -> None:
        """Mask the card and social security numbers of `text` from now on, also where they have no label."""
        for number in find_sensitive_numbers(text, context):
            self.register_number_spellings(number.kind, [number.digits, text[number.start : number.end]])

    def register_number_spellings(self, kind: str, spellings: Iterable[str]) -> None:
        for spelling in spellings:
            (self._values if kind in self._declared_kinds else self._undeclared_numbers).add_spelling(
                spelling
            )
        self._clear_caches()

    def register_candidates(self, spellings: Iterable[str]) -> None:
        """Mask `spellings` in errors and logs. A validator can raise before its value is stored."""
        for spelling in spellings:
            self._candidates.add_spelling(spelling)

    def render_and_register(self, template: str, scope: Mapping[str, Any]) -> str:
        """Render `template`. Text derived from a sensitive value, like its last digits, is masked later."""
        text = render_template(template, scope)
        if self._names:
            values = get_template_values(template, scope).items()
            copies = {name for name, value in values if isinstance(value, str) and value in self._spellings}
            self.register_spellings(trace_variable_output(frozenset(self._names | copies), template, scope))
        return text

    def mask_text(self, text: str) -> str:
        return replace_ranges(text, self._find_value_ranges(text))

    def mask_output(self, text: str) -> str:
        return replace_ranges(text, self._find_output_ranges(text))

    def mask_diagnostic(self, text: str) -> str:
        self.register_data(self._get_state())
        return replace_ranges(text, [*self._find_output_ranges(text), *self._candidates.find_ranges(text)])

    def has_sensitive_text(self, text: str) -> bool:
        return bool(self._find_output_ranges(text))

    def find_spoken_ranges(self, text: str) -> list[TextRange]:
        """Return the ranges of sensitive values in a transcript, which may have their digits as words."""
        if not self._values:
            return list(self._find_value_ranges(text))
        utterance = normalize_text(text)
        normalized_ranges = self._values.find_ranges(utterance.normalized)
        return [
            *self._find_value_ranges(text),
            *(utterance.get_source_range(*bounds) for bounds in normalized_ranges),
        ]

    def mask_rendered_text(self, rendered_text: str, template: str) -> str:
        """Keep the words of `template`, which a caller could otherwise erase by giving one as a value."""
        ranges = self._find_value_ranges(rendered_text)
        return replace_ranges(
            rendered_text, [(start, end) for start, end in ranges if rendered_text[start:end] not in template]
        )

    def mask_played_text(self, played_text: str, full_text: str) -> str:
        """Mask a prefix of `full_text`, which may end inside a sensitive value."""
        full_text = full_text.lstrip()
        cut_ranges = [
            (start, end)
            for start, end in self._find_output_ranges(full_text)
            if start < len(played_text) < end
        ]
        return replace_ranges(played_text, [*self._find_value_ranges(played_text), *cut_ranges])

    def mask_data(self, data: Any) -> Any:
        return self._mask_values(data, "", is_output=False)

    def mask_output_data(self, data: Any) -> Any:
        return self._mask_values(data, "", is_output=True)

    def mask_json(self, text: str, *, is_output: bool = False) -> str:
        """Mask the values in the JSON `text`, so that it stays valid. Other text is masked as a string."""
        try:
            data = json.loads(text)
        except ValueError:
            return self.mask_output(text) if is_output else self.mask_text(text)
        masked_data = self._mask_values(data, "", is_output=is_output)
        return text if masked_data == data else json.dumps(masked_data)

    def _mask_values(self, data: Any, name: str, *, is_output: bool) -> Any:
        """`name` is the key under which `data` is held."""
        if data is None or isinstance(data, bool):
            return data
        if isinstance(data, BaseModel):
            data = to_jsonable_python(data, fallback=str)
        if isinstance(data, Mapping):
            return {
                self._mask_key(key, is_output=is_output): (
                    MASK if key in self._names else self._mask_values(value, str(key), is_output=is_output)
                )
                for key, value in data.items()
            }
        if isinstance(data, list | tuple | set | frozenset):
            return [self._mask_values(value, name, is_output=is_output) for value in data]
        text = str(data)
        if isinstance(data, float) and not data.is_integer():  # its decimals can resemble any number
            return MASK if text in self._spellings else data
        ranges = self._find_output_ranges(text, name) if is_output else self._find_value_ranges(text)
        if not ranges:
            return data
        return replace_ranges(text, ranges) if isinstance(data, str) else MASK

    def _mask_key(self, key: Any, *, is_output: bool) -> Any:
        """A key without digits is a name, which a caller could otherwise erase by giving it as a value."""
        has_digits = any(map(str.isdigit, str(key)))
        return self._mask_values(key, "", is_output=is_output) if has_digits else key

    def _register_embedded_values(self, text: str, field: Gather) -> None:
        """Register the sensitive values inside `text`, which is the value of the non-sensitive `field`."""
        if text not in self._scanned_texts:
            self._scanned_texts.add(text)
            self.register_numbers(text, field.name)
            if self._fields and get_entity_type(field) == "string":
                self.register_spellings(find_embedded_spellings(text, self.fields, self._get_locale()))

    def _scan_for_values(self, text: str) -> Sequence[TextRange]:
        numbers = find_sensitive_numbers(text) if self._declared_kinds else []
        number_ranges = [(item.start, item.end) for item in numbers if item.kind in self._declared_kinds]
        return self._values.find_ranges(text) + number_ranges

    def _scan_for_output(self, text: str, name: str = "") -> Sequence[TextRange]:
        number_ranges = [(number.start, number.end) for number in find_sensitive_numbers(text, name)]
        return self._values.find_ranges(text) + self._undeclared_numbers.find_ranges(text) + number_ranges

    def _clear_caches(self) -> None:
        self._find_value_ranges.cache_clear()
        self._find_output_ranges.cache_clear()
