"""Synthesizes the callers' speech with Piper, and caches it on disk."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
OUTPUT_DIRECTORY = ROOT / ".hookflash" / "benchmarks"
SAMPLE_RATE = 16_000
AUDIBLE_AMPLITUDE = 500


def synthesize_cached(text: str, voice: str) -> bytes:
    path = _get_cache_path(f"{voice} {text}")
    if not path.exists():
        chunks = list(_load_voice(voice).synthesize(text))
        pcm = b"".join(chunk.audio_int16_bytes for chunk in chunks)
        path.write_bytes(_resample_and_trim(pcm, chunks[0].sample_rate))
    return path.read_bytes()


def _get_cache_path(cache_key: str) -> Path:
    directory = OUTPUT_DIRECTORY / "speech"
    directory.mkdir(parents=True, exist_ok=True)
    return directory / f"{hashlib.sha256(cache_key.encode()).hexdigest()[:16]}.pcm"


def _resample_and_trim(pcm: bytes, rate: int) -> bytes:
    from hookflash.audio.resampler import Resampler

    samples = np.frombuffer(Resampler(rate, SAMPLE_RATE).convert(pcm + bytes(SAMPLE_RATE)), "<i2") // 2
    audible_indices = np.flatnonzero(np.abs(samples) > AUDIBLE_AMPLITUDE)
    return samples[audible_indices[0] : audible_indices[-1]].tobytes()


@cache
def _load_voice(voice: str):
    from piper import PiperVoice

    from hookflash.providers.local.piper import fetch_voice_files

    return PiperVoice.load(*fetch_voice_files(voice))
