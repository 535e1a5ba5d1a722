"""The default VAD: its equivalence to the shipped model, and the windows that it skips."""

import subprocess
import sys

import numpy as np
from livekit.plugins.silero.onnx_model import OnnxModel, new_inference_session

from hookflash.speech.silero import WINDOW_SAMPLES, SileroModel
from hookflash.speech.vad import InlineVADStream
from tests.speech.signals import make_noise, make_voice, to_pcm


class CountingModel:
    def __init__(self):
        self.run_count = 0

    def predict(self, window):
        self.run_count += 1
        return 0.0


def test_probabilities_match_the_shipped_model_with_interleaved_streams():
    audio = np.concatenate([make_noise(0.5, 30), make_voice(2, seed=1), make_noise(0.7, 30)])
    windows = audio.astype(np.int16).reshape(-1, WINDOW_SAMPLES)
    shipped = OnnxModel(onnx_session=new_inference_session(force_cpu=True), sample_rate=16_000)
    model, other_stream = SileroModel(), SileroModel()
    actual = []
    for window in windows:
        other_stream.predict(window[::-1])
        actual.append(model.predict(window))
    expected = [shipped(window / 32768) for window in windows]
    assert max(expected) - min(expected) > 0.5
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_model_loads_on_a_worker_thread():
    script = (
        "import asyncio; from hookflash.speech.silero import load_session;"
        "asyncio.run(asyncio.to_thread(load_session))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_stationary_noise_is_skipped_and_a_louder_window_is_not():
    model = CountingModel()
    detector = InlineVADStream(model, lambda *_: None)
    detector.push(to_pcm(make_noise(1.6, 200)))
    model.run_count = 0
    detector.push(to_pcm(make_noise(3.2, 200)))
    assert model.run_count == 0
    detector.push(to_pcm(make_noise(0.032, 500)))
    assert model.run_count == 1


def test_quiet_sound_under_mains_hum_is_not_skipped():
    hum = 2000 * np.sin(2 * np.pi * 62.5 * np.arange(32_768) / 16_000)
    model = CountingModel()
    detector = InlineVADStream(model, lambda *_: None)
    detector.push(to_pcm(hum))
    model.run_count = 0
    detector.push(to_pcm(hum[:WINDOW_SAMPLES] + make_noise(0.032, 100)))
    assert model.run_count == 1
