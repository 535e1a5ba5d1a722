"""Preemptive generation: starts a reply before the caller's turn has ended. It runs no tool or hook."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field, replace

from livekit.agents import llm

from hookflash.dialog.decisions import GenerateReply, decide
from hookflash.dialog.nlu import interpret_turn
from hookflash.graph.turn_handling import TurnCompletion
from hookflash.session.core.activation import Activation
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.history import HistoryView
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.protocols import TranscriptKind
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.generation.llm import Generation
from hookflash.session.generation.opening_predictor import OpeningPredictor
from hookflash.session.generation.pool import GenerationPool
from hookflash.session.generation.request import RequestBuilder, normalize_transcript
from hookflash.session.media.turn_completion import TurnClassifier
from hookflash.session.media.user_activity import UserActivity
from hookflash.session.media.user_text_masker import UserTextMasker
from hookflash.speech.playout import PlayoutQueue
from hookflash.tasks import TaskSet

_MAX_ATTEMPTS_PER_TURN: dict[TranscriptKind, int] = {"interim": 1, "provisional": 3}
"""Counted separately, so that interim transcripts cannot exhaust the limit before the final one."""
_INCOMPLETE_TURN_LEAD_SECONDS = 1.0
_MAX_INCOMPLETE_TURN_DELAY_SECONDS = 1.5
"""An incomplete turn usually continues, so its reply starts only shortly before `max_delay` expires."""


@dataclass(eq=False, kw_only=True)
class PreemptiveGenerator:
    pool: GenerationPool
    requests: RequestBuilder
    opening_predictor: OpeningPredictor
    classifier: TurnClassifier
    text_masker: UserTextMasker
    activity: UserActivity
    playout: PlayoutQueue
    stack: ActivationStack
    turns: UserTurnQueue
    transitions: TransitionQueue
    contexts: DialogContextFactory
    models: ModelResolver
    tasks: TaskSet
    _preparation: asyncio.Task[None] | None = field(init=False, default=None)
    _reply: Generation | None = field(init=False, default=None)
    _transcript: str | None = field(init=False, default=None)
    _turn_count: int = field(init=False, default=0)
    _attempt_counts: Counter[TranscriptKind] = field(init=False, default_factory=Counter)

    def speculate(self, text: str, kind: TranscriptKind) -> None:
        """Start the reply to `text`, after which the caller has paused, if the LLM would give it."""
        active = self.stack.active
        if self._turn_count != self.turns.turn_count:
            self._turn_count, self._attempt_counts = self.turns.turn_count, Counter()
        if self._attempt_counts and normalize_transcript(text) == self._transcript:
            return
        self.discard_generations()
        if self._attempt_counts[kind] >= _MAX_ATTEMPTS_PER_TURN[kind]:
            return
        has_turn_hook = active.agent.on_user_turn_completed or active.agent_adapter is not None
        is_idle = not self.transitions.is_agent_working and self.playout.is_idle
        if active.has_greeted and not has_turn_hook and is_idle:
            self._attempt_counts[kind] += 1
            self._transcript = normalize_transcript(text)
            self._preparation = self.tasks.spawn(self._prepare_reply(active, text))

    async def has_early_tool_call(self) -> bool:
        """Wait for the first output of the preemptive reply, if there is one."""
        if self._preparation is not None:
            await asyncio.wait([self._preparation])
        if (reply := self._reply) is None:
            return False
        await reply.first_output.wait()
        return bool(reply.tool_calls)

    def discard_generations(self) -> None:
        if self._preparation is not None and self._preparation is not asyncio.current_task():
            self._preparation.cancel()
        self._reply = self._transcript = None
        self.pool.discard_all()

    async def _prepare_reply(self, active: Activation, text: str) -> None:
        try:
            if self.opening_predictor.can_speculate(
                active.agent, active.agent
            ) and self.transitions.can_take_turn(active):
                await self._start_reply(active, text)
        except Exception:  # the real turn will raise the same error, and report it
            self.discard_generations()

    async def _start_reply(self, active: Activation, text: str) -> None:
        is_incomplete = self.classifier.get_completion(text) is TurnCompletion.INCOMPLETE
        if is_incomplete:
            delay = self.models.get_turn_handling(active.agent).max_delay - _INCOMPLETE_TURN_LEAD_SECONDS
            await asyncio.sleep(min(delay, _MAX_INCOMPLETE_TURN_DELAY_SECONDS))
            if self.activity.is_active:
                return
        message = llm.ChatMessage(role="user", content=[self.text_masker.mask_user_text(text)])
        dialog_state = active.dialog_state.copy()
        provisional = replace(
            active, dialog_state=dialog_state, view=HistoryView([*active.view.items, message])
        )
        await interpret_turn(text, dialog_state, self.contexts.create_context(dialog_state))
        decision = decide(dialog_state, self.contexts.create_context(dialog_state))
        if isinstance(decision, GenerateReply) and self.activity.has_pending_turn:
            self._reply = self.pool.start_preemptive(self.requests.build_request(provisional))
            if not is_incomplete:
                self.opening_predictor.start_likely_opening(provisional, self._reply)
