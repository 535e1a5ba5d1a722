"""Runs Whisper's encoder and decoder on onnxruntime."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from hookflash.providers.local.mel import Floats
from hookflash.providers.local.model_loading import MAX_CONCURRENT_REQUESTS, THREADS_PER_REQUEST

Cache = list[Floats]
"""The attention keys and values of each decoder layer."""


class Cancellation:
    """Lets another thread abort a request. Its current or next model run then raises an exception."""

    def __init__(self) -> None:
        self.run_options = _import_runtime().RunOptions()
        self.run_options.log_severity_level = 4  # an aborted run would otherwise be logged as an error

    def cancel(self) -> None:
        self.run_options.terminate = True


class WhisperNetwork:
    """Holds no state of a request, so threads can share it. Every method blocks."""

    def __init__(self, model_directory: Path) -> None:
        self._encoder = _load_session(model_directory / "encoder.onnx")
        self._decoder = _load_session(model_directory / "decoder.onnx")
        self._decoder_input_names = [model_input.name for model_input in self._decoder.get_inputs()]
        self.band_count: int = self._encoder.get_inputs()[0].shape[1]

    def encode(self, mel: Floats, cancellation: Cancellation) -> Cache:
        return list(self._encoder.run(None, {"mel": mel}, cancellation.run_options))

    def predict_next_token(
        self, token_id: int, encoding: Cache, cache: Cache | None, cancellation: Cancellation
    ) -> tuple[Floats, Cache]:
        """Return the logits of the token after `token_id`, and `cache` extended by `token_id`.

        `cache` is None for the first token.
        """
        if cache is None:
            cache = [encoding[0][:, :, :0], encoding[1][:, :0]] * (len(encoding) // 2)
        position = cache[0].shape[2]
        values = [np.array([token_id], np.int64), np.array([position], np.int64), *encoding, *cache]
        inputs = dict(zip(self._decoder_input_names, values, strict=True))
        logits, *cache = self._decoder.run(None, inputs, cancellation.run_options)
        return logits[0], cache


def _load_session(path: Path) -> Any:
    onnxruntime = _import_runtime()
    options = onnxruntime.SessionOptions()
    # Concurrent requests share one thread pool, and each also computes on its own thread.
    options.intra_op_num_threads = 1 + MAX_CONCURRENT_REQUESTS * (THREADS_PER_REQUEST - 1)
    # Idle threads spin briefly between operators, and not between runs, because calls need the same cores.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "100")
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _import_runtime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime
