"""Synthetic audio at 16 kHz, as arrays of floats on the scale of 16-bit samples."""

import numpy as np

from hookflash.audio.format import SAMPLE_RATE

SYLLABLE_SAMPLES = SAMPLE_RATE // 5


def to_pcm(samples):
    return np.clip(samples, -32768, 32767).astype(np.int16).tobytes()


def make_noise(seconds, rms):
    return rms * np.random.default_rng(0).standard_normal(round(seconds * SAMPLE_RATE))


def make_voice(seconds, seed, peak=20_000):
    """Return syllables with a gliding pitch, three formants and some aspiration."""
    generator = np.random.default_rng(seed)
    frequencies = np.fft.rfftfreq(SYLLABLE_SAMPLES, 1 / SAMPLE_RATE)
    syllables = []
    for _ in range(round(seconds * SAMPLE_RATE / SYLLABLE_SAMPLES)):
        cycles = np.cumsum(np.linspace(*generator.uniform(100, 220, 2), SYLLABLE_SAMPLES)) / SAMPLE_RATE
        source = np.diff(np.floor(cycles), prepend=0) + 0.02 * generator.standard_normal(SYLLABLE_SAMPLES)
        formants = generator.uniform([350, 1000, 2300], [800, 1900, 3000])
        response = sum(0.5**n / (1 + 1j * (frequencies - hertz) / 60) for n, hertz in enumerate(formants))
        syllable = np.fft.irfft(np.fft.rfft(source) * response) * np.hanning(SYLLABLE_SAMPLES) ** 0.5
        syllables.append(peak * syllable / np.abs(syllable).max())
    return np.concatenate(syllables)
