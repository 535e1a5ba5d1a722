"""The recent events of a live call, numbered so that a console can poll for new ones."""

import time
from collections import deque
from typing import Any

from hookflash.graph.events import ConditionCheckEvent, Event, UsageEvent

MAX_BUFFERED_EVENTS = 2000


class EventBuffer:
    def __init__(self) -> None:
        self._entries: deque[tuple[int, float, Event]] = deque(maxlen=MAX_BUFFERED_EVENTS)
        self._last_sequence_number = 0

    @property
    def last_sequence_number(self) -> int:
        return self._last_sequence_number

    def add_event(self, event: Event) -> None:
        """Number `event` and buffer it. Usage and condition check events are numbered but not buffered."""
        self._last_sequence_number += 1
        if not isinstance(event, UsageEvent | ConditionCheckEvent):
            self._entries.append((self._last_sequence_number, time.time(), event))

    def list_events(self, after_sequence_number: int) -> list[dict[str, Any]]:
        return [
            {"seq": sequence_number, "at": timestamp, **event.to_json()}
            for sequence_number, timestamp, event in self._entries
            if sequence_number > after_sequence_number
        ]
