"""Whisper as a livekit STT."""

import asyncio
import json
import math
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from livekit import rtc
from livekit.agents import NOT_GIVEN, APIConnectOptions, LanguageCode, NotGivenOr, stt, utils

from hookflash.providers.local.mel import HOP_SAMPLES, SAMPLE_RATE, Floats, compute_log_mel
from hookflash.providers.local.model_loading import (
    MAX_CONCURRENT_REQUESTS,
    LocalModel,
    cache_with_lock,
)
from hookflash.providers.local.whisper_decoding import (
    TIMESTAMPS_PER_SECOND,
    GreedyDecoder,
    Hypothesis,
    Vocabulary,
)
from hookflash.providers.local.whisper_network import Cache, Cancellation, WhisperNetwork
from hookflash.providers.local.whisper_segments import (
    Segment,
    drop_invented_segments,
    has_repetition,
    is_doubtful,
)

# Whisper was trained on the full window, and its cost depends on the window's length. A shorter one is
# as accurate if silence follows the speech, but below 10 s Whisper repeats words.
_FULL_WINDOW_SECONDS = 30
_MIN_WINDOW_SECONDS = 10
_TRAILING_SILENCE_SECONDS = 3
_MAX_CLIP_SECONDS = 25
_SHORT_CLIP_SECONDS = 3
_BASE_TOKEN_COUNT = 12
_MAX_TOKEN_COUNT = 224
_ENGLISH_TOKENS_PER_SECOND = 5
"""Enough for nearly all speech. It bounds the time spent on decoding repetitions."""
_MAX_TOKENS_PER_SECOND = 12
_MIN_SPEECH_AMPLITUDE = 0.003
_TRANSCRIBED_NOISE = re.compile(r"\w*([a-z])\1{5}\w*")  # such as "sssssss"

_executor = ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS, thread_name_prefix="whisper")


class WhisperSTT(stt.STT[Any], LocalModel):
    def __init__(self, model: str = "whisper-base.en", *, language: str = "en") -> None:
        super().__init__(capabilities=stt.STTCapabilities(streaming=False, interim_results=False))
        self._model = model
        self._language = language

    @property
    def model(self) -> str:
        return self._model

    @property
    def provider(self) -> str:
        return "local"

    def load(self) -> "_Whisper":
        return _load_whisper(self._model)

    async def _recognize_impl(
        self,
        buffer: utils.AudioBuffer,
        *,
        language: NotGivenOr[str] = NOT_GIVEN,
        conn_options: APIConnectOptions,
    ) -> stt.SpeechEvent:
        language_code = LanguageCode(language or self._language)
        loop = asyncio.get_running_loop()
        cancellation = Cancellation()
        try:
            texts = [
                await loop.run_in_executor(
                    _executor, self._transcribe, clip, language_code.language, cancellation
                )
                for clip in split_audio(_convert_to_samples(rtc.combine_audio_frames(buffer)))
            ]
        except asyncio.CancelledError:
            cancellation.cancel()
            raise
        speech_data = stt.SpeechData(language=language_code, text=" ".join(filter(None, texts)))
        return stt.SpeechEvent(type=stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives=[speech_data])

    def _transcribe(self, samples: Floats, language: str, cancellation: Cancellation) -> str:
        return self.load().transcribe(samples, language, cancellation)


def _convert_to_samples(frame: rtc.AudioFrame) -> Floats:
    if frame.sample_rate != SAMPLE_RATE:
        resampler = rtc.AudioResampler(frame.sample_rate, SAMPLE_RATE, num_channels=frame.num_channels)
        frame = rtc.combine_audio_frames([*resampler.push(frame), *resampler.flush()])
    channels = np.frombuffer(frame.data, np.int16).reshape(-1, frame.num_channels)
    samples: Floats = channels.mean(axis=1, dtype=np.float32) / 32768
    return samples


def split_audio(samples: Floats) -> list[Floats]:
    """Split long audio at the lowest level near the end of each window, and drop silent clips."""
    max_length, search_length, step = _MAX_CLIP_SECONDS * SAMPLE_RATE, 8 * SAMPLE_RATE, SAMPLE_RATE // 5
    clips = []
    while len(samples) > max_length:
        levels = np.abs(samples[max_length - search_length : max_length]).reshape(-1, step).sum(axis=1)
        split_index = max_length - search_length + int(levels.argmin()) * step + step // 2
        clips.append(samples[:split_index])
        samples = samples[split_index:]
    return [clip for clip in [*clips, samples] if np.abs(clip).max(initial=0) > _MIN_SPEECH_AMPLITUDE]


