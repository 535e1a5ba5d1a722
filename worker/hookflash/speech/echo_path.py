"""The linear model of an echo: finding its delay, and an adaptive filter that predicts it."""

import numpy as np
from numpy.fft import irfft, rfft
from numpy.typing import NDArray

from hookflash.audio.format import SAMPLE_RATE

Samples = NDArray[np.float32]

TAP_COUNT = 512
"""32 ms of impulse response. It is also the longest block that the filter takes."""
MAIN_TAP = 64
"""Index of the tap at the estimated delay. The taps before it model a band-pass filter's pre-ringing."""
SEARCH_SAMPLES = 24_576
"""Length of the reference in which the echo is searched: 1.5 s."""

_FILTER_FFT_SIZE = 2 * TAP_COUNT
_STATE_DRIFT = 2e-3
"""Process noise of the Kalman filter for each block, relative to the power of the echo path."""
_SEARCH_BAND = slice(250 * SEARCH_SAMPLES // SAMPLE_RATE, 3500 * SEARCH_SAMPLES // SAMPLE_RATE)
_WHITENING_BINS = 96
"""Bins that share a whitening weight, about 60 Hz: narrow enough to flatten the harmonics of a voice."""
_WHITENING_FLOOR = 1e-3
_MIN_SUPPORT_SAMPLES = 40
"""Any two clicks correlate, so a match needs its energy spread over at least this many samples."""
_MAX_GAIN = 0.5
"""Amplitude ratio, -6 dB. A louder match is not an echo."""


def get_power(samples: Samples) -> float:
    return float(samples.dot(samples)) / len(samples)


def find_echo(inbound: Samples, reference: Samples) -> tuple[int, float, float]:
    """Return the index in `reference` that best matches `inbound[0]`, the correlation (0 to 1) and the gain.

    Both signals are whitened first. Otherwise any two vowels of a similar pitch would correlate.
    """
    count = len(inbound)
    taper = np.minimum(1, np.minimum(np.arange(count), np.arange(count)[::-1]) / 64).astype(np.float32)
    inbound_spectrum = rfft(inbound * taper, SEARCH_SAMPLES)
    band_power = np.abs(inbound_spectrum[_SEARCH_BAND]) ** 2
    band_power = np.convolve(band_power, np.ones(_WHITENING_BINS, np.float32), "same")
    weights = np.zeros(len(inbound_spectrum), np.float32)
    weights[_SEARCH_BAND] = (band_power + _WHITENING_FLOOR * band_power.max() + 1) ** -0.5
    inbound_spectrum *= weights
    squares = irfft(inbound_spectrum).astype(np.float64) ** 2
    inbound_energy = float(squares.sum())
    if inbound_energy**2 <= _MIN_SUPPORT_SAMPLES * float((squares**2).sum()):
        return 0, 0.0, 0.0

    reference_spectrum = rfft(reference, SEARCH_SAMPLES) * weights
    cumulative_energy = np.cumsum(irfft(reference_spectrum) ** 2, dtype=np.float64)
    reference_energy = cumulative_energy[count:] - cumulative_energy[:-count]
    reference_energy = np.maximum(reference_energy, inbound_energy / _MAX_GAIN**2) + 1e-12
    products = irfft(reference_spectrum * inbound_spectrum.conj())[: len(reference_energy)]
    scores = products**2 / reference_energy
    index = int(scores.argmax())
    correlation = float(np.sqrt(scores[index] / (inbound_energy + 1e-12)))
    return index, correlation, float(products[index] / reference_energy[index])


class EchoPath:
    """A frequency-domain Kalman filter (overlap-save). A large error, as in double talk, slows it."""

    def __init__(self, gain: float) -> None:
        taps = np.zeros(_FILTER_FFT_SIZE, np.float32)
        taps[MAIN_TAP] = gain
        self.power_gain = gain**2
        self._response = rfft(taps)
        self._variance = np.full(len(self._response), 4 * self.power_gain, np.float32)

    def filter_reference(self, reference: Samples) -> Samples:
        """Return `reference` as the path distorts it, at unit gain and with no delay."""
        taps = np.roll(np.pad(irfft(self._response)[:TAP_COUNT], (0, len(reference) - TAP_COUNT)), -MAIN_TAP)
        spectrum = rfft(taps)
        return irfft(rfft(reference) * spectrum / (np.abs(spectrum).max() + 1e-9)).astype(np.float32)

    def predict_echo(self, reference: Samples, count: int) -> Samples:
        """Return the echo of the last `count` of the `2 * TAP_COUNT` samples in `reference`."""
        return irfft(rfft(reference) * self._response)[-count:].astype(np.float32)

    def adapt(self, reference: Samples, residual: Samples) -> None:
        """Update the filter from the error of `predict_echo(reference, len(residual))`."""
        spectrum = rfft(reference)
        padded = np.zeros(_FILTER_FFT_SIZE, np.float32)
        padded[-len(residual) :] = residual
        error = rfft(padded)
        share = len(residual) / _FILTER_FFT_SIZE
        uncertainty = self._variance * np.abs(spectrum) ** 2
        step = self._variance / (uncertainty + np.abs(error) ** 2 / share + 0.01 * uncertainty.mean() + 1)
        taps = irfft(self._response + step * spectrum.conj() * error)
        taps[TAP_COUNT:] = 0
        self._response = rfft(taps)
        self._variance *= 1 - share * step * np.abs(spectrum) ** 2
        self._variance += _STATE_DRIFT * (np.abs(self._response) ** 2 + 0.1 * self.power_gain)
