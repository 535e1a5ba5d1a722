"""Fake speech models whose output survives lossy codecs: a voice is a tone, and a phrase is a duration."""

import shutil
import subprocess
from functools import cache

import numpy as np
import pytest
from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, stt, tts

from tests.support.tone_analysis import SAMPLE_RATE, generate_tone

SECONDS_PER_CHARACTER = 0.02
QUESTION = "I have a question about billing"
OKAY = "okay"


@cache
def synthesize_speech(text, rate=SAMPLE_RATE):
    """Return espeak-ng's PCM for `text`, without trailing silence. The real VAD detects it as speech."""
    if not (shutil.which("espeak-ng") and shutil.which("sox")):
        pytest.skip("needs espeak-ng and sox")
    espeak_command = ["espeak-ng", "-v", "en-us", "--stdout", text]
    wav = subprocess.run(espeak_command, capture_output=True, check=True).stdout
    sox_command = (
        f"sox -t wav - -t raw -r {rate} -c 1 -b 16 -e signed - gain -3 reverse silence 1 0.01 1% reverse"
    )
    return subprocess.run(sox_command.split(), input=wav, capture_output=True, check=True).stdout


class NullSTT(stt.STT):
    """A batch STT that returns an empty transcript. Subclasses override `transcribe_pcm`."""

    def __init__(self):
        super().__init__(capabilities=stt.STTCapabilities(streaming=False, interim_results=False))

    def transcribe_pcm(self, pcm):
        return ""

    async def _recognize_impl(self, buffer, **_):
        text = self.transcribe_pcm(rtc.combine_audio_frames(buffer).data)
        return stt.SpeechEvent(
            stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives=[stt.SpeechData("en", text)]
        )


class DurationSTT(NullSTT):
    """Transcribes audio longer than 1 s as `QUESTION`, shorter audio as `OKAY`, and silence as ""."""

    def transcribe_pcm(self, pcm):
        loud_indexes = np.flatnonzero(np.abs(np.frombuffer(pcm, np.int16)) > 1000)
        if not loud_indexes.size:
            return ""
        return QUESTION if loud_indexes[-1] - loud_indexes[0] > SAMPLE_RATE else OKAY


class ToneTTS(tts.TTS):
    """Synthesizes a tone of `fixed_seconds` if that is set, or else in proportion to the text's length."""

    def __init__(self, frequency_hz, seconds_per_character=SECONDS_PER_CHARACTER, *, fixed_seconds=None):
        capabilities = tts.TTSCapabilities(streaming=False)
        super().__init__(capabilities=capabilities, sample_rate=SAMPLE_RATE, num_channels=1)
        self._frequency_hz = frequency_hz
        self._seconds_per_character = seconds_per_character
        self._fixed_seconds = fixed_seconds

    def generate_pcm(self, text):
        seconds = self._fixed_seconds or len(text) * self._seconds_per_character
        return generate_tone(self._frequency_hz, seconds)

    def synthesize(self, text, *, conn_options=DEFAULT_API_CONNECT_OPTIONS):
        return _ToneStream(tts=self, input_text=text, conn_options=conn_options)


class _ToneStream(tts.ChunkedStream):
    async def _run(self, output_emitter):
        output_emitter.initialize(
            request_id="tone", sample_rate=SAMPLE_RATE, num_channels=1, mime_type="audio/pcm"
        )
        output_emitter.push(self._tts.generate_pcm(self.input_text))
