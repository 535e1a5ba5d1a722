"""Starts the opening of a router's most likely silent handoff target while the router's LLM runs."""

from collections import Counter, deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from hookflash.dialog.reply_policy import RouterOrigin
from hookflash.dialog.state import DialogState
from hookflash.graph.agent import Agent
from hookflash.graph.errors import HookflashError
from hookflash.graph.graph import Graph
from hookflash.graph.history import History
from hookflash.session.core.activation import Activation
from hookflash.session.core.history import HistoryView
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.transitions import HandoffRequest
from hookflash.session.core.user_state import UserState
from hookflash.session.generation.llm import Generation
from hookflash.session.generation.pool import GenerationPool
from hookflash.session.generation.request import RequestBuilder
from hookflash.tasks import TaskSet

_RECENT_HANDOFF_COUNT = 10


@dataclass
class HandoffStatistics:
    """Where one agent's LLM has recently sent callers, in any call of this process."""

    recent_targets: deque[str | None] = field(default_factory=lambda: deque(maxlen=_RECENT_HANDOFF_COUNT))
    """None for an announced handoff, whose announcement already hides the opening's latency."""
    excluded_targets: set[str] = field(default_factory=set)
    """Targets that were ever given anything other than exactly the whole history."""

    def record_handoff(self, request: HandoffRequest, policy: History) -> None:
        has_whole_history = policy.mode == "full" and not (request.route and request.route.input_filter)
        has_extra_input = (
            request.payload is not None or request.passed_fields or request.summary or request.returns
        )
        if not has_whole_history or has_extra_input or request.come_back:
            self.excluded_targets.add(request.target.name)
        elif request.is_by_llm:
            self.recent_targets.append(None if request.announce else request.target.name)

    def get_likeliest_silent_target(self) -> str | None:
        counts = Counter(name for name in self.recent_targets if name and name not in self.excluded_targets)
        return counts.most_common(1)[0][0] if counts else None


_statistics: WeakKeyDictionary[Agent, HandoffStatistics] = WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True)
class OpeningPredictor:
    graph: Graph
    has_audio: bool
    pool: GenerationPool
    requests: RequestBuilder
    models: ModelResolver
    user_state: UserState
    tasks: TaskSet

    def record_handoff(self, source: Agent, request: HandoffRequest) -> None:
        policy = request.history or History.of(self.graph.app.history)
        _statistics.setdefault(source, HandoffStatistics()).record_handoff(request, policy)

    def can_speculate(self, active_agent: Agent, speaker: Agent) -> bool:
        is_enabled = self.has_audio and self.models.get_turn_handling(active_agent).speculate
        return is_enabled and self.models.get_text_llm(speaker) is not None

    def start_likely_opening(self, router: Activation, router_reply: Generation) -> None:
        """The target must use the router's LLM, which has already been sent this history."""
        statistics = _statistics.get(router.agent)
        name = (
            statistics.get_likeliest_silent_target() if statistics and not router_reply.segment.text else None
        )
        target = self.graph.agents.get(name) if name else None
        if target is None or not target.opening or not self.user_state.meets_requirement(target.requires):
            return
        if self.models.get_spec("llm", target) != self.models.get_spec("llm", router.agent):
            return
        origin = (
            RouterOrigin(router.dialog_state, None)
            if router.agent.role in ("router", "orchestrator")
            else None
        )
        activation = Activation(
            DialogState.begin(target), HistoryView(list(router.view.items)), router=origin
        )
        try:
            if self.can_speculate(router.agent, target):
                opening = self.pool.start_preemptive(self.requests.build_request(activation))
                self.tasks.spawn(self._discard_if_router_speaks(opening.request.key, router_reply))
        except HookflashError:  # the real handoff will report it
            return

    async def _discard_if_router_speaks(self, key: Hashable, router_reply: Generation) -> None:
        await router_reply.first_output.wait()
        if router_reply.segment.text.strip():
            self.pool.discard_preemptive(key)
