"""Converts a line's inbound audio to utterances. It lives as long as the call, so a handoff loses no word."""

import asyncio
from dataclasses import dataclass
from typing import Any

from livekit.agents import stt

from hookflash.audio.format import SAMPLE_RATE
from hookflash.graph.errors import ProviderError
from hookflash.graph.turn_handling import TurnHandling
from hookflash.speech.barge_in_detector import BargeInDetector
from hookflash.speech.endpointing import wait_for_endpoint
from hookflash.speech.energy_silence import EnergySilenceDetector
from hookflash.speech.hallucinations import is_hallucination
from hookflash.speech.recognition_hooks import RecognitionHooks, Utterance
from hookflash.speech.recognizers import Recognizer, open_recognizer
from hookflash.speech.vad import has_trailing_onset, open_vad_stream
from hookflash.speech.voice_activity import VoiceActivity, VoiceActivityTracker
from hookflash.tasks import TaskSet, now, sleep_until

_MAX_ONSET_SECONDS = 0.2
"""From the first sound of a word until the VAD reports speech."""
_STALL_TIMEOUT_SECONDS = 0.5
_IDLE_AFTER_SECONDS = 1.0
_LONG_UTTERANCE_SECONDS = 45.0
"""Speech after which any pause ends the turn, so that background speech cannot keep a turn open."""
_MAX_UTTERANCE_SECONDS = 60.0


@dataclass(frozen=True)
class RecognitionConfig:
    stt: stt.STT[Any]
    vad: Any
    handling: TurnHandling


