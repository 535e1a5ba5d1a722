"""Builds the `DialogContext` that a turn is decided against."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from hookflash.dialog.context import DialogContext
from hookflash.dialog.state import DialogState
from hookflash.graph.app import App
from hookflash.graph.rules import Rule
from hookflash.lines.line import Line
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.user_state import UserState


@dataclass(eq=False, kw_only=True)
class DialogContextFactory:
    app: App
    line: Line
    clock: Callable[[], datetime]
    is_delegate: bool
    user_state: UserState
    models: ModelResolver
    _disabled_rules: set[Rule] = field(init=False, default_factory=set)

    def create_context(self, dialog_state: DialogState) -> DialogContext:
        """A delegate sees neither the call's state nor its `always` rules."""
        always = tuple(rule for rule in self.app.always if rule not in self._disabled_rules)
        now = self._get_local_time()
        return DialogContext(
            {} if self.is_delegate else dict(self.user_state.state),
            self.line.caller,
            now,
            self.app.region,
            self.models.has_llm(dialog_state.agent),
            () if self.is_delegate else always,
            is_open=now in self.app.get_opening_hours(),
            open_queues={
                queue.name: now in self.app.get_opening_hours(queue.name) for queue in self.app.queues
            },
        )

    def _get_local_time(self) -> datetime:
        """A naive time from the clock is taken to be in the app's time zone already."""
        now = self.clock()
        return now.astimezone(ZoneInfo(self.app.timezone)) if now.tzinfo else now

    def disable_always_rule(self, rule: Rule) -> None:
        """Keep `rule` from firing again in this call."""
        self._disabled_rules.add(rule)
