"""An encoding that survives lossy codecs: each caller word and each speaker has its own frequency."""

from itertools import groupby

import numpy as np

from tests.support.tone_analysis import FRAMES_PER_SECOND, MIN_TONE_AMPLITUDE, SAMPLE_RATE, split_into_frames
from tests.support.tone_models import NullSTT, ToneTTS

WORD_HZ = {"help": 500, "invoice": 700, "okay": 900, "wait": 1100, "person": 1300, "no": 1500, "my": 1700}
VOICE_HZ = {"front": 400, "billing": 1000, "support": 1600, "private": 2200, "dana": 2600, "boss": 3000}
PRIVATE_MARKER = "Private"
"""Text that contains this word is synthesized at `VOICE_HZ["private"]`, whatever the speaker."""


def find_tone_runs(frequencies, pcm, rate=SAMPLE_RATE):
    """Return (name, seconds) for each run of frames of `pcm` in which one of `frequencies` dominates."""
    frames = split_into_frames(pcm, rate)
    frame_size = frames.shape[1]
    bins = [frequency_hz * frame_size // rate for frequency_hz in frequencies.values()]
    amplitudes = np.abs(np.fft.rfft(frames))[:, bins] * 2 / frame_size
    dominant = np.where(amplitudes.max(axis=1) > MIN_TONE_AMPLITUDE, amplitudes.argmax(axis=1), -1)
    runs = ((index, len(list(run))) for index, run in groupby(dominant))
    return [(list(frequencies)[index], count / FRAMES_PER_SECOND) for index, count in runs if index >= 0]


def decode_tones(frequencies, pcm, rate=SAMPLE_RATE):
    """Return the names of the tones in `pcm`, in order, without consecutive duplicates."""
    return [name for name, _ in groupby(name for name, _ in find_tone_runs(frequencies, pcm, rate))]


class EnergyVAD:
    def predict(self, window):
        return float(window.max() > 3000)

    async def finality(self, pcm):
        return 1.0


class ToneSTT(NullSTT):
    """Decodes `WORD_HZ`. No test says a word twice, so a repeat is its remainder after a dropout."""

    def __init__(self, get_delivered_words):
        super().__init__()
        self.decoded_words = set()
        self._get_delivered_words = get_delivered_words

    def transcribe_pcm(self, pcm):
        words = decode_tones(WORD_HZ, pcm)
        self.decoded_words.update(words)
        return " ".join(word for word in words if word not in self._get_delivered_words())


class AgentToneTTS(ToneTTS):
    def __init__(self, name):
        super().__init__(VOICE_HZ[name])
        self._private_tts = ToneTTS(VOICE_HZ["private"])

    def synthesize(self, text, **options):
        return (self._private_tts if PRIVATE_MARKER in text else super()).synthesize(text, **options)
