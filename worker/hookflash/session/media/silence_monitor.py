"""Breaks silence: with a filler while the agent is slow, and with a prompt while the caller is silent."""

from dataclasses import dataclass, field

from hookflash.lines.line import Line
from hookflash.session.core.activation_stack import ActivationStack
from hookflash.session.core.model_resolver import ModelResolver
from hookflash.session.core.phases import Phase, PhaseMachine
from hookflash.session.core.rendering import TemplateRenderer
from hookflash.session.core.transition_queue import TransitionQueue
from hookflash.session.core.transitions import HangupRequest
from hookflash.session.core.user_turns import UserTurnQueue
from hookflash.session.media.agent_output import AgentOutput
from hookflash.session.media.response_timer import ResponseTimer
from hookflash.session.media.user_activity import UserActivity
from hookflash.speech.playout import PlayoutQueue
from hookflash.tasks import get_next_tick, now, sleep_until

_TICK_SECONDS = 0.2
_FILLER_INTERVAL_SECONDS = 3.0
_FILLER_DELAY_AFTER_ENDPOINTING_SECONDS = 1.0
_WAIT_REQUEST_TIMEOUT_MULTIPLIER = 3


@dataclass(eq=False, kw_only=True)
class SilenceMonitor:
    filler_delay: float
    line: Line
    activity: UserActivity
    playout: PlayoutQueue
    output: AgentOutput
    response_timer: ResponseTimer
    renderer: TemplateRenderer
    stack: ActivationStack
    turns: UserTurnQueue
    models: ModelResolver
    phases: PhaseMachine
    transitions: TransitionQueue
    _turn_count: int = field(init=False, default=0)
    _prompt_count: int = field(init=False, default=0)
    _filler_count: int = field(init=False, default=0)
    _filler_queued_at: float = field(init=False, default=0.0)
    _agent_active_at: float = field(init=False, default=0.0)
    _answer_due_since: float = field(init=False, default=0.0)
    _endpointing_at: float = field(init=False, default=float("-inf"))
    _status: str = field(init=False, default="")

    async def run(self) -> None:
        self._agent_active_at = self._answer_due_since = now()
        while True:
            self._check_silence()
            await sleep_until(get_next_tick(_TICK_SECONDS, now() + _TICK_SECONDS / 2))

    def _check_silence(self) -> None:
        activity = self.activity
        if self.turns.turn_count != self._turn_count:
            self._turn_count, self._prompt_count, self._filler_count = self.turns.turn_count, 0, 0
        is_playing = self.playout.playout_ends_at > now()
        is_agent_working = self.transitions.is_agent_working or not self.playout.is_idle
        is_answer_due = is_agent_working or activity.has_pending_turn
        self._show_status(is_playing, is_answer_due and not activity.is_active)
        is_suspended = not self.phases.is_conversing
        if is_suspended or is_playing or is_agent_working:
            self._agent_active_at = (
                now()
            )  # the caller's sounds do not count: only a turn restarts the timeout
        if is_suspended or is_playing or activity.is_active:
            self._answer_due_since = now()
        elif activity.is_endpointing:
            self._endpointing_at = now()
        elif is_answer_due:
            self._play_filler_if_due()
        else:
            self._answer_due_since = now()
            self._prompt_caller_if_due()

    def _show_status(self, is_playing: bool, is_working: bool) -> None:
        if self.phases.phase is Phase.HELD:
            status = "held"
        elif is_playing:
            status = "speaking"
        else:
            status = "thinking" if is_working else "listening"
        if status != self._status:
            self._status = status
            self.line.show({"event": "status", "status": status})

    def _play_filler_if_due(self) -> None:
        is_speech_imminent = any(segment.text for segment in self.playout.segments)  # a filler would delay it
        delay = self.filler_delay
        if self._filler_count or is_speech_imminent:
            delay = max(delay, _FILLER_INTERVAL_SECONDS)
        due_at = max(
            max(self._answer_due_since, self._filler_queued_at) + delay,
            self._endpointing_at + _FILLER_DELAY_AFTER_ENDPOINTING_SECONDS,
        )
        if not self.line.has_audio or now() < due_at:
            return
        self._filler_count += 1
        self._filler_queued_at = now()
        self.playout.resume()  # if it is paused, the transcript that it waits for is overdue
        if self.playout.playout_ends_at <= now():
            self.output.say_template(self.stack.active, self.renderer.phrases.filler, is_filler=True)

    def _prompt_caller_if_due(self) -> None:
        active, phrases = self.stack.active, self.renderer.phrases
        handling, dialog_state = self.models.get_turn_handling(active.agent), active.dialog_state
        if handling.silence_timeout is None or not self.line.prompts_silence:
            return
        asked_to_wait = dialog_state.no_match is not None and dialog_state.no_match.status == "wait"
        timeout = handling.silence_timeout * (_WAIT_REQUEST_TIMEOUT_MULTIPLIER if asked_to_wait else 1)
        if now() - max(self._agent_active_at, self.response_timer.last_turn_ended_at) < timeout:
            return
        self._agent_active_at = now()
        self._prompt_count += 1
        if self._prompt_count > handling.silence_prompts:
            goodbye = self.renderer.render(phrases.release, active)
            self.transitions.submit_transition(HangupRequest(active, "caller_silent", goodbye))
            return
        sentences = [self.renderer.render(phrases.still_there, active)]
        if dialog_state.awaited_field is not None:
            dialog_state.clear_no_match()
            sentences.append(self.renderer.render_field_prompt(dialog_state.awaited_field, active))
        self.output.say_text(active, " ".join(sentences))
