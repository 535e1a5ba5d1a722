"""Starts generations, and holds preemptive ones until a request matches them."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from livekit.agents import llm

from hookflash.session.core.activation import Activation
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.generation.llm import Generation, LLMGeneration
from hookflash.session.generation.realtime import RealtimeConnection, RealtimeGeneration
from hookflash.session.generation.request import LLMRequest
from hookflash.session.media.agent_output import SpeechSynthesizer
from hookflash.tasks import TaskSet


@dataclass(eq=False, kw_only=True)
class GenerationPool:
    model_timeout: float
    has_audio: bool
    models: ModelResolver
    synthesizer: SpeechSynthesizer
    turns: UserTurnQueue
    tasks: TaskSet
    _preemptive: dict[Hashable, Generation] = field(init=False, default_factory=dict)

    def take_generation(self, activation: Activation, request: LLMRequest) -> Generation:
        """Return the preemptive generation for `request` if it has not failed, or else a new one."""
        if (generation := self._preemptive.pop(request.key, None)) is not None:
            if generation.error is None and generation.segment.error is None:
                return generation
            generation.discard()
        if isinstance(self.models.get_llm(request.agent), llm.RealtimeModel):
            return self._start_realtime(activation, request)
        return self._start_llm(request)

    def start_preemptive(self, request: LLMRequest) -> Generation:
        key = request.key
        if key not in self._preemptive:
            self._preemptive[key] = self._start_llm(request)
        return self._preemptive[key]

    def discard_preemptive(self, key: Hashable) -> None:
        if (generation := self._preemptive.pop(key, None)) is not None:
            generation.discard()

    def discard_all(self) -> None:
        while self._preemptive:
            self._preemptive.popitem()[1].discard()

    def _start_llm(self, request: LLMRequest) -> Generation:
        return LLMGeneration(request, self.model_timeout, self.models, self.synthesizer, self.tasks)

    def _start_realtime(self, activation: Activation, request: LLMRequest) -> Generation:
        connection = activation.get_or_create_resource(
            RealtimeConnection,
            lambda: RealtimeConnection(activation=activation, models=self.models, tasks=self.tasks),
        )
        return RealtimeGeneration(
            request,
            self.model_timeout,
            has_audio=self.has_audio,
            connection=connection,
            models=self.models,
            turns=self.turns,
            tasks=self.tasks,
        )
