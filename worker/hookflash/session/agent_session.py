"""`AgentSession`: the public interface of one call."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any, Protocol
from zoneinfo import ZoneInfo

from livekit.agents import llm

from hookflash.dialog.always_rules import find_urgent_route, get_urgent_intents
from hookflash.dialog.state import DialogState
from hookflash.dialog.values import Locale
from hookflash.graph.agent import Agent
from hookflash.graph.app import App
from hookflash.graph.calls import Caller, CheckpointStore
from hookflash.graph.events import (
    ErrorEvent,
    EscalationEvent,
    Event,
    Outcome,
    SayEvent,
    ToolEvent,
    UsageEvent,
    UserEvent,
)
from hookflash.graph.graph import Graph
from hookflash.graph.history import History, HistoryMode
from hookflash.graph.payloads import validate_payload
from hookflash.graph.rules import Target
from hookflash.lines.line import Line
from hookflash.lines.text import TextLine
from hookflash.session.agent_api.context import AgentContext
from hookflash.session.core.delegate_run import DelegateRun
from hookflash.session.core.escalation import EscalationOptions, SavedEscalation
from hookflash.session.core.history import create_chat_context
from hookflash.session.core.log_masking import mask_logs_in_current_context
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.phases import Phase
from hookflash.session.core.speech_handle import SpeechHandle
from hookflash.session.core.tool_journal import ToolJournal
from hookflash.session.core.transitions import HandoffRequest
from hookflash.session.core.user_code import get_current_user_code
from hookflash.session.core.user_state import UserState, create_state
from hookflash.session.media.transcriber import Transcriber
from hookflash.session.runtime import SessionConfig, SessionRuntime
from hookflash.speech.text_chunking import split_sentences

_EVENTS_FORWARDED_TO_PARENT = (ToolEvent, UsageEvent, ErrorEvent)


class EscalationHandler(Protocol):
    async def escalate(self, session: AgentSession, request: EscalationOptions) -> None:
        """Called while the announcement plays. It ends by resuming or closing `session`.

        If it returns or raises with the call still on hold, the agent apologizes and continues.
        """


@dataclass(frozen=True)
class _Delegation:
    """What a delegate's session gets from its parent."""

    run: DelegateRun
    user_state: UserState
    masker: SensitiveValueMasker
    journal: ToolJournal
    names: Sequence[str]
    """The delegate and those that enclose it, outermost first."""


