"""Reads scenarios from YAML."""

import unicodedata
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_snake

from hookflash.graph.errors import AuthorError
from hookflash.graph.events import Event

_MAX_FILE_BYTES = 256 * 1024
_DEFAULT_FIELD_BY_EVENT = {
    "user": "text", "say": "text", "handoff": "to", "handoff_completed": "outcome", "tool": "name",
    "field": "name", "step": "step", "delegate_start": "to", "delegate_complete": "outcome",
    "escalation": "queue", "error": "message", "close": "reason", "agent": "agent",
}  # fmt: skip


def _parse_event_pattern(value: Any) -> tuple[str, dict[str, Any]]:
    """Parse one event pattern, such as `error`, `say: some words` or `handoff: {to: billing}`."""
    if isinstance(value, str):
        value = {value: {}}
    if not isinstance(value, dict) or len(value) != 1:
        raise ValueError("expected one event, such as `say: invoice` or `handoff: {to: billing}`")
    ((event_type, expected_fields),) = value.items()
    event_classes = {event.event: event for event in Event.__subclasses__()}
    if event_type not in event_classes:
        raise ValueError(f"there is no event {event_type!r}; there are: {', '.join(event_classes)}")
    if not isinstance(expected_fields, dict):
        expected_fields = (
            {_DEFAULT_FIELD_BY_EVENT.get(event_type, "to"): expected_fields} if expected_fields else {}
        )
    known_fields = [
        name.rstrip("_") for name in event_classes[event_type].__dataclass_fields__ if name != "event"
    ]
    if unknown_fields := [name for name in expected_fields if to_snake(name) not in known_fields]:
        raise ValueError(
            f"a {event_type} event has no {unknown_fields[0]!r}; it has: {', '.join(known_fields)}"
        )
    return event_type, expected_fields


def _parse_event_patterns(value: Any) -> list[tuple[str, dict[str, Any]]]:
    return [_parse_event_pattern(item) for item in (value if isinstance(value, list) else [value])]


EventPatterns = Annotated[list[tuple[str, dict[str, Any]]], BeforeValidator(_parse_event_patterns)]


class Expectations(BaseModel):
    model_config = ConfigDict(extra="forbid")

    expect: EventPatterns = []
    forbid: EventPatterns = []


class ScenarioTurn(Expectations):
    say: str | None = None
    keys: str | None = Field(None, pattern=r"^[0-9*#A-D]+$")
    silence: float | None = Field(None, gt=0, le=3600)
    hang_up: bool = False

    @model_validator(mode="after")
    def _validate_single_action(self) -> "ScenarioTurn":
        if sum(map(bool, (self.say, self.keys, self.silence, self.hang_up))) != 1:
            raise ValueError("a turn has exactly one of say, keys, silence and hang_up")
        return self


class Scenario(Expectations):
    name: str
    entry: str | None = None
    caller: str | None = None
    dialled: str | None = None
    now: datetime | None = None
    state: dict[str, Any] = {}
    turns: list[ScenarioTurn] = []


def read_scenarios(path: Path) -> list[Scenario]:
    """Read the scenarios in `path`, one per YAML document."""
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise AuthorError(f"{path} is larger than {_MAX_FILE_BYTES // 1024} KB")
    try:
        source = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
        # BaseLoader keeps `say: no` and `keys: 0303` as strings. Only `state` uses YAML's typed values.
        documents = zip(yaml.load_all(source, yaml.BaseLoader), yaml.safe_load_all(source), strict=True)
        return [
            _parse_scenario(path, string_document, typed_document)
            for string_document, typed_document in documents
            if string_document
        ]
    except UnicodeDecodeError:
        raise AuthorError(f"{path} is not UTF-8; save it as UTF-8") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise AuthorError(f"{path} is not valid YAML: {error}") from None


def _parse_scenario(path: Path, string_document: Any, typed_document: Any) -> Scenario:
    if not isinstance(string_document, dict):
        raise AuthorError(f"{path}: a scenario is a mapping with `turns`")
    try:
        return Scenario.model_validate(
            {"name": path.stem, **string_document, "state": typed_document.get("state") or {}}
        )
    except ValidationError as error:
        first_error = error.errors()[0]
        location = " ".join(str(part + 1) if isinstance(part, int) else part for part in first_error["loc"])
        raise AuthorError(f"{path}: {location}: {first_error['msg'].removeprefix('Value error, ')}") from None
