"""Synthesizes text in one TTS voice, with retries and a process-wide cache of fixed prompts."""

import asyncio
import re
from collections import OrderedDict
from collections.abc import AsyncGenerator, Callable, Hashable, Iterable
from contextlib import aclosing
from typing import Any

from livekit import rtc
from livekit.agents import APIConnectOptions, tts

from hookflash.audio.frames import convert_frames_to_pcm
from hookflash.livekit_compat.tts_streams import is_end_marker
from hookflash.providers.retry import call_with_retries
from hookflash.providers.tts_stream import open_tts_stream
from hookflash.speech.text_chunking import split_sentences
from hookflash.tasks import now

FrameSource = Callable[[str, float], AsyncGenerator[rtc.AudioFrame, None]]
"""Takes the text and a timeout in seconds."""

_BASE_TIMEOUT_SECONDS = 3.0
"""The first attempt fails after this long without audio. Each retry adds as much, for a slow machine."""
_CACHE_CAPACITY_BYTES = 32 * 2**20
_MARKUP_AND_EMOJI = re.compile(r"[*`~]+|^\s*(?:#+|[-•])\s|[\U0001F300-\U0001FAFF\u2600-\u27BF]", re.MULTILINE)


class TTSCache:
    """An LRU cache of PCM, limited by its total size."""

    def __init__(self, capacity_bytes: int) -> None:
        self._free_byte_count = capacity_bytes
        self._audio: OrderedDict[Hashable, bytes] = OrderedDict()

    def get(self, key: Hashable) -> bytes | None:
        if key in self._audio:
            self._audio.move_to_end(key)
        return self._audio.get(key)

    def put(self, key: Hashable, pcm: bytes) -> None:
        self._free_byte_count += len(self._audio.pop(key, b"")) - len(pcm)
        self._audio[key] = pcm
        while self._free_byte_count < 0:
            self._free_byte_count += len(self._audio.popitem(last=False)[1])


_cache = TTSCache(_CACHE_CAPACITY_BYTES)
_filler_cache = TTSCache(_CACHE_CAPACITY_BYTES)
"""Separate, so that no other speech evicts the messages that are played while a provider is failing."""


def _remove_markup(text: str) -> str:
    return _MARKUP_AND_EMOJI.sub("", text).strip()


class TTSClient:
    """Clients with an equal `voice_key` share cached audio. Other text never evicts that of `fillers`."""

    def __init__(self, source: FrameSource, voice_key: Hashable, fillers: Iterable[str] = ()) -> None:
        self._source = source
        self._voice_key = voice_key
        self._fillers = tuple(fillers)

    async def synthesize(self, text: str, on_audio: Callable[[bytes], None], *, cached: bool) -> None:
        """Pass the audio of `text` to `on_audio` as it arrives. Raise `ProviderError` on failure."""
        text = _remove_markup(text)
        if not any(character.isalnum() for character in text):
            return
        cache_key = (self._voice_key, text)
        cache = _filler_cache if cached and self._is_filler(text) else _cache
        if cached and (cached_audio := cache.get(cache_key)):
            on_audio(cached_audio)
            return
        audio = bytearray()

        async def send_request(attempt_index: int) -> None:
            await self._stream_audio(text, audio, on_audio, _BASE_TIMEOUT_SECONDS * (attempt_index + 1))
            if cached and attempt_index == 0:  # a retry's audio may be spliced from two requests
                cache.put(cache_key, bytes(audio))

        await call_with_retries(send_request, "speech synthesis")

    def _is_filler(self, text: str) -> bool:
        return any(
            text == _remove_markup(sentence)
            for filler in self._fillers
            for sentence in split_sentences(filler)
        )

    async def _stream_audio(
        self, text: str, audio: bytearray, on_audio: Callable[[bytes], None], timeout: float
    ) -> None:
        """Extend `audio`, skipping as many bytes as an earlier attempt has already put in it."""
        received_byte_count = 0
        async with aclosing(self._source(text, timeout)) as frames, asyncio.timeout(timeout) as deadline:
            async for pcm in convert_frames_to_pcm(frames):
                deadline.reschedule(now() + timeout)
                new_pcm = pcm[max(0, len(audio) - received_byte_count) :]
                received_byte_count += len(pcm)
                audio += new_pcm
                on_audio(new_pcm)


async def stream_tts_frames(
    model: tts.TTS[Any], text: str, timeout: float
) -> AsyncGenerator[rtc.AudioFrame, None]:
    async with open_tts_stream(model, text, APIConnectOptions(max_retry=0, timeout=timeout)) as stream:
        async for event in stream:
            if not is_end_marker(event):
                yield event.frame
