"""Constructs the parts of a session and connects them. Only `AgentSession` holds the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from hookflash.dialog.state import DialogState
from hookflash.graph.calls import CheckpointStore
from hookflash.graph.graph import Graph
from hookflash.lines.line import Line
from hookflash.session.agent_api.children import ChildRunner
from hookflash.session.agent_api.context import AgentContextFactory
from hookflash.session.agent_api.delegates import CreateDelegateSession, DelegateRunner
from hookflash.session.agent_api.speech_requests import SpeechRequests
from hookflash.session.agent_api.subtask_results import SubtaskResults
from hookflash.session.agent_api.tool_transitions import ToolTransitionFactory
from hookflash.session.core.activation import Activation
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.delegate_run import DelegateRun
from hookflash.session.core.dialog_contexts import DialogContextFactory
from hookflash.session.core.event_bus import EventBus
from hookflash.session.core.field_recorder import FieldRecorder
from hookflash.session.core.history import ChatHistory, HistoryView
from hookflash.session.core.masking import SensitiveValueMasker
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.phases import PhaseMachine
from hookflash.session.core.protocols import SessionHandle
from hookflash.session.core.rendering import TemplateRenderer
from hookflash.session.core.tool_journal import ToolJournal
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.user_code import UserCodeRunner
from hookflash.session.core.user_state import UserState
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.generation.auxiliary import AuxiliaryLLM
from hookflash.session.generation.opening_predictor import OpeningPredictor
from hookflash.session.generation.pool import GenerationPool
from hookflash.session.generation.preemptive import PreemptiveGenerator
from hookflash.session.generation.request import RequestBuilder
from hookflash.session.handoff.activation_factory import ActivationFactory
from hookflash.session.handoff.activator import Activator
from hookflash.session.handoff.call_control import CallControl, RunEscalation
from hookflash.session.handoff.checkpoint import Checkpointer
from hookflash.session.handoff.controller import HandoffController
from hookflash.session.handoff.handoffs import HandoffExecutor, HandoffPreparer
from hookflash.session.handoff.holds import HoldControl
from hookflash.session.handoff.returns import ReturnExecutor
from hookflash.session.handoff.snapshot_frames import FrameConverter
from hookflash.session.lifecycle import SessionLifecycle, SessionLoader
from hookflash.session.livekit_adapters.agent_adapter import LiveKitAgentBinder
from hookflash.session.livekit_adapters.run_context import RunContextFactory
from hookflash.session.livekit_adapters.session_adapter import SessionAdapterFactory
from hookflash.session.media.agent_output import AgentOutput, SpeechSynthesizer
from hookflash.session.media.agent_transcript import AgentTranscript
from hookflash.session.media.echo_filter import EchoFilter
from hookflash.session.media.response_timer import ResponseTimer
from hookflash.session.media.sensitive_audio import SensitiveAudioDetector
from hookflash.session.media.silence_monitor import SilenceMonitor
from hookflash.session.media.speech_input import SpeechInput
from hookflash.session.media.stt_hints import STTHints
from hookflash.session.media.transcriber import Transcriber
from hookflash.session.media.turn_committer import TurnCommitter
from hookflash.session.media.turn_completion import TurnClassifier
from hookflash.session.media.turn_onset import TurnOnset
from hookflash.session.media.user_activity import UserActivity
from hookflash.session.media.user_input import UserInput
from hookflash.session.media.user_text_masker import UserTextMasker
from hookflash.session.media.user_transcript import UserTranscript
from hookflash.session.tools.builtin import ToolCatalog
from hookflash.session.tools.executor import ToolExecutor
from hookflash.session.tools.repeat_guard import RepeatGuard
from hookflash.session.tools.result_recorder import ToolResultRecorder
from hookflash.session.turn.completion import CompletionRunner
from hookflash.session.turn.false_endings import RerouteChecker
from hookflash.session.turn.loop import TurnLoop
from hookflash.session.turn.option_loader import OptionLoader
from hookflash.session.turn.plan_executor import PlanExecutor
from hookflash.session.turn.prompter import Prompter
from hookflash.session.turn.reader import TurnReader
from hookflash.session.turn.replies import ReplyRunner, ReplyStarter
from hookflash.session.turn.resume import ResumeRunner
from hookflash.session.turn.rule_actions import RuleActions
from hookflash.speech.playout import PlayoutQueue
from hookflash.tasks import StateCondition, TaskSet


@dataclass(frozen=True, kw_only=True)
class SessionConfig:
    session: SessionHandle
    graph: Graph
    line: Line
    entry_state: DialogState
    user_state: UserState
    masker: SensitiveValueMasker
    model_overrides: dict[str, Any]
    clock: Callable[[], datetime]
    thread_id: str | None
    checkpoints: CheckpointStore | None
    run_escalation: RunEscalation | None
    create_delegate_session: CreateDelegateSession
    delegate_run: DelegateRun | None
    delegate_names: Sequence[str]
    journal: ToolJournal

    @property
    def is_delegate(self) -> bool:
        return self.delegate_run is not None


class SessionRuntime:
    def __init__(self, config: SessionConfig) -> None:
        self._config = config
        self._build_core()
        self._build_output()
        self._build_user_transcript()
        self._build_agent_api()
        self._build_tools()
        self._build_generation()
        self._build_input()
        self._build_turn_handling()
        self._build_handoffs()
        self._build_lifecycle()

    def create_transcriber(self, on_text: Callable[[str], None]) -> Transcriber:
        return Transcriber(
            config=self.models.get_recognition_config(self.stack.active.agent),
            tasks=self.tasks,
            on_text=on_text,
            phases=self.phases,
            events=self.events,
            changes=self.changes,
        )

    def _build_core(self) -> None:
        config, app = self._config, self._config.graph.app
        self.changes = StateCondition()
        self.tasks = TaskSet(self._handle_crash)
        self.phases = PhaseMachine(self.changes)
        base_depth = config.delegate_run.depth if config.delegate_run else 0
        self.stack = ActivationStack(Activation(config.entry_state, HistoryView()), base_depth)
        self.turns = UserTurnQueue()
        self.history = ChatHistory(config.masker)
        self.events = EventBus(config.masker, lambda: self.stack.active.dialog_state)
        self.models = ModelResolver(app, config.model_overrides, self.events.report_usage)
        self.contexts = DialogContextFactory(
            app=app,
            line=config.line,
            clock=config.clock,
            is_delegate=config.is_delegate,
            user_state=config.user_state,
            models=self.models,
        )
        self.renderer = TemplateRenderer(phrases=app.phrases, contexts=self.contexts, masker=config.masker)
        self.stt_hints = STTHints(
            has_audio=config.line.has_audio, models=self.models, contexts=self.contexts, masker=config.masker
        )
        self.field_recorder = FieldRecorder(contexts=self.contexts, masker=config.masker, events=self.events)
        self.user_code = UserCodeRunner(
            hook_timeout=app.limits.hook_timeout, tasks=self.tasks, changes=self.changes, events=self.events
        )

    def _build_output(self) -> None:
        config, app = self._config, self._config.graph.app
        needs_echo_filter = config.line.has_audio and not config.line.cancels_echo
        self.audio_line = EchoFilter(config.line) if needs_echo_filter else config.line
        transcript = AgentTranscript(line=config.line, masker=config.masker, events=self.events)
        self.playout = PlayoutQueue(self.audio_line, transcript.show_caption, self.changes.notify)
        self.transitions = TransitionQueue(
            max_depth=app.limits.max_depth,
            phases=self.phases,
            stack=self.stack,
            user_state=config.user_state,
            playout=self.playout,
            events=self.events,
            changes=self.changes,
        )
        self.response_timer = ResponseTimer(self.events)
        self.synthesizer = SpeechSynthesizer(
            has_audio=config.line.has_audio, models=self.models, masker=config.masker, tasks=self.tasks
        )
        self.sensitive_audio = SensitiveAudioDetector(
            stack=self.stack, playout=self.playout, phases=self.phases, masker=config.masker
        )
        self.output = AgentOutput(
            playout=self.playout,
            synthesizer=self.synthesizer,
            transcript=transcript,
            response_timer=self.response_timer,
            renderer=self.renderer,
            history=self.history,
            phases=self.phases,
            transitions=self.transitions,
            events=self.events,
            changes=self.changes,
            request_close=config.session.close_soon,
        )

    def _build_user_transcript(self) -> None:
        config = self._config
        self.activity = UserActivity(self.tasks)
        self.onset = TurnOnset(self.playout)
        self.text_masker = UserTextMasker(
            stack=self.stack,
            contexts=self.contexts,
            masker=config.masker,
            onset=self.onset,
        )
        self.events.subscribe(self.text_masker.handle_event)
        self.user_transcript = UserTranscript(
            line=config.line,
            stack=self.stack,
            history=self.history,
            text_masker=self.text_masker,
            events=self.events,
        )
        self.classifier = TurnClassifier(
            stack=self.stack, turns=self.turns, contexts=self.contexts, onset=self.onset
        )

    def _build_agent_api(self) -> None:
        config = self._config
        self.results = SubtaskResults(
            graph=config.graph,
            field_recorder=self.field_recorder,
            masker=config.masker,
            history=self.history,
            output=self.output,
            transitions=self.transitions,
        )
        self.speech = SpeechRequests(
            output=self.output, playout=self.playout, models=self.models, changes=self.changes
        )
        self.delegates = DelegateRunner(
            create_session=config.create_delegate_session,
            journal=config.journal,
            graph=config.graph,
            results=self.results,
            stack=self.stack,
            transitions=self.transitions,
            phases=self.phases,
            masker=config.masker,
            events=self.events,
            tasks=self.tasks,
            changes=self.changes,
        )
        children = ChildRunner(transitions=self.transitions, phases=self.phases, changes=self.changes)
        self.agent_contexts = AgentContextFactory(
            session=config.session,
            graph=config.graph,
            line=config.line,
            user_state=config.user_state,
            history=self.history,
            speech=self.speech,
            children=children,
            delegates=self.delegates,
            events=self.events,
        )
        self.session_adapters = SessionAdapterFactory(
            graph=config.graph,
            user_state=config.user_state,
            speech=self.speech,
            playout=self.playout,
            transitions=self.transitions,
            request_close=config.session.close_soon,
        )

    def _build_tools(self) -> None:
        config, app = self._config, self._config.graph.app
        transition_factory = ToolTransitionFactory(
            graph=config.graph,
            transitions=self.transitions,
            turns=self.turns,
            masker=config.masker,
            renderer=self.renderer,
        )
        run_contexts = RunContextFactory(
            agent_contexts=self.agent_contexts,
            session_adapters=self.session_adapters,
            transition_factory=transition_factory,
            speech=self.speech,
            output=self.output,
            playout=self.playout,
            activity=self.activity,
            events=self.events,
            tasks=self.tasks,
            changes=self.changes,
        )
        result_recorder = ToolResultRecorder(
            history=self.history, stack=self.stack, masker=config.masker, events=self.events
        )
        repeat_guard = RepeatGuard(
            journal=config.journal,
            delegate_names=config.delegate_names,
            masker=config.masker,
            phases=self.phases,
            events=self.events,
        )
        self.tool_executor = ToolExecutor(
            repeat_guard=repeat_guard,
            limits=app.limits,
            run_contexts=run_contexts,
            result_recorder=result_recorder,
            field_recorder=self.field_recorder,
            user_code=self.user_code,
            user_state=config.user_state,
            transitions=self.transitions,
            phases=self.phases,
            events=self.events,
            tasks=self.tasks,
        )
        self.tool_catalog = ToolCatalog(
            graph=config.graph, contexts=self.contexts, delegate_run=config.delegate_run
        )

    def _build_generation(self) -> None:
        config, app = self._config, self._config.graph.app
        self.requests = RequestBuilder(
            has_audio=config.line.has_audio,
            is_delegate=config.is_delegate,
            max_history_items=app.limits.context_items,
            tool_catalog=self.tool_catalog,
            history=self.history,
            contexts=self.contexts,
            timezone=app.timezone,
            renderer=self.renderer,
            masker=config.masker,
        )
        self.pool = GenerationPool(
            model_timeout=app.limits.model_timeout,
            has_audio=config.line.has_audio,
            models=self.models,
            synthesizer=self.synthesizer,
            turns=self.turns,
            tasks=self.tasks,
        )
        self.opening_predictor = OpeningPredictor(
            graph=config.graph,
            has_audio=config.line.has_audio,
            pool=self.pool,
            requests=self.requests,
            models=self.models,
            user_state=config.user_state,
            tasks=self.tasks,
        )
        self.preemptive = PreemptiveGenerator(
            pool=self.pool,
            requests=self.requests,
            opening_predictor=self.opening_predictor,
            classifier=self.classifier,
            text_masker=self.text_masker,
            activity=self.activity,
            playout=self.playout,
            stack=self.stack,
            turns=self.turns,
            transitions=self.transitions,
            contexts=self.contexts,
            models=self.models,
            tasks=self.tasks,
        )
        self.auxiliary_llm = AuxiliaryLLM(
            limits=app.limits,
            models=self.models,
            history=self.history,
            contexts=self.contexts,
            masker=config.masker,
            events=self.events,
        )

    def _build_input(self) -> None:
        config, app = self._config, self._config.graph.app
        committer = TurnCommitter(
            turns=self.turns,
            transcript=self.user_transcript,
            onset=self.onset,
            activity=self.activity,
            response_timer=self.response_timer,
            playout=self.playout,
            phases=self.phases,
            transitions=self.transitions,
            changes=self.changes,
        )
        speech_input = SpeechInput(
            not_heard_template=app.phrases.not_heard,
            committer=committer,
            classifier=self.classifier,
            transcript=self.user_transcript,
            onset=self.onset,
            speculator=self.preemptive,
            playout=self.playout,
            output=self.output,
            stack=self.stack,
            models=self.models,
            events=self.events,
        )
        self.user_input = UserInput(
            line=config.line,
            activity=self.activity,
            speech_input=speech_input,
            committer=committer,
            transcript=self.user_transcript,
            onset=self.onset,
            playout=self.playout,
            stack=self.stack,
            models=self.models,
            phases=self.phases,
            contexts=self.contexts,
            request_close=config.session.close_soon,
        )
        self.silence_monitor = SilenceMonitor(
            filler_delay=app.limits.filler_after,
            line=config.line,
            activity=self.activity,
            playout=self.playout,
            output=self.output,
            response_timer=self.response_timer,
            renderer=self.renderer,
            stack=self.stack,
            turns=self.turns,
            models=self.models,
            phases=self.phases,
            transitions=self.transitions,
        )

    def _build_turn_handling(self) -> None:
        config, app = self._config, self._config.graph.app
        rule_actions = RuleActions(
            graph=config.graph,
            has_desk=config.run_escalation is not None,
            delegate_run=config.delegate_run,
            transitions=self.transitions,
            results=self.results,
            turns=self.turns,
            output=self.output,
            renderer=self.renderer,
            contexts=self.contexts,
            masker=config.masker,
        )
        completions = CompletionRunner(
            delegate_run=config.delegate_run,
            executor=self.tool_executor,
            rule_actions=rule_actions,
            transitions=self.transitions,
            output=self.output,
            renderer=self.renderer,
            contexts=self.contexts,
            field_recorder=self.field_recorder,
            events=self.events,
            changes=self.changes,
        )
        self.resume_runner = ResumeRunner(
            outcome_unknown_template=app.phrases.outcome_unknown,
            journal=config.journal,
            completions=completions,
            history=self.history,
            output=self.output,
            transitions=self.transitions,
            changes=self.changes,
        )
        starter = ReplyStarter(requests=self.requests, pool=self.pool, turns=self.turns, output=self.output)
        self.replies = ReplyRunner(
            app=app,
            is_delegate=config.is_delegate,
            starter=starter,
            opening_predictor=self.opening_predictor,
            tool_catalog=self.tool_catalog,
            executor=self.tool_executor,
            rule_actions=rule_actions,
            output=self.output,
            playout=self.playout,
            activity=self.activity,
            turns=self.turns,
            transitions=self.transitions,
            events=self.events,
            changes=self.changes,
        )
        self.plan_executor = PlanExecutor(
            is_delegate=config.is_delegate,
            max_miss_count=app.limits.failures_to_escalate,
            replies=self.replies,
            rule_actions=rule_actions,
            completions=completions,
            delegates=self.delegates,
            option_loader=OptionLoader(
                tool_timeout=app.limits.tool_timeout,
                executor=self.tool_executor,
                user_code=self.user_code,
                rule_actions=rule_actions,
                transitions=self.transitions,
                output=self.output,
                phrases=app.phrases,
                contexts=self.contexts,
                events=self.events,
                changes=self.changes,
            ),
            output=self.output,
            renderer=self.renderer,
            contexts=self.contexts,
            history=self.history,
            stack=self.stack,
            turns=self.turns,
            transitions=self.transitions,
            events=self.events,
        )
        reroute_checker = RerouteChecker(
            stack=self.stack, contexts=self.contexts, requests=self.requests, auxiliary_llm=self.auxiliary_llm
        )
        self.turn_reader = TurnReader(
            turns=self.turns,
            transitions=self.transitions,
            contexts=self.contexts,
            field_recorder=self.field_recorder,
            reroute_checker=reroute_checker,
            auxiliary_llm=self.auxiliary_llm,
            user_code=self.user_code,
            agent_contexts=self.agent_contexts,
        )

    def _build_handoffs(self) -> None:
        config, app = self._config, self._config.graph.app
        agent_binder = LiveKitAgentBinder(
            has_audio=config.line.has_audio,
            session_adapters=self.session_adapters,
            models=self.models,
            tasks=self.tasks,
        )
        activator = Activator(
            create_turn_loop=self._create_turn_loop,
            line=config.line,
            stack=self.stack,
            turns=self.turns,
            user_input=self.user_input,
            user_code=self.user_code,
            agent_contexts=self.agent_contexts,
            agent_binder=agent_binder,
            field_recorder=self.field_recorder,
            events=self.events,
            changes=self.changes,
        )
        returns = ReturnExecutor(
            activator=activator,
            results=self.results,
            stack=self.stack,
            transitions=self.transitions,
            phases=self.phases,
            history=self.history,
            playout=self.playout,
            events=self.events,
        )
        preparer = HandoffPreparer(
            has_audio=config.line.has_audio,
            output=self.output,
            models=self.models,
            user_code=self.user_code,
            agent_contexts=self.agent_contexts,
            phases=self.phases,
            changes=self.changes,
        )
        factory = ActivationFactory(
            app=app,
            history=self.history,
            turns=self.turns,
            contexts=self.contexts,
            masker=config.masker,
            speech=self.speech,
        )
        handoffs = HandoffExecutor(
            preparer=preparer,
            factory=factory,
            activator=activator,
            returns=returns,
            results=self.results,
            opening_predictor=self.opening_predictor,
            stack=self.stack,
            transitions=self.transitions,
            phases=self.phases,
            playout=self.playout,
            events=self.events,
            tasks=self.tasks,
            changes=self.changes,
        )
        self.holds = HoldControl(
            phases=self.phases,
            transitions=self.transitions,
            stack=self.stack,
            turns=self.turns,
            history=self.history,
            playout=self.playout,
            output=self.output,
            user_input=self.user_input,
            activity=self.activity,
            transcript=self.user_transcript,
            changes=self.changes,
        )
        call_control = CallControl(
            line=config.line,
            run_escalation=config.run_escalation,
            holds=self.holds,
            phases=self.phases,
            speculator=self.preemptive,
            playout=self.playout,
            output=self.output,
            renderer=self.renderer,
            events=self.events,
            tasks=self.tasks,
            changes=self.changes,
            request_close=config.session.close_soon,
        )
        self.controller = HandoffController(
            welcome_back_template=app.phrases.welcome_back,
            transitions=self.transitions,
            handoffs=handoffs,
            returns=returns,
            call_control=call_control,
            holds=self.holds,
            activator=activator,
            output=self.output,
            stack=self.stack,
            phases=self.phases,
            changes=self.changes,
        )

    def _build_lifecycle(self) -> None:
        config, app = self._config, self._config.graph.app
        self.checkpointer: Checkpointer | None = None
        if config.checkpoints and config.thread_id:
            frames = FrameConverter(
                graph=config.graph,
                journal=config.journal,
                user_state=config.user_state,
                contexts=self.contexts,
                masker=config.masker,
            )
            self.checkpointer = Checkpointer(
                store=config.checkpoints,
                thread_id=config.thread_id,
                call_id=config.session.id,
                frames=frames,
                journal=config.journal,
                stack=self.stack,
                history=self.history,
                user_state=config.user_state,
                masker=config.masker,
                phases=self.phases,
                events=self.events,
            )
            config.journal.attach_checkpoints(
                self.checkpointer.commit_checkpoint, lambda: self.turns.turn_count
            )
        loader = SessionLoader(
            resume_runner=self.resume_runner,
            app=app,
            is_delegate=config.is_delegate,
            checkpointer=self.checkpointer,
            stack=self.stack,
            user_state=config.user_state,
            contexts=self.contexts,
            user_code=self.user_code,
            agent_contexts=self.agent_contexts,
        )
        self.lifecycle = SessionLifecycle(
            close_timeout=app.limits.close_timeout,
            line=config.line,
            audio_line=self.audio_line,
            loader=loader,
            checkpointer=self.checkpointer,
            controller=self.controller,
            silence_monitor=self.silence_monitor,
            user_input=self.user_input,
            playout=self.playout,
            speculator=self.preemptive,
            tool_executor=self.tool_executor,
            delegates=self.delegates,
            stack=self.stack,
            transitions=self.transitions,
            phases=self.phases,
            events=self.events,
            tasks=self.tasks,
            changes=self.changes,
            close_models=self.models.cache.aclose,
        )

    def _create_turn_loop(self, activation: Activation) -> TurnLoop:
        return TurnLoop(
            activation=activation,
            prompter=Prompter(activation=activation, output=self.output, renderer=self.renderer),
            reader=self.turn_reader,
            executor=self.plan_executor,
            replies=self.replies,
            speculator=self.preemptive,
            activity=self.activity,
            turns=self.turns,
            transitions=self.transitions,
            user_code=self.user_code,
            tasks=self.tasks,
            changes=self.changes,
            on_start=self.resume_runner.resume_interrupted_work,
            on_idle=partial(self._handle_idle, activation),
        )

    def _handle_idle(self, activation: Activation) -> None:
        self.lifecycle.save_checkpoint_if_stable()
        if activation is self.stack.active:
            self.stt_hints.update_hints(activation)

    def _handle_crash(self, error: BaseException) -> None:
        self.events.report_error("session", error)
        self.lifecycle.request_close("error")
