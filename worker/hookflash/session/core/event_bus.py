"""Masks a call's events, delivers them to its subscribers, and reports its errors."""

import logging
import traceback
from collections.abc import Callable
from typing import Any

from hookflash.dialog.state import DialogState
from hookflash.graph.errors import HookflashError
from hookflash.graph.events import ErrorEvent, Event, UsageEvent
from hookflash.session.core.event_masking import mask_event
from hookflash.session.core.masking import SensitiveValueMasker

logger = logging.getLogger("hookflash")


class EventBus:
    def __init__(self, masker: SensitiveValueMasker, get_active_state: Callable[[], DialogState]) -> None:
        self._masker = masker
        self._get_active_state = get_active_state
        self._subscribers: list[Callable[[Event], None]] = []

    def subscribe(self, callback: Callable[[Event], None]) -> Callable[[], None]:
        """Return a function that unsubscribes `callback`."""
        self._subscribers.append(callback)
        return lambda: self._subscribers.remove(callback) if callback in self._subscribers else None

    def emit_event(self, event: Event) -> None:
        event = mask_event(event, self._masker)
        for subscriber in tuple(self._subscribers):
            try:
                subscriber(event)
            except Exception:
                logger.exception("a subscriber failed on a %s event", event.event)

    def report_error(self, source: Any, error: BaseException, agent_name: str = "") -> None:
        is_own_error = isinstance(error, HookflashError)
        self._masker.register_values(self._get_active_state())  # user code may have just set one
        message = self._masker.mask_diagnostic(
            str(error) if is_own_error else f"{type(error).__name__}: {error}"
        )
        logger.error("%s: %s%s", source, message, _format_frames(error.__cause__ if is_own_error else error))
        self.emit_event(ErrorEvent(source, message, agent_name or self._get_active_state().agent.name))

    def report_usage(self, kind: Any, model: str, amounts: dict[str, Any]) -> None:
        self.emit_event(UsageEvent(self._get_active_state().agent.name, kind, model, **amounts))


def _format_frames(error: BaseException | None) -> str:
    """Return every frame of `error`. `traceback.format_exception` would include the unmasked message."""
    frames = traceback.format_tb(error.__traceback__) if error else []
    return "".join(["\n", *frames]).rstrip()
