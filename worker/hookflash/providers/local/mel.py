"""Whisper's input: a log-mel spectrogram of 16 kHz audio, 100 frames to the second."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
HOP_SAMPLES = 160
_FFT_SIZE = 400
_HANN = np.hanning(_FFT_SIZE + 1)[:-1].astype(np.float32)

Floats = NDArray[np.float32]


def compute_log_mel(samples: Floats, band_count: int, frame_count: int) -> Floats:
    """Return shape (1, band_count, frame_count). The frames after `samples` are filled with silence."""
    padded = np.pad(samples, (_FFT_SIZE // 2, _FFT_SIZE))
    windows = np.lib.stride_tricks.sliding_window_view(padded, _FFT_SIZE)[::HOP_SAMPLES][:frame_count]
    power = np.ascontiguousarray(np.abs(np.fft.rfft(windows * _HANN)).T ** 2)
    mel = np.zeros((band_count, frame_count), np.float32)
    # One large matrix product would start BLAS threads that then spin, so each band is separate.
    for band, (first_bin, weights) in enumerate(_build_filters(band_count)):
        band_power = power[first_bin : first_bin + len(weights)]
        mel[band, : len(windows)] = (weights[:, None] * band_power).sum(axis=0)
    logs = np.log10(np.maximum(mel, 1e-10))
    scaled: Floats = (np.maximum(logs, logs.max() - 8) + 4) / 4
    return scaled[None]


@cache
def _build_filters(band_count: int) -> list[tuple[int, Floats]]:
    """Slaney's triangular filters, each as its first FFT bin and its weights."""
    log_step = np.log(6.4) / 27  # the scale is linear up to 1 kHz, which is 15 mels
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / log_step, band_count + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(log_step * (mels - 15)))
    bins = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE)
    filters = []
    for low, center, high in zip(edges, edges[1:], edges[2:], strict=False):
        weights = np.interp(bins, [low, center, high], [0, 2 / (high - low), 0]).astype(np.float32)
        filters.append((int(np.argmax(weights > 0)), np.trim_zeros(weights)))
    return filters