class AudioRecognition:
    """Feeds audio to the VAD and the STT, and delivers each utterance when endpointing ends it."""

    def __init__(self, config: RecognitionConfig, hooks: RecognitionHooks, tasks: TaskSet) -> None:
        self._hooks = hooks
        self._tasks = tasks
        self._config = self._next_config = config
        self._vad = open_vad_stream(config.vad, self._handle_window, tasks)
        self._recognizer = self._open_recognizer(config.stt)
        self._activity = VoiceActivityTracker()
        self._energy_silence = EnergySilenceDetector()
        self._barge_in = BargeInDetector(
            hooks,
            tasks,
            has_min_duration=lambda: self._activity.voiced_seconds >= self._config.handling.min_interruption,
            get_transcript=self._get_transcript,
        )
        self._audio = bytearray()
        self._expects_pause = False
        self._starts_with_late_words = False
        self._last_window_at = 0.0
        self._endpointing_task: asyncio.Task[None] | None = None
        self._stall_timer: asyncio.TimerHandle | None = None
        self.has_utterance = False
        """An utterance has started and has not been delivered."""
        self.is_endpointing = False
        """The transcript is known, and only the endpointing delay remains."""
        self.ended_at = float("-inf")
        self.provisional_transcript = ""

    @property
    def is_speaking(self) -> bool:
        return self._activity.is_speaking

    @property
    def is_noise(self) -> bool:
        """The utterance in progress is long and has no words so far."""
        return self._barge_in.is_noise

    @property
    def is_idle(self) -> bool:
        """The caller has been silent for longer than a pause inside a sentence."""
        is_silent = self._activity.silence_seconds > _IDLE_AFTER_SECONDS
        return is_silent and not self._activity.transition_seconds and not self.has_utterance

    @property
    def _is_long_utterance(self) -> bool:
        return self._activity.voiced_seconds > _LONG_UTTERANCE_SECONDS

    def push(self, pcm: bytes) -> None:
        self._recognizer.push_audio(pcm, self.has_utterance)
        if self._activity.is_speaking:
            self._update_energy_silence(pcm)
        self._vad.push(pcm)
        if self._activity.is_speaking and not self._expects_pause and self._energy_silence.is_likely_pause:
            self._expect_pause()

    def set_config(self, config: RecognitionConfig) -> None:
        """Apply `config` now, or after the utterance in progress is delivered."""
        self._next_config = config
        if self.has_utterance:
            return
        if config.vad is not self._config.vad:
            self._vad.close()
            self._vad = open_vad_stream(config.vad, self._handle_window, self._tasks)
        if config.stt is not self._config.stt:
            self._recognizer.close()
            self._recognizer = self._open_recognizer(config.stt)
            self._recognizer.push_audio(self._activity.pre_roll, in_utterance=False)
        self._config = config

    def close(self) -> None:
        for pending in (self._endpointing_task, self._stall_timer):
            if pending is not None:
                pending.cancel()
        self._barge_in.cancel_noise_check()
        self._vad.close()
        self._recognizer.close()
        self.has_utterance = False
        if self._activity.is_speaking:
            self._activity.start_pause()

    def _open_recognizer(self, model: stt.STT[Any]) -> Recognizer:
        return open_recognizer(
            model,
            self._tasks,
            on_interim=self._handle_interim,
            on_late_words=self._handle_late_words,
            on_failure=self._hooks.on_stream_failure,
        )

    def _update_energy_silence(self, pcm: bytes) -> None:
        has_sound = self._energy_silence.push(pcm)
        if self._expects_pause and (has_sound or not self._energy_silence.is_likely_pause):
            self._expects_pause = False
            self._recognizer.resume()

    def _expect_pause(self) -> None:
        if self._config.handling.speculate and (unprocessed_audio := self._vad.unprocessed_audio) is not None:
            self._expects_pause = True
            self._recognizer.expect_pause(unprocessed_audio)

    def _handle_window(self, pcm: bytes, probability: float) -> None:
        if self.has_utterance:
            self._recognizer.append_window(pcm)
            self._audio += pcm
        if self._activity.is_speaking:
            self._last_window_at = now()
        match self._activity.add_window(pcm, probability):
            case VoiceActivity.SPEECH:
                self._barge_in.handle_speech(self._activity.voiced_seconds)
                if self._activity.voiced_seconds > _MAX_UTTERANCE_SECONDS:
                    self._start_pause(now())
            case VoiceActivity.POSSIBLE_SPEECH:
                self._hooks.on_possible_speech()
            case VoiceActivity.SPEECH_START:
                self._hooks.on_possible_speech()
                self._start_speech()
            case VoiceActivity.PAUSE_START:
                silence = self._energy_silence
                silence_seconds = silence.duration_seconds if silence.is_likely_pause else 0.0
                self._start_pause(now() - max(self._activity.transition_seconds, silence_seconds))

    def _start_speech(self) -> None:
        if self._is_long_utterance:
            return  # it is delivered first, and this audio starts the next utterance
        if self._endpointing_task is not None:
            self._endpointing_task.cancel()
        self.is_endpointing = False
        self._energy_silence.reset()
        self._expects_pause = False
        self._recognizer.resume()
        if not self.has_utterance:
            self.has_utterance = True
            self._audio[:] = self._activity.pre_roll
            self._recognizer.start_utterance(bytes(self._audio))
            self._hooks.on_utterance_start()
        self._activity.start_speech()
        self._last_window_at = now()
        self._check_for_stall()

    def _check_for_stall(self) -> None:
        """Start a pause if audio stops arriving. A client that is muted during speech sends no silence."""
        if now() - self._last_window_at >= _STALL_TIMEOUT_SECONDS:
            self._start_pause(self._last_window_at)
        else:
            self._stall_timer = asyncio.get_running_loop().call_later(
                _STALL_TIMEOUT_SECONDS, self._check_for_stall
            )

    def _start_pause(self, ended_at: float) -> None:
        if self._stall_timer is not None:
            self._stall_timer.cancel()
        self._activity.start_pause()
        self.ended_at = ended_at
        self._recognizer.pause()
        self._endpointing_task = self._tasks.spawn(self._run_endpointing())

    def _handle_interim(self, text: str) -> None:
        if text and self.has_utterance:
            self._barge_in.handle_words()
        self._hooks.on_interim(text)
        self._report_interim_in_pause()

    def _report_interim_in_pause(self) -> None:
        if self.has_utterance and not self.is_speaking and (text := self._recognizer.predict_transcript()):
            self._hooks.on_interim_in_pause(text)

    def _handle_late_words(self) -> None:
        """Handle words from a streaming STT that the VAD missed, or that arrived after the transcript."""
        if not self.has_utterance:
            self.has_utterance = self._starts_with_late_words = True
            self._hooks.on_utterance_start()
            self._start_pause(now())
        elif self.is_endpointing and self._endpointing_task is not None:
            self._endpointing_task.cancel()
            self.is_endpointing = False
            self._endpointing_task = self._tasks.spawn(self._run_endpointing())

    async def _get_transcript(self) -> str:
        text = await self._recognizer.get_transcript()
        # Late words were spoken before this utterance, so its `voiced_seconds` does not bound their count.
        voiced_seconds = 0.0 if self._starts_with_late_words else self._activity.voiced_seconds
        if not text or is_hallucination(text, voiced_seconds):
            return ""
        self._barge_in.handle_words()
        return text

    async def _run_endpointing(self) -> None:
        """Transcribe the utterance, and deliver it after the endpointing delay. New speech cancels this."""
        handling = self._config.handling
        if not handling.speculate and not self._is_long_utterance:
            await sleep_until(self.ended_at + handling.min_delay)
        self._report_interim_in_pause()
        try:
            text = self.provisional_transcript = await self._get_transcript()
            if text:
                self._hooks.on_provisional_transcript(text)
            self.is_endpointing = True
            await wait_for_endpoint(text, self.ended_at, self._hooks, self._recognizer, handling)
        except ProviderError as failure:
            self._deliver_utterance(Utterance("", self.ended_at, failure=failure))
            return
        if self._is_speech_resuming():
            await asyncio.sleep(_MAX_ONSET_SECONDS)
        self._deliver_utterance(Utterance(text, self.ended_at, bytes(self._audio)))

    def _is_speech_resuming(self) -> bool:
        """Return whether the pause ends with a sound that the VAD may yet report as speech."""
        pause_offset = max(0, len(self._audio) - 2 * round(self._activity.silence_seconds * SAMPLE_RATE))
        pause_audio = bytes(self._audio[pause_offset:]) + (self._vad.unprocessed_audio or b"")
        return bool(self._activity.transition_seconds) or has_trailing_onset(pause_audio)

    def _deliver_utterance(self, utterance: Utterance) -> None:
        is_sound_continuing = self._is_long_utterance
        self._barge_in.end_utterance(is_sound_continuing=is_sound_continuing)
        self._recognizer.commit()
        self._activity.end_utterance()
        self._audio.clear()
        self._starts_with_late_words = False
        self._energy_silence = EnergySilenceDetector()
        self._endpointing_task = None
        self.is_endpointing = False
        self.provisional_transcript = ""
        if is_sound_continuing:
            self._start_speech()
        else:
            self.has_utterance = False
            self.set_config(self._next_config)
        self._hooks.on_utterance(utterance)
