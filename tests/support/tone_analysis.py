"""Generation and detection of sine tones in 16-bit mono PCM."""

import wave

import numpy as np

SAMPLE_RATE = 16_000
FRAMES_PER_SECOND = 50
MIN_TONE_AMPLITUDE = 4000


def generate_tone(frequency_hz, seconds=1.0, rate=SAMPLE_RATE, level=8000):
    phases = 2 * np.pi * frequency_hz * np.arange(int(seconds * rate)) / rate
    return (level * np.sin(phases)).astype("<i2").tobytes()


def split_into_frames(pcm, rate):
    """Return one row of samples for each complete 20 ms frame of `pcm`."""
    frame_size = rate // FRAMES_PER_SECOND
    samples = np.frombuffer(bytes(pcm), "<i2")
    return samples[: len(samples) // frame_size * frame_size].reshape(-1, frame_size)


def measure_tone_seconds(frequency_hz, pcm, rate=SAMPLE_RATE):
    """Return the total duration of the frames in which `frequency_hz` exceeds `MIN_TONE_AMPLITUDE`."""
    frames = split_into_frames(pcm, rate)
    frame_size = frames.shape[1]
    reference = np.exp(2j * np.pi * frequency_hz * np.arange(frame_size) / rate)
    amplitudes = np.abs(frames @ reference) * 2 / frame_size
    return np.count_nonzero(amplitudes > MIN_TONE_AMPLITUDE) / FRAMES_PER_SECOND


def measure_pitch(pcm, rate=SAMPLE_RATE):
    """Return the strongest frequency of `pcm`, in Hz."""
    samples = np.frombuffer(pcm, "<i2")
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


def write_wav(path, pcm, rate=SAMPLE_RATE):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(pcm)
    return path
