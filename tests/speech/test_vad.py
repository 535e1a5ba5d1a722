"""The inline VAD stream."""

import numpy as np

from hookflash.speech.vad import WINDOW_BYTES, InlineVADStream


def test_vad_model_is_skipped_in_silence_and_runs_on_first_sound():
    class CountingModel:
        run_count = 0

        def predict(self, samples):
            self.run_count += 1
            return float(samples.max() > 50)

    model, probabilities = CountingModel(), []
    detector = InlineVADStream(model, lambda _, probability: probabilities.append(probability))
    detector.push(
        bytes(WINDOW_BYTES * 10)
        + np.full(WINDOW_BYTES // 2, 100, np.int16).tobytes()
        + bytes(WINDOW_BYTES * 2)
    )
    assert probabilities == [0] * 10 + [1, 0, 0]
    assert model.run_count == 3
