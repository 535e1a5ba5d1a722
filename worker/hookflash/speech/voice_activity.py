"""Applies hysteresis to a VAD's probabilities to find where speech starts and pauses."""

from collections import deque
from enum import Enum, auto

from hookflash.audio.format import BYTES_PER_SECOND

_ACTIVATION_THRESHOLD = 0.5
_DEACTIVATION_THRESHOLD = 0.35
_IMMEDIATE_PAUSE_THRESHOLD = 0.2
"""One window below this probability is a pause. In speech it seldom lasts for fewer than two windows."""
_MIN_TRANSITION_SECONDS = 0.06
"""Consecutive speech that starts an utterance, and consecutive silence that starts a pause."""
_PRE_ROLL_WINDOW_COUNT = 10


class VoiceActivity(Enum):
    SILENCE = auto()
    POSSIBLE_SPEECH = auto()
    SPEECH_START = auto()
    SPEECH = auto()
    POSSIBLE_PAUSE = auto()
    PAUSE_START = auto()


class VoiceActivityTracker:
    """`add_window` only reports a transition. `start_speech` or `start_pause` applies it."""

    def __init__(self) -> None:
        self._pre_roll: deque[bytes] = deque(maxlen=_PRE_ROLL_WINDOW_COUNT)
        self.is_speaking = False
        self.transition_seconds = 0.0
        """The duration of the latest consecutive windows that contradict `is_speaking`."""
        self.voiced_seconds = 0.0
        """The duration of speech in the current utterance."""
        self.silence_seconds = float("inf")
        """The duration of the current or latest pause."""

    @property
    def pre_roll(self) -> bytes:
        """The latest windows of the current pause, which contain the onset of the next speech."""
        return b"".join(self._pre_roll)

    def add_window(self, pcm: bytes, probability: float) -> VoiceActivity:
        seconds = len(pcm) / BYTES_PER_SECOND
        if self.is_speaking:
            return self._classify_during_speech(seconds, probability)
        self._pre_roll.append(pcm)
        return self._classify_during_pause(seconds, probability)

    def start_speech(self) -> None:
        self._pre_roll.clear()
        self.voiced_seconds += self.transition_seconds
        self.transition_seconds = 0.0
        self.is_speaking = True

    def start_pause(self) -> None:
        self.is_speaking = False
        self.silence_seconds, self.transition_seconds = self.transition_seconds, 0.0

    def end_utterance(self) -> None:
        self.voiced_seconds = 0.0

    def _classify_during_pause(self, seconds: float, probability: float) -> VoiceActivity:
        self.silence_seconds += seconds
        if probability < _ACTIVATION_THRESHOLD:
            self.transition_seconds = 0.0
            return VoiceActivity.SILENCE
        self.transition_seconds += seconds
        if self.transition_seconds >= _MIN_TRANSITION_SECONDS:
            return VoiceActivity.SPEECH_START
        return VoiceActivity.POSSIBLE_SPEECH

    def _classify_during_speech(self, seconds: float, probability: float) -> VoiceActivity:
        if probability > _DEACTIVATION_THRESHOLD:
            self.transition_seconds = 0.0
            self.voiced_seconds += seconds
            return VoiceActivity.SPEECH
        self.transition_seconds += seconds
        if self.transition_seconds >= _MIN_TRANSITION_SECONDS or probability < _IMMEDIATE_PAUSE_THRESHOLD:
            return VoiceActivity.PAUSE_START
        return VoiceActivity.POSSIBLE_PAUSE