class AgentSession:
    """Models that are given here override the app's, and `llm=False` means no LLM.

    `model_override(kind, agent)` replaces each agent's own choice of model, for tests.
    """

    def __init__(
        self,
        project: Graph | App | Agent,
        line: Line | None = None,
        *,
        entry: Target | None = None,
        payload: Any = None,
        state: Mapping[str, Any] | None = None,
        userdata: Any = None,
        stt: Any = None,
        llm: Any = None,
        tts: Any = None,
        vad: Any = None,
        model_override: Callable[[str, Agent], Any] | None = None,
        call_id: str | None = None,
        thread_id: str | None = None,
        checkpoints: CheckpointStore | None = None,
        desk: EscalationHandler | None = None,
        now: Callable[[], datetime] | None = None,
        _delegation: _Delegation | None = None,
    ) -> None:
        self.graph = graph = Graph.of(project)
        self.line = line = line or TextLine()
        self.id = call_id or uuid.uuid4().hex
        self.thread_id = thread_id
        agent = graph.resolve(entry or graph.app.numbers.get(line.caller.dialled or "") or graph.entry)
        if payload is not None:
            payload = validate_payload(payload, agent.name, agent.accepts)
        clock = now or (lambda: datetime.now(ZoneInfo(graph.app.timezone)))
        if _delegation is None:
            user_state = UserState(create_state(graph.app, state or {}), userdata)
            masker = SensitiveValueMasker(
                graph, lambda: Locale(clock().date(), graph.app.region), lambda: user_state.state
            )
        else:
            user_state, masker = _delegation.user_state, _delegation.masker
        self._config = SessionConfig(
            session=self,
            graph=graph,
            line=line,
            entry_state=DialogState.begin(agent, payload),
            user_state=user_state,
            masker=masker,
            model_overrides={
                "stt": stt,
                "llm": llm,
                "tts": tts,
                "vad": vad,
                "model_override": model_override,
            },
            clock=clock,
            thread_id=thread_id,
            checkpoints=checkpoints,
            run_escalation=partial(desk.escalate, self) if desk is not None else None,
            create_delegate_session=self.create_delegate_session,
            delegate_run=_delegation.run if _delegation else None,
            delegate_names=_delegation.names if _delegation else (),
            journal=_delegation.journal if _delegation else ToolJournal(),
        )
        self._runtime = SessionRuntime(self._config)

    @property
    def agent(self) -> Agent:
        return self._runtime.stack.active.agent

    @property
    def caller(self) -> Caller:
        return self.line.caller

    @property
    def state(self) -> Any:
        return self._config.user_state.state

    @property
    def userdata(self) -> Any:
        return self._config.user_state.userdata

    @property
    def history(self) -> llm.ChatContext:
        """The whole call, with the agents' words as far as they were played."""
        return create_chat_context(self._runtime.history.items)

    @property
    def path(self) -> list[str]:
        return list(self._runtime.stack.path)

    @property
    def fields(self) -> dict[str, Any]:
        """Every field that has been gathered, with sensitive values masked."""
        return self._runtime.field_recorder.get_masked_values()

    @property
    def closed(self) -> bool:
        return self._runtime.phases.is_closing

    def subscribe(self, callback: Callable[[Event], None]) -> Callable[[], None]:
        return self._runtime.events.subscribe(callback)

    def emit(self, event: Event) -> None:
        """Mask `event` and deliver it to the subscribers."""
        if isinstance(event, UserEvent | SayEvent):
            self.emit_utterance(event)
            return
        if isinstance(event, EscalationEvent) and (note := event.detail.get("note")):
            event = replace(
                event, detail=event.detail | {"note": self._runtime.text_masker.register_note(note)}
            )
        self._runtime.events.emit_event(event)

    def emit_utterance(self, event: UserEvent | SayEvent) -> str:
        """Emit words that no AI agent heard or said. Return them as an LLM may see them."""
        masked_text = self._runtime.text_masker.register_utterance(
            event.text, is_caller=isinstance(event, UserEvent)
        )
        self._runtime.events.emit_event(replace(event, text=masked_text))
        return masked_text

    def mask_output(self, text: str) -> str:
        """Mask `text` for anything other than an event that stores it or shows it to staff."""
        return self._config.masker.mask_output(text)

    def is_audio_sensitive(self) -> bool:
        """Whether a recording must be silent now, because a sensitive value is awaited or being spoken."""
        return self._runtime.sensitive_audio.is_audio_sensitive()

    async def start(self) -> None:
        """Return once the entry agent is active. If this raises, the session is closed."""
        mask_logs_in_current_context(self._config.masker)
        if error := await self._runtime.lifecycle.open():
            await self.aclose("error")
            raise error

    async def run(self) -> None:
        """Start the session, and return when it is closed, whether or not it could start."""
        try:
            await self.start()
        except Exception as error:
            if self._config.delegate_run is not None:
                self._config.delegate_run.set_failure(str(error))
        try:
            await self.wait_closed()
        finally:
            self.close_soon("closed")

    async def wait_idle(self) -> None:
        """Wait until the agents have nothing more to say or do."""
        runtime = self._runtime

        def is_idle() -> bool:
            if runtime.phases.phase is not Phase.ACTIVE:
                return runtime.phases.phase in (Phase.CLOSED, Phase.HELD)
            is_agent_busy = runtime.transitions.is_agent_working or runtime.transitions.has_unresolved_handoff
            return not is_agent_busy and not runtime.activity.has_pending_turn and runtime.playout.is_idle

        await runtime.changes.wait_until(is_idle)

    async def wait_closed(self) -> None:
        await self._runtime.changes.wait_until(lambda: self._runtime.phases.phase is Phase.CLOSED)

    async def update_agent(
        self, agent: Target, *, payload: Any = None, history: History | HistoryMode | None = None
    ) -> Outcome | None:
        """Interrupt speech and swap at once. Return when `agent` is active, or the swap is superseded.

        From a hook or a tool, the swap is queued and None is returned at once.
        """
        changes, phases = self._runtime.changes, self._runtime.phases
        request = self.swap_soon(agent, payload=payload, history=history)
        if request.outcome is None and get_current_user_code() is not None:
            return None
        await changes.wait_until(lambda: request.outcome)
        if request.error is not None:
            await changes.wait_until(lambda: phases.phase is not Phase.SWAPPING or get_current_user_code())
            raise request.error
        return request.outcome

    def swap_soon(
        self, agent: Target, *, payload: Any = None, history: History | HistoryMode | None = None
    ) -> HandoffRequest:
        policy = History.of(history) if history else None
        return self._runtime.transitions.submit_hard_swap(self.graph.resolve(agent), payload, policy)

    def say(self, text: str) -> SpeechHandle:
        return self._runtime.speech.queue_text(self._runtime.stack.active, text)

    def add_note(self, text: str) -> None:
        """Give the active agent's LLM a supervisor's message, which the caller does not hear."""
        self.create_agent_context().add_context(
            f"A supervisor says: {self._runtime.text_masker.register_note(text)}"
        )

    async def hold(self, *, interrupt: bool = False) -> None:
        """Suspend the agents once their speech has been played. They then get none of the caller's input."""
        await self._runtime.holds.start_hold(interrupt=interrupt)

    async def resume(
        self,
        agent: Target | None = None,
        *,
        note: str | None = None,
        transcript: Sequence[tuple[str, str]] = (),
        apologize: bool = False,
        intent: str | None = None,
    ) -> None:
        """End a hold. `transcript` has its (speaker, text) pairs, in which the caller is named `caller`.

        `intent` is the name of an intent that the caller expressed on hold. Its rule then fires.
        """
        runtime, active = self._runtime, self._runtime.stack.active
        target = self.graph.resolve(agent) if agent else active.agent
        note = note and runtime.text_masker.register_note(note)
        llm_note = f"This call is back from hold, with the note: {note}" if note else None
        if not runtime.holds.release_hold(llm_note, transcript, cancel_deferred=bool(agent)):
            return
        if intent is not None:
            active.dialog_state.begin_turn("", is_dtmf=False, can_confirm=False)
            active.dialog_state.set_intent(intent, 1.0)
        if apologize:
            runtime.holds.apologize(self.graph.app.phrases.nobody_available)
        if target.name != active.agent.name:
            runtime.results.submit_handoff(
                active, HandoffRequest(target=target, origin=active, history=History.FULL)
            )
            await runtime.changes.wait_until(lambda: not runtime.transitions.has_pending)

    def save_escalation(self, escalation: SavedEscalation | None) -> None:
        """Put `escalation` in the thread's checkpoint, so that a resumed call continues it."""
        if self._runtime.checkpointer is not None:
            self._runtime.checkpointer.set_escalation(escalation)

    @property
    def has_urgent_intents(self) -> bool:
        dialog_state = self._runtime.stack.active.dialog_state
        return bool(get_urgent_intents(dialog_state, self._runtime.contexts.create_context(dialog_state)))

    async def match_urgent_intent(self, text: str, *, can_repeat_rule: bool = False) -> str | None:
        """Return the name of the urgent intent in `text`, by local matching only. `text` is not recorded."""
        dialog_state = self._runtime.stack.active.dialog_state
        context = self._runtime.contexts.create_context(dialog_state)
        route = await find_urgent_route(text, dialog_state, context, can_repeat_rule=can_repeat_rule)
        return route.intent if route else None

    async def synthesize(self, text: str) -> bytes:
        """Return `text` as audio in the active agent's voice."""
        audio = bytearray()
        for sentence in split_sentences(text):
            await self._runtime.models.get_tts_client(self.agent).synthesize(
                sentence, audio.extend, cached=not self._config.masker.has_sensitive_text(text)
            )
        return bytes(audio)

    async def summarize(self) -> str:
        return self.mask_output(await self._runtime.auxiliary_llm.summarize_call(self._runtime.stack.active))

    def create_transcriber(self, on_text: Callable[[str], None]) -> Transcriber:
        """Return a transcriber, which does not mask, for other audio such as a human agent's leg."""
        return self._runtime.create_transcriber(on_text)

    def create_agent_context(self) -> AgentContext:
        return self._runtime.agent_contexts.create_context(self._runtime.stack.active)

    def create_delegate_session(self, agent: Agent, payload: Any, run: DelegateRun) -> AgentSession:
        """The delegate's tools share this call's state and userdata. Its LLM sees neither."""
        config = self._config
        config.user_state.check_entry(agent)
        session = AgentSession(
            self.graph,
            TextLine(self.caller),
            entry=agent,
            payload=validate_payload(payload, agent.name, agent.accepts),
            now=config.clock,
            _delegation=_Delegation(
                run,
                UserState(self.state, self.userdata),
                config.masker,
                config.journal,
                (*config.delegate_names, agent.name),
            ),
            **config.model_overrides,
        )
        session.subscribe(
            lambda event: self.emit(event) if isinstance(event, _EVENTS_FORWARDED_TO_PARENT) else None
        )
        return session

    def close_soon(self, reason: str) -> None:
        self._runtime.lifecycle.request_close(reason)

    async def aclose(self, reason: str = "closed") -> None:
        """Hang up. From a hook or a tool this does not wait, because closing waits for them."""
        self.close_soon(reason)
        if get_current_user_code() is None and not self._runtime.tasks.owns_current():
            await self.wait_closed()
