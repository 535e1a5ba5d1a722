"""Voice activity detection: splits audio into windows and gives each a probability of speech."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from livekit.agents import vad
from numpy.typing import NDArray

from hookflash.audio.frames import create_audio_frame
from hookflash.speech.noise_floor import NoiseFloor
from hookflash.speech.silero import WINDOW_SAMPLES, SileroModel
from hookflash.tasks import TaskSet

WINDOW_BYTES = 2 * WINDOW_SAMPLES
_MAX_SILENCE_AMPLITUDE = 32
"""A window with no greater sample cannot contain speech. It is 60 dB below full scale."""
_MAX_IDLE_PROBABILITY = 0.05
"""The probability at or below which windows of silence or stationary noise may be skipped."""
_SETTLING_WINDOWS = 8
"""Windows that the model processes after speech, before noise is skipped."""
_ONSET_WINDOWS = 2
"""Windows that the model processes after one that exceeds the noise floor."""
_NOISE_MARGIN = 3.0
"""Power ratio to the noise floor, about 5 dB, above which a window goes to the model."""
_PRIMING_WINDOWS = 16
_MIN_ONSET_RATIO = 8
"""Minimum ratio of the last window's peak amplitude to the median peak of the pause."""

WindowCallback = Callable[[bytes, float], None]


class VADStream(Protocol):
    @property
    def unprocessed_audio(self) -> bytes | None:
        """The pushed audio that is not in a window yet, or None if the stream does not expose it."""

    def push(self, pcm: bytes) -> None: ...

    def close(self) -> None: ...


class _NoiseGate:
    """Selects the windows that need the model while it reports no speech, which is most of a call."""

    def __init__(self) -> None:
        self._floor = NoiseFloor()
        self._high_band_floor = NoiseFloor()
        self._open_window_count = _SETTLING_WINDOWS

    def reopen(self) -> None:
        self._open_window_count = _SETTLING_WINDOWS

    def needs_model(self, window: NDArray[np.int16]) -> bool:
        if window.item(window.argmax()) <= _MAX_SILENCE_AMPLITUDE:
            self.reopen()  # the floors are stale after silence
            return False
        samples = window.astype(np.float32)
        # The first difference reveals quiet speech under mains hum or rumble.
        for floor, signal in ((self._floor, samples), (self._high_band_floor, samples[1:] - samples[:-1])):
            power = float(signal.dot(signal)) / WINDOW_SAMPLES
            floor.update(power, WINDOW_SAMPLES)
            if power > _NOISE_MARGIN * floor.power:
                self._open_window_count = max(self._open_window_count, 1 + _ONSET_WINDOWS)
        self._open_window_count -= 1
        return self._open_window_count >= 0


class InlineVADStream:
    """Runs on the event loop, because a window costs less than dispatching it to a thread."""

    def __init__(self, model: Any, on_window: WindowCallback) -> None:
        self._predict = model.predict
        self._on_window = on_window
        self._probability = 1.0
        self._gate = _NoiseGate()
        self.unprocessed_audio = b""

    def push(self, pcm: bytes) -> None:
        audio = self.unprocessed_audio + pcm
        complete_byte_count = len(audio) - len(audio) % WINDOW_BYTES
        self.unprocessed_audio = audio[complete_byte_count:]
        for start in range(0, complete_byte_count, WINDOW_BYTES):
            window = audio[start : start + WINDOW_BYTES]
            samples = np.frombuffer(window, np.int16)
            if self._probability > _MAX_IDLE_PROBABILITY:
                self._gate.reopen()
                self._probability = self._predict(samples)
            elif self._gate.needs_model(samples):
                self._probability = self._predict(samples)
            self._on_window(window, self._probability)

    def close(self) -> None:
        """Do nothing, because the model holds no resources."""


class PluginVADStream:
    """Wraps a livekit VAD. Only its probabilities are used, not its start and end events."""

    unprocessed_audio = None

    def __init__(self, model: vad.VAD, on_window: WindowCallback, tasks: TaskSet) -> None:
        self._stream = model.stream()
        self._reader = tasks.spawn(self._read_events(on_window))

    async def _read_events(self, on_window: WindowCallback) -> None:
        try:
            async for event in self._stream:
                if event.type is vad.VADEventType.INFERENCE_DONE:
                    on_window(b"".join(bytes(frame.data) for frame in event.frames), event.probability)
        finally:
            await self._stream.aclose()

    def push(self, pcm: bytes) -> None:
        self._stream.push_frame(create_audio_frame(pcm))

    def close(self) -> None:
        self._reader.cancel()


def has_trailing_onset(pause_audio: bytes) -> bool:
    """Return whether a sound starts in the last window. A VAD needs one or two more to detect speech."""
    if len(pause_audio) < 2 * WINDOW_BYTES:
        return False
    samples = np.frombuffer(pause_audio[len(pause_audio) % WINDOW_BYTES :], np.int16)
    peaks = np.abs(samples, dtype=np.int32).reshape(-1, WINDOW_BYTES // 2).max(axis=1)
    return bool(peaks[-1] > _MIN_ONSET_RATIO * max(_MAX_SILENCE_AMPLITUDE, float(np.median(peaks))))


def _open_silero() -> SileroModel:
    """Return a model that has processed silence. In its initial state it is late to detect quiet speech."""
    model = SileroModel()
    for _ in range(_PRIMING_WINDOWS):
        model.predict(np.zeros(WINDOW_SAMPLES, np.int16))
    return model


def open_vad_stream(model: Any, on_window: WindowCallback, tasks: TaskSet) -> VADStream:
    """`model` is a livekit VAD, an object with `predict(window)`, or None for Silero's model."""
    if isinstance(model, vad.VAD):
        return PluginVADStream(model, on_window, tasks)
    return InlineVADStream(model or _open_silero(), on_window)