class _Whisper:
    def __init__(self, name: str) -> None:
        from tokenizers import Tokenizer

        from hookflash.providers.local.conversion import get_converted_model

        model_directory = get_converted_model(name)
        self._tokenizer = Tokenizer.from_file(str(model_directory / "tokenizer.json")).compile()
        self._vocabulary = Vocabulary(**json.loads((model_directory / "vocabulary.json").read_bytes()))
        self._network = WhisperNetwork(model_directory)
        self.transcribe(np.zeros(SAMPLE_RATE, np.float32), "en", Cancellation())

    def transcribe(self, samples: Floats, language: str, cancellation: Cancellation) -> str:
        """Decode without timestamps, which punctuates better, and again with them if words repeat."""
        duration = len(samples) / SAMPLE_RATE
        window_seconds = max(_MIN_WINDOW_SECONDS, math.ceil(duration) + _TRAILING_SILENCE_SECONDS)
        encoding = self._encode(samples, window_seconds, cancellation)
        decoder = GreedyDecoder(self._network, self._vocabulary, language, cancellation)
        token_rate = _ENGLISH_TOKENS_PER_SECOND if language == "en" else _MAX_TOKENS_PER_SECOND
        max_token_count = _get_token_limit(duration, token_rate)
        result = decoder.decode(encoding, max_token_count, with_timestamps=False)
        if is_noise(result, duration, is_multilingual=self._vocabulary.is_multilingual):
            return ""
        text = self._detokenize(result.token_ids)
        if has_repetition(text) or len(result.token_ids) >= max_token_count:
            text = self._transcribe_with_timestamps(samples, encoding, decoder, max_token_count)
        text = _TRANSCRIBED_NOISE.sub("", text).strip()
        return text if any(map(str.isalnum, text)) else ""

    def _transcribe_with_timestamps(
        self, samples: Floats, encoding: Cache, decoder: GreedyDecoder, max_token_count: int
    ) -> str:
        speech_end = _find_speech_end(samples)
        result = decoder.decode(encoding, max_token_count, with_timestamps=True)
        segments = drop_invented_segments(self._split_segments(result.token_ids), speech_end)
        if is_doubtful(segments, speech_end):  # the full window is slow, but is what Whisper was trained on
            max_token_count = _get_token_limit(len(samples) / SAMPLE_RATE, _MAX_TOKENS_PER_SECOND)
            encoding = self._encode(samples, _FULL_WINDOW_SECONDS, decoder.cancellation)
            result = decoder.decode(encoding, max_token_count, with_timestamps=True)
            segments = drop_invented_segments(self._split_segments(result.token_ids), speech_end)
        return "".join(segment.text for segment in segments)

    def _encode(self, samples: Floats, window_seconds: int, cancellation: Cancellation) -> Cache:
        mel = compute_log_mel(samples, self._network.band_count, window_seconds * SAMPLE_RATE // HOP_SAMPLES)
        return self._network.encode(mel, cancellation)

    def _detokenize(self, token_ids: list[int]) -> str:
        text_ids = [token_id for token_id in token_ids if token_id < self._vocabulary.end_id]
        return str(self._tokenizer.decode(text_ids))

    def _split_segments(self, token_ids: list[int]) -> list[Segment]:
        segments, start, first_index = [], 0.0, 0
        for index, token_id in enumerate(token_ids):
            seconds = (token_id - self._vocabulary.first_timestamp_id) / TIMESTAMPS_PER_SECOND
            if seconds >= 0:
                if index > first_index:
                    segments.append(Segment(self._detokenize(token_ids[first_index:index]), start, seconds))
                start, first_index = seconds, index + 1
        if first_index < len(token_ids):
            segments.append(Segment(self._detokenize(token_ids[first_index:]), start, None))
        return segments


def _get_token_limit(duration: float, tokens_per_second: int) -> int:
    return min(_MAX_TOKEN_COUNT, _BASE_TOKEN_COUNT + round(tokens_per_second * duration))


def _find_speech_end(samples: Floats) -> float:
    """Return the time in seconds of the last sample within 30 dB of the peak."""
    levels = np.abs(samples)
    return int(np.flatnonzero(levels >= levels.max() / 32)[-1]) / SAMPLE_RATE


def is_noise(result: Hypothesis, duration: float, *, is_multilingual: bool) -> bool:
    """Whisper transcribes noise and tones as words, but with much lower confidence than speech.

    The limits for English-only models were measured with `whisper-base.en`, on line noise and coughs.
    """
    no_speech_probability, log_probability = result.no_speech_probability, result.mean_log_probability
    if log_probability < -2.0:
        return True
    if is_multilingual:
        return no_speech_probability > (0.3 if log_probability < -1.0 else 0.8)
    if log_probability < -0.8:
        return no_speech_probability > 0.1
    return no_speech_probability > (0.3 if duration <= _SHORT_CLIP_SECONDS else 0.6)


_load_whisper = cache_with_lock(_Whisper)
