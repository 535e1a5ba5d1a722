"""Gives the caller back to an earlier agent: from a child, after a failure, or after a false ending."""

from dataclasses import dataclass

from hookflash.dialog.reply_policy import TurnTrigger
from hookflash.graph.errors import SubtaskError
from hookflash.graph.events import ReturnEvent
from hookflash.session.agent_api.subtask_results import SubtaskResults, build_result
from hookflash.session.core.activation import Activation, ParentLink, TurnReading
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.history import ChatHistory, is_dialogue
from hookflash.session.core.phases import PhaseMachine
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.handoff.activator import Activator
from hookflash.speech.playout import PlayoutQueue

_REROUTE_REASON = "the caller had not finished their request"


@dataclass(frozen=True, kw_only=True)
class ReturnExecutor:
    activator: Activator
    results: SubtaskResults
    stack: ActivationStack
    transitions: TransitionQueue
    phases: PhaseMachine
    history: ChatHistory
    playout: PlayoutQueue
    events: EventBus

    async def return_to_parent(self, child: Activation, failure: str | None) -> None:
        link = child.link
        assert link is not None
        parent, route = link.parent, link.route
        copied_names: list[str] = []
        if failure is None:
            copied_names, failure = self._deliver_result(child, link)
        await self.activator.exit_agent(child, failure or "")
        if self.phases.is_closing:
            return
        parent.view.add_missing(filter(is_dialogue, child.view.items))
        self.activator.make_active(parent)
        self.events.emit_event(
            ReturnEvent(child.agent.name, parent.agent.name, copied_names, success=failure is None)
        )
        parent.resume_after_child()
        if link.result is not None:
            return  # the tool or hook that awaited the child continues
        parent.schedule_turn(TurnTrigger.RETURN)
        if failure is not None:
            self.results.handle_failure(parent, failure, rule=route, apologize=child.fallback is not None)
            return
        if route is not None:
            parent.dialog_state.suppress_rule(route)
            if route.on_return == "resume_intent":
                parent.dialog_state.set_intent(link.intent, parent.dialog_state.confidence)
        if copied_names:
            self.history.add_note(
                parent.view, f"{child.agent.name} has finished and set: {', '.join(copied_names)}."
            )

    async def fall_back(self, failed: Activation, reason: str) -> None:
        """Return the caller from `failed`, which has not been heard, to the agent that they had before."""
        previous = failed.fallback
        assert previous is not None
        self.playout.interrupt(lambda segment: segment.agent == failed.agent.name and not segment.started)
        if failed.link is not None:
            await self.return_to_parent(failed, reason)
            return
        await self.activator.exit_agent(failed, reason)
        await self.restore_agent(previous, reason)

    async def restore_agent(self, exited: Activation, reason: str) -> None:
        if self._can_reenter:
            self.results.handle_failure(await self.activator.reenter_agent(exited), reason)

    async def reroute(self, reading: TurnReading) -> None:
        """Make the reader of a turn's first part active again, so that it reads the whole turn."""
        router, activations = reading.reader, self.stack.activations
        reading.record_reroute()
        while activations and activations[-1] is not router:
            activations[-1].mute()
            await self.activator.exit_agent(activations[-1], _REROUTE_REASON)
        self.history.add_note(router.view, f"The transfer was undone: {_REROUTE_REASON}.")
        if activations:
            if not self.phases.is_closing:
                self.activator.make_active(router)
        elif self._can_reenter:
            await self.activator.reenter_agent(router)

    @property
    def _can_reenter(self) -> bool:
        return not self.phases.is_closing and not self.transitions.has_waiting_hard_swap

    def _deliver_result(self, child: Activation, link: ParentLink) -> tuple[list[str], str | None]:
        """Return the names of the parent's fields that were set, and the reason if delivery failed."""
        fields = child.dialog_state.fields
        if link.result is not None:
            try:
                if not link.result.done():
                    link.result.set_result(build_result(child.agent, fields))
            except SubtaskError as error:
                return [], str(error)
            return [], None
        try:
            return self.results.copy_result(link.parent, fields, link.route.map if link.route else None), None
        except Exception as error:  # from a user's validator
            self.events.report_error("rule", error, link.parent.agent.name)
            return [], f"the result of {child.agent.name} could not be taken"
