"""Piper as a livekit TTS."""

import asyncio
import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, APIConnectOptions, tts, utils
from numpy.typing import NDArray

from hookflash.graph.errors import AuthorError
from hookflash.providers.disk_cache import get_file_fingerprint, get_or_compute
from hookflash.providers.downloads import fetch_hub_file
from hookflash.providers.local.model_loading import (
    MAX_CONCURRENT_REQUESTS,
    THREADS_PER_REQUEST,
    LocalModel,
    cache_with_lock,
)

if TYPE_CHECKING:
    from piper import PiperVoice

SAMPLE_RATE = 22_050
_VOICE_NAME = re.compile(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)")
_PEAK_AMPLITUDE = 0.8
_MIN_AUDIBLE_AMPLITUDE = 0.02
_LEADING_SILENCE_SECONDS = 0.01
_SENTENCE_PAUSE_SECONDS = 0.2
_CLAUSE_PAUSE_SECONDS = 0.1

_executor = ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS, thread_name_prefix="piper")


class PiperTTS(tts.TTS[Any], LocalModel):
    """`voice` is a name in rhasspy/piper-voices, or the path of an .onnx file with its .json beside it."""

    def __init__(self, voice: str) -> None:
        super().__init__(
            capabilities=tts.TTSCapabilities(streaming=False), sample_rate=SAMPLE_RATE, num_channels=1
        )
        if not voice.endswith(".onnx") and not _VOICE_NAME.fullmatch(voice):
            raise AuthorError(f"{voice!r} is neither a Piper voice like en_US-john-medium nor an .onnx file")
        self._voice = voice

    @property
    def model(self) -> str:
        return "piper"

    @property
    def provider(self) -> str:
        return "local"

    def load(self) -> "_LoadedVoice":
        return _load_voice(self._voice)

    def synthesize(
        self, text: str, *, conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS
    ) -> tts.ChunkedStream:
        return _PiperChunkedStream(self, text, conn_options)


class _PiperChunkedStream(tts.ChunkedStream):
    def __init__(self, piper: PiperTTS, text: str, options: APIConnectOptions) -> None:
        super().__init__(tts=piper, input_text=text, conn_options=options)
        self._piper = piper

    async def _run(self, output_emitter: tts.AudioEmitter) -> None:
        output_emitter.initialize(
            request_id=utils.shortuuid(), sample_rate=SAMPLE_RATE, num_channels=1, mime_type="audio/pcm"
        )
        sentences = _synthesize_sentences(self._piper, self.input_text)
        loop, context = asyncio.get_running_loop(), copy_context()  # carries `enable_disk_cache`
        # One job for each sentence, so that calls interleave and a cancelled request stops early.
        while pcm := await loop.run_in_executor(_executor, lambda: context.run(next, sentences, b"")):
            output_emitter.push(pcm)
            output_emitter.flush()


@dataclass(frozen=True)
class _LoadedVoice:
    model: "PiperVoice"
    fingerprint: object

    def synthesize_phonemes(self, phonemes: list[str]) -> NDArray[np.float32]:
        ids = self.model.phonemes_to_ids(phonemes)

        def synthesize() -> bytes:
            return np.asarray(self.model.phoneme_ids_to_audio(ids), np.float32).tobytes()

        return np.frombuffer(get_or_compute("speech", (self.fingerprint, ids), synthesize), np.float32)


def _synthesize_sentences(piper: PiperTTS, text: str) -> Iterator[bytes]:
    voice = piper.load()
    rate = voice.model.config.sample_rate
    sentences = [phonemes for phonemes in voice.model.phonemize(text) if any(map(str.isalpha, phonemes))]
    if not sentences:  # livekit treats a response without audio as a failure
        yield bytes(2 * int(_CLAUSE_PAUSE_SECONDS * SAMPLE_RATE))
    for phonemes in sentences:
        samples = voice.synthesize_phonemes(phonemes)
        pause_seconds = _SENTENCE_PAUSE_SECONDS if phonemes[-1] in ".?!" else _CLAUSE_PAUSE_SECONDS
        yield _resample_to_output_rate(_normalize_and_trim(samples, rate, pause_seconds), rate)


def _normalize_and_trim(samples: NDArray[np.float32], rate: int, pause_seconds: float) -> bytes:
    """Return peak-normalized PCM from the first sound until `pause_seconds` after the last."""
    samples = samples * (_PEAK_AMPLITUDE / max(float(np.abs(samples).max()), 1e-3))
    audible = np.flatnonzero(np.abs(samples) > _MIN_AUDIBLE_AMPLITUDE)
    first, last = (audible[0], audible[-1]) if audible.size else (0, 0)
    start, end = max(0, first - int(_LEADING_SILENCE_SECONDS * rate)), last + int(pause_seconds * rate)
    samples = np.pad(samples[start:end], (0, max(0, end - len(samples))))
    return (samples * 32767).astype("<i2").tobytes()


def _resample_to_output_rate(pcm: bytes, rate: int) -> bytes:
    """A TTS declares its sample rate before the voice is loaded, and the smallest voices use another."""
    if rate == SAMPLE_RATE:
        return pcm
    resampler = rtc.AudioResampler(rate, SAMPLE_RATE)
    return b"".join(frame.data.tobytes() for frame in [*resampler.push(bytearray(pcm)), *resampler.flush()])


def fetch_voice_files(voice: str) -> tuple[Path, Path]:
    if match := _VOICE_NAME.fullmatch(voice):
        locale, language, speaker, quality = match.groups()
        path = f"{language}/{locale}/{speaker}/{quality}/{voice}.onnx"
        return fetch_hub_file("rhasspy/piper-voices", path), fetch_hub_file(
            "rhasspy/piper-voices", f"{path}.json"
        )
    files = Path(voice), Path(f"{voice}.json")
    for file in files:
        if not file.is_file():
            raise AuthorError(f"the Piper voice needs {file}, which does not exist")
    return files


@cache_with_lock
def _load_voice(name: str) -> _LoadedVoice:
    import onnxruntime
    from piper import PiperConfig, PiperVoice

    weights, config = fetch_voice_files(name)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS_PER_REQUEST
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
    voice = PiperVoice(session=session, config=PiperConfig.from_dict(json.loads(config.read_bytes())))
    list(voice.synthesize("Ready."))
    return _LoadedVoice(voice, get_file_fingerprint(weights, config))
