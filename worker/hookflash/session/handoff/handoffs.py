"""Executes a handoff or a hard swap.

A graceful handoff has two stages. At the commit, the hooks run and the new agent starts its first reply,
which is queued behind the old agent's speech. It is complete when that speech has been played.
"""

from dataclasses import dataclass

from livekit.agents import APITimeoutError

from hookflash.graph.errors import HookError, ProviderError
from hookflash.graph.events import Outcome
from hookflash.session.agent_api.context import AgentContextFactory
from hookflash.session.agent_api.subtask_results import SubtaskResults
from hookflash.session.core.activation import Activation
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.phases import PhaseMachine
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import FallbackRequest, HandoffRequest
from hookflash.session.core.user_code import UserCodeRunner
from hookflash.session.generation.opening_predictor import OpeningPredictor
from hookflash.session.handoff.activation_factory import ActivationFactory
from hookflash.session.handoff.activator import Activator
from hookflash.session.handoff.returns import ReturnExecutor
from hookflash.session.media.agent_output import AgentOutput
from hookflash.speech.playout import PlayoutQueue
from hookflash.tasks import StateCondition, TaskSet


@dataclass(frozen=True, kw_only=True)
class HandoffPreparer:
    """Does everything that can fail while the old agent is still entered."""

    has_audio: bool
    output: AgentOutput
    models: ModelResolver
    user_code: UserCodeRunner
    agent_contexts: AgentContextFactory
    phases: PhaseMachine
    changes: StateCondition

    async def prepare_handoff(self, request: HandoffRequest, previous: Activation) -> None:
        target = request.target
        if request.origin is not None and request.announce:
            self.output.say_text(request.origin, request.announce, is_announcement=True)
        if self.models.has_llm(target):
            self.models.get_llm(target)
        if self.has_audio:
            self.models.get_tts_client(target)
            self.models.get_recognition_config(target)
        if request.route is None or (hook := request.route.on_handoff) is None:
            return
        context = self.agent_contexts.create_context(previous)
        task = self.user_code.start(
            "on_handoff",
            lambda: hook(context, request.payload),
            request.timeout or None,
            blocks_transitions=True,
        )
        await self.changes.wait_until(lambda: task.is_done or request.outcome or self.phases.is_closing)
        task.cancel()
        if task.failure is not None:
            raise HookError(f"on_handoff to {target.name} failed: {task.failure!r}") from task.failure


@dataclass(frozen=True, kw_only=True)
class HandoffExecutor:
    preparer: HandoffPreparer
    factory: ActivationFactory
    activator: Activator
    returns: ReturnExecutor
    results: SubtaskResults
    opening_predictor: OpeningPredictor
    stack: ActivationStack
    transitions: TransitionQueue
    phases: PhaseMachine
    playout: PlayoutQueue
    events: EventBus
    tasks: TaskSet
    changes: StateCondition

    async def execute_handoff(self, request: HandoffRequest) -> None:
        previous = self.stack.active
        try:
            await self.preparer.prepare_handoff(request, previous)
            entering = self.factory.create_activation(request, previous)
        except Exception as error:
            await self._handle_preparation_error(request, previous, error)
            return
        if request.outcome or self.phases.is_closing:
            return
        self.transitions.record_hop(previous.agent.name, request.target.name)
        exit_failure = None if request.come_back else await self._exit_previous_agents(previous, entering)
        if self.phases.is_closing or (request.outcome and self.transitions.has_waiting_hard_swap):
            return
        self.transitions.record_entry(request, entering)
        if request.returns is not None:
            self.factory.request_reply_to_tool_output(entering, request.returns)
        if request.outcome is not None:
            entering.mute()
        if (failure := await self.activator.enter_agent(entering, request.timeout)) is not None:
            self.transitions.resolve_handoff(request, get_failure_outcome(failure), failure)
            await self.returns.fall_back(entering, str(failure))
            return
        entering.start_turn_loop()
        if request.is_hard:
            self.transitions.resolve_handoff(request, "success", exit_failure)
        else:
            self.opening_predictor.record_handoff(previous.agent, request)
            self.tasks.spawn(self._wait_for_completion(request, entering))

    async def _handle_preparation_error(
        self, request: HandoffRequest, previous: Activation, error: Exception
    ) -> None:
        self.events.report_error("handoff", error)
        self.transitions.resolve_handoff(request, "error", error)
        if self.stack.activations:
            self.results.handle_failure(previous, str(error), rule=request.route, result=request.result)
        else:  # the handoff that this one superseded had already exited the old agent
            await self.returns.restore_agent(previous, str(error))

    async def _exit_previous_agents(self, previous: Activation, entering: Activation) -> HookError | None:
        activations = self.stack.activations
        root = activations[0] if activations else previous.fallback or previous
        inherited_count = len(previous.view.items)
        failure = await self.activator.unwind_stack(f"{entering.agent.name} took the call")
        entering.set_fallback(root)
        if previous.view in entering.view.ancestors:
            entering.view.add_missing(previous.view.items[inherited_count:])  # what `on_exit` said
        return failure

    async def _wait_for_completion(self, request: HandoffRequest, entered: Activation) -> None:
        draining = [segment for segment in self.playout.segments if segment.agent != entered.agent.name]

        def is_complete() -> bool:
            is_preparing_reply = self.transitions.is_agent_working or not self.playout.is_idle
            has_begun = entered.fallback is None or entered is not self.stack.active or not is_preparing_reply
            return bool(request.outcome) or (
                has_begun and all(segment.finished.is_set() for segment in draining)
            )

        if await self.changes.wait_until(is_complete, request.timeout) or entered.fallback is None:
            self.transitions.resolve_handoff(request, "success")
        else:
            error = TimeoutError(
                f"{request.target.name} did not begin within the timeout of {request.timeout} s"
            )
            self.transitions.submit_transition(FallbackRequest(entered, error))


def get_failure_outcome(error: Exception) -> Outcome:
    cause: BaseException | None = error
    while isinstance(cause, HookError | ProviderError):
        cause = cause.__cause__
    return "timeout" if isinstance(cause, TimeoutError | APITimeoutError) else "error"
