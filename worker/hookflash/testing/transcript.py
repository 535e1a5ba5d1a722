"""Assertions on a call's events. A failure prints the conversation."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from hookflash.graph.events import Event

_SUBSTRING_FIELDS = ("text", "output", "message", "reason")
_HIDDEN_EVENT_TYPES = ("usage", "timing", "agent")


def _event_matches(event: Mapping[str, Any], kind: str, expected: Mapping[str, Any]) -> bool:
    """Text fields match by case-insensitive substring. Other fields must be equal."""
    if event["event"] != kind:
        return False
    return all(
        _value_matches(name, event.get(to_camel(name.rstrip("_")) if "_" in name else name), value)
        for name, value in expected.items()
    )


def _value_matches(name: str, actual: Any, expected: Any) -> bool:
    if isinstance(expected, Mapping):
        return isinstance(actual, Mapping) and all(
            _value_matches("", actual.get(key), value) for key, value in expected.items()
        )
    if not isinstance(expected, str):
        return bool(actual == expected)
    if name in _SUBSTRING_FIELDS:
        return expected.lower() in str(actual).lower()
    return expected == actual or (not isinstance(actual, str) and expected.lower() == json.dumps(actual))


class Transcript:
    def __init__(self) -> None:
        self.events: list[dict[str, Any]] = []

    def record(self, event: Event) -> None:
        self.events.append(event.to_json())

    def find(self, kind: str, /, since: int = 0, **expected: Any) -> list[dict[str, Any]]:
        return [event for event in self.events[since:] if _event_matches(event, kind, expected)]

    def expect(
        self, kind: str, /, times: int | None = None, since: int = 0, **expected: Any
    ) -> dict[str, Any]:
        """Return the last matching event.

        Fail unless there are `times` matches, or any if `times` is None.
        """
        __tracebackhide__ = True
        matching_events = self.find(kind, since, **expected)
        if not matching_events or times not in (None, len(matching_events)):
            self.fail(
                f"expected {times or 'a'} {kind} event with {expected}, and found {len(matching_events)}"
            )
        return matching_events[-1]

    def expect_no(self, kind: str, /, since: int = 0, **expected: Any) -> None:
        __tracebackhide__ = True
        if matching_events := self.find(kind, since, **expected):
            self.fail(f"expected no {kind} event with {expected}, and found {matching_events[0]}")

    def said(self, agent: str | None = None) -> list[str]:
        """Return the text that `agent` spoke, or that all agents spoke if it is None."""
        return [event["text"] for event in self.find("say") if agent in (None, event["agent"])]

    def fail(self, problem: str) -> None:
        __tracebackhide__ = True
        raise AssertionError(f"{problem}\n{self.conversation()}")

    def conversation(self) -> str:
        lines = []
        for event in self.events:
            if event["event"] in ("user", "say"):
                suffix = " [cut off]" if event.get("interrupted") else ""
                lines.append(f"  {event.get('agent', 'caller')}: {event['text']}{suffix}")
            elif event["event"] not in _HIDDEN_EVENT_TYPES and event.get("matched") is not False:
                details = " ".join(f"{name}={value!r}" for name, value in event.items() if name != "event")
                lines.append(f"    [{event['event']} {details}]")
        return "\n".join(lines)
