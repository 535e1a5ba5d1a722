"""Silero's VAD model, as shipped in `livekit-plugins-silero`, run one window at a time.

The shipped graph branches on the sample rate and on tensor shapes, and convolves sequences of at most four
frames. That overhead is most of its cost, so its 16 kHz weights run here in an equivalent graph of matrix
products with static shapes. A contract test compares the probabilities of the two graphs.
"""

from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from hookflash.livekit_compat.silero_weights import read_silero_weights

WINDOW_SAMPLES = 512
_CONTEXT_SAMPLES = 64
"""Samples of the previous window that the model expects before each window."""
_STATE_SIZE = 128
_STFT_SIZE, _STFT_HOP = 256, 128
_ENCODER_STRIDES = (1, 2, 2, 1)

_ENCODER_LAYER = """
    padded{n} = Pad(features{n}, row_padding)
    neighbors{n} = Gather(padded{n}, rows{n})
    flat{n} = Flatten(neighbors{n})
    linear{n} = Gemm(flat{n}, weight{n}, bias{n})
    features{next} = Relu(linear{n})
"""
_GRAPH = """
<ir_version: 8, opset_import: ["": 16]>
silero (int16[576] samples, float[1, 128] hidden, float[1, 128] cell)
    => (float[1, 1] probability, float[1, 128] next_hidden, float[1, 128] next_cell)
{{
    audio = Cast<to = 1>(samples)
    frames = GatherElements(audio, frame_indices)
    frame_rows = Reshape(frames, frames_shape)
    spectrum = MatMul(frame_rows, stft_basis)
    squares = Mul(spectrum, spectrum)
    real, imaginary = Split<axis = 1>(squares)
    power = Add(real, imaginary)
    features0 = Sqrt(power)
    {encoder}
    lstm_input = Concat<axis = 1>(features4, hidden)
    gates = Gemm(lstm_input, lstm_weight, lstm_bias)
    activations = Sigmoid(gates)
    input_gate, forget_gate, unused, output_gate = Split<axis = 1>(activations)
    candidate_input = Slice(gates, candidate_start, candidate_end)
    candidate = Tanh(candidate_input)
    retained = Mul(forget_gate, cell)
    added = Mul(input_gate, candidate)
    next_cell = Add(retained, added)
    squashed = Tanh(next_cell)
    next_hidden = Mul(output_gate, squashed)
    rectified = Relu(next_hidden)
    logit = Gemm(rectified, output_weight, output_bias)
    probability = Sigmoid(logit)
}}
"""

Tensors = dict[str, NDArray[Any]]


@cache
def load_session() -> onnxruntime.InferenceSession:
    """Return the process's one session. The first call blocks while the model loads."""
    from onnx import numpy_helper, parser

    encoder = "".join(_ENCODER_LAYER.format(n=n, next=n + 1) for n in range(len(_ENCODER_STRIDES)))
    model = parser.parse_model(_GRAPH.format(encoder=encoder))
    for name, value in _build_initializers(read_silero_weights()).items():
        model.graph.initializer.append(numpy_helper.from_array(value, name))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def _build_initializers(weights: Tensors) -> Tensors:
    indices = np.pad(np.arange(_CONTEXT_SAMPLES + WINDOW_SAMPLES), (0, _CONTEXT_SAMPLES), "reflect")
    frame_indices = np.lib.stride_tricks.sliding_window_view(indices, _STFT_SIZE)[::_STFT_HOP]
    tensors: Tensors = {
        "frame_indices": frame_indices.ravel(),
        "frames_shape": np.array(frame_indices.shape),
        "stft_basis": weights["stft.forward_basis_buffer"][:, 0].T / 32768,
        "row_padding": np.array([1, 0, 1, 0]),
        "lstm_weight": np.hstack([weights["decoder.rnn.weight_ih"], weights["decoder.rnn.weight_hh"]]).T,
        "lstm_bias": weights["decoder.rnn.bias_ih"] + weights["decoder.rnn.bias_hh"],
        "candidate_start": np.array([0, 2 * _STATE_SIZE]),
        "candidate_end": np.array([1, 3 * _STATE_SIZE]),
        "output_weight": weights["decoder.decoder.2.weight"][0],
        "output_bias": weights["decoder.decoder.2.bias"],
    }
    row_count = len(frame_indices)
    for layer, stride in enumerate(_ENCODER_STRIDES):
        kernel = weights[f"encoder.{layer}.reparam_conv.weight"]  # output channel, input channel, tap
        rows = np.arange(0, row_count, stride)[:, None] + np.arange(kernel.shape[2])
        tensors[f"rows{layer}"] = rows
        tensors[f"weight{layer}"] = kernel.T.reshape(-1, len(kernel))
        tensors[f"bias{layer}"] = weights[f"encoder.{layer}.reparam_conv.bias"]
        row_count = len(rows)
    return tensors


class SileroModel:
    """The recurrent state of one audio stream."""

    def __init__(self) -> None:
        self._session = load_session()
        self._samples = np.zeros(_CONTEXT_SAMPLES + WINDOW_SAMPLES, np.int16)
        self._hidden = self._cell = np.zeros((1, _STATE_SIZE), np.float32)

    def predict(self, window: NDArray[np.int16]) -> float:
        """Return the probability that the next `WINDOW_SAMPLES` samples are speech."""
        self._samples[:_CONTEXT_SAMPLES] = self._samples[-_CONTEXT_SAMPLES:]
        self._samples[_CONTEXT_SAMPLES:] = window
        inputs = {"samples": self._samples, "hidden": self._hidden, "cell": self._cell}
        probability, self._hidden, self._cell = self._session.run(None, inputs)
        return float(probability.item())
