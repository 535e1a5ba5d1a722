"""Plays an agent's generated reply, and runs the tools that it calls."""

from collections.abc import Sequence
from dataclasses import dataclass

from hookflash.dialog.reply_policy import TurnTrigger
from hookflash.dialog.state import ExitRequest
from hookflash.graph.app import App
from hookflash.graph.errors import ProviderError
from hookflash.graph.fields import Gather
from hookflash.session.core.activation import Activation
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import FallbackRequest
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.generation.llm import Generation
from hookflash.session.generation.opening_predictor import OpeningPredictor
from hookflash.session.generation.pool import GenerationPool
from hookflash.session.generation.request import RequestBuilder
from hookflash.session.media.agent_output import AgentOutput
from hookflash.session.media.user_activity import UserActivity
from hookflash.session.tools.builtin import ToolCatalog
from hookflash.session.tools.executor import ToolExecutor
from hookflash.session.turn.rule_actions import RuleActions
from hookflash.speech.playout import PlayoutQueue
from hookflash.tasks import StateCondition


@dataclass(frozen=True, kw_only=True)
class ReplyStarter:
    requests: RequestBuilder
    pool: GenerationPool
    turns: UserTurnQueue
    output: AgentOutput

    def start_reply(
        self, speaker: Activation, instructions: Sequence[str], *, with_tools: bool
    ) -> Generation:
        """Start one generation for all unanswered turns and requested replies, and queue its speech."""
        handles = speaker.take_requested_replies()
        requested_instructions = [handle.instructions for handle in handles if not handle.is_dropped]
        request = self.requests.build_request(
            speaker, [*requested_instructions, *instructions], with_tools=with_tools
        )
        generation = self.pool.take_generation(speaker, request)
        segment, had_greeted = generation.segment, speaker.has_greeted
        answered_turns = self.turns.take_turns(speaker)
        speaker.mark_reply_started()

        def requeue_if_unplayed() -> None:
            if (
                segment.interrupted
                and not segment.started
                and segment.error is None
                and not speaker.has_run_tools
            ):
                speaker.set_has_greeted(had_greeted)
                speaker.requeue_replies(handles)
                self.turns.restore_turns(answered_turns)

        for handle in handles:
            handle.attach_segment(segment)
        segment.add_finish_callback(requeue_if_unplayed)
        self.output.play_segment(speaker, segment)
        return generation


@dataclass(frozen=True, kw_only=True)
class ReplyRunner:
    app: App
    is_delegate: bool
    starter: ReplyStarter
    opening_predictor: OpeningPredictor
    tool_catalog: ToolCatalog
    executor: ToolExecutor
    rule_actions: RuleActions
    output: AgentOutput
    playout: PlayoutQueue
    activity: UserActivity
    turns: UserTurnQueue
    transitions: TransitionQueue
    events: EventBus
    changes: StateCondition

    def start_requested_replies(self, speaker: Activation) -> None:
        """For a hook or tool that awaits its own reply. No tools are offered, because it blocks the turn."""
        speaker.set_has_spoken(True)
        generation = self.starter.start_reply(speaker, (), with_tools=False)

        def report_generation_error() -> None:
            if generation.error is not None and not generation.segment.interrupted:
                self._handle_llm_error(speaker, generation.error)

        generation.segment.add_finish_callback(report_generation_error)

    async def run_reply(
        self,
        speaker: Activation,
        trigger: TurnTrigger,
        instructions: Sequence[str],
        asked_field: Gather | None,
    ) -> None:
        """`asked_field` is awaited from the start of the reply's playout."""
        turn_count, dialog_state = self.turns.turn_count, speaker.dialog_state
        generation = self.starter.start_reply(speaker, instructions, with_tools=self._can_run_tools)
        segment = generation.segment
        segment.add_start_callback(lambda: dialog_state.await_field(asked_field))
        if trigger is TurnTrigger.USER_TURN:
            self.opening_predictor.start_likely_opening(speaker, generation)
        await self._wait_for_generation(generation)
        if segment.text.strip():
            speaker.set_has_spoken(True)

        if segment.interrupted or turn_count != self.turns.turn_count:
            return
        if generation.error is not None:
            self._handle_llm_error(speaker, generation.error)
            return
        dialog_state.reset_misses()
        if not self.transitions.can_take_turn(speaker):
            if generation.tool_calls:
                speaker.schedule_turn_if_idle(trigger)
        elif generation.tool_calls and self._can_run_tools:
            await self._run_tools(speaker, generation)
        elif self.is_delegate:
            dialog_state.update_fields(
                {"response": dialog_state.fields.get("response", segment.text.strip())}
            )
            dialog_state.request_exit(ExitRequest.FINISH)
            speaker.schedule_turn(TurnTrigger.STATE_CHANGE)
        elif not speaker.has_spoken:
            self.output.apologize_for_error(speaker)

    @property
    def _can_run_tools(self) -> bool:
        return self.turns.tool_round_count < self.app.limits.max_tool_rounds

    async def _wait_for_generation(self, generation: Generation) -> None:
        segment = generation.segment
        try:
            await generation.wait()
            if generation.tool_calls and not segment.started:  # the caller may be retracting the request
                await self.changes.wait_until(lambda: not self.activity.has_pending_turn)
        except BaseException:
            self.playout.interrupt(lambda queued: queued is segment and not queued.complete)
            raise

    def _handle_llm_error(self, speaker: Activation, error: ProviderError) -> None:
        self.events.report_error("llm", error, speaker.agent.name)
        speaker.dialog_state.record_miss()
        is_at_limit = speaker.dialog_state.miss_count >= self.app.limits.failures_to_escalate
        if self.is_delegate or (is_at_limit and self.app.queues):
            self.rule_actions.fail_agent(speaker, str(error))
        elif speaker.fallback is not None:
            self.transitions.submit_transition(FallbackRequest(speaker, error))
        else:
            self.output.apologize_for_error(speaker)

    async def _run_tools(self, speaker: Activation, generation: Generation) -> None:
        self.turns.record_tool_round()
        speaker.mark_tools_started(generation.tool_calls)
        # Not the request's tools: those of a preemptive generation write to a copy of the dialog state.
        tools = self.tool_catalog.get_tools(speaker).function_tools
        batch = await self.executor.run_batch(speaker, generation.tool_calls, tools, generation.segment)
        if batch.transition is not None:
            self.rule_actions.submit_tool_transition(speaker, batch.transition)
        elif any(call.error or (call.needs_reply and not call.is_builtin) for call in batch.invocations):
            speaker.schedule_turn(TurnTrigger.TOOL_RESULTS)
        else:
            speaker.schedule_turn(TurnTrigger.STATE_CHANGE)
            speaker.set_has_spoken(not any(call.is_builtin for call in batch.invocations))
