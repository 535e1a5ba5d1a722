"""Runs a child agent that a hook or tool awaits."""

import asyncio
from dataclasses import dataclass
from typing import Any

from hookflash.graph.agent import Agent
from hookflash.graph.errors import AuthorError, SubtaskError
from hookflash.graph.history import History
from hookflash.session.core.activation import Activation
from hookflash.session.core.phases import PhaseMachine
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import HandoffRequest
from hookflash.session.core.user_code import get_current_user_code, pause_timeout
from hookflash.tasks import StateCondition


@dataclass(frozen=True, kw_only=True)
class ChildRunner:
    transitions: TransitionQueue
    phases: PhaseMachine
    changes: StateCondition

    async def run_child(
        self, parent: Activation, agent: Agent, payload: Any, announce: str | None, history: History | None
    ) -> Any:
        user_code = get_current_user_code()
        if user_code is None or user_code.blocks_transitions:
            raise AuthorError(
                "ask() works in tools, on_enter and on_user_turn_completed, which the agent waits for"
            )
        result: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        request = HandoffRequest(
            target=agent,
            origin=parent,
            payload=payload,
            announce=announce,
            history=history,
            come_back=True,
            result=result,
        )
        user_code.mark_has_child()
        with pause_timeout():
            async with parent.child_lock:
                await self._wait_for_turn(parent)
                self.transitions.validate_handoff(request)
                self.transitions.submit_transition(request)
                await self.changes.wait_until(
                    lambda: result.done() or (request.outcome and request.entered is None)
                )
                if not result.done():
                    raise SubtaskError(f"{agent.name} was not entered: {request.error or request.outcome}")
                await self.changes.wait_until(lambda: request.entered is None or request.entered.has_exited)
                return result.result()

    async def _wait_for_turn(self, parent: Activation) -> None:
        def has_lost_call() -> bool:
            return parent.has_exited or self.phases.is_closing

        await self.changes.wait_until(lambda: has_lost_call() or self.transitions.can_take_turn(parent))
        if has_lost_call():
            raise SubtaskError(f"{parent.agent.name} no longer has the call")
