"""Ends a hold or a callback dialog when the caller says something that matches an urgent intent."""

import asyncio

from hookflash.desk.escalation.live_call import LiveCall
from hookflash.desk.escalation.state import EscalationState
from hookflash.desk.states import ON_HOLD_STATES


class UrgentIntentMonitor:
    def __init__(self, call: LiveCall, escalation: EscalationState) -> None:
        self._call = call
        self._escalation = escalation
        self._checks: set[asyncio.Task[None]] = set()

    @property
    def is_enabled(self) -> bool:
        return self._call.session.has_urgent_intents

    def check_text(self, text: str) -> None:
        if self.is_enabled and not self._call.is_closed:
            check = self._call.tasks.spawn(self._hand_back_if_urgent(text))
            self._checks.add(check)
            check.add_done_callback(self._checks.discard)

    async def wait_for_checks(self) -> None:
        if self._checks:
            await asyncio.wait(self._checks)

    async def _hand_back_if_urgent(self, text: str) -> None:
        # On hold, the rule that queued the caller does not fire again: that would restart the dialing.
        intent = await self._call.session.match_urgent_intent(
            text, can_repeat_rule=self._escalation.state == "callback"
        )
        if intent is not None and self._escalation.state in (*ON_HOLD_STATES, "callback"):
            self._call.hand_back(
                note=f"The caller's words matched the urgent intent {intent}.", intent=intent
            )
