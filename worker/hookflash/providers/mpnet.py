"""Converts the published MPNet checkpoint to an 8-bit ONNX model, without torch.

Weights and activations are scaled in blocks. With one scale to a tensor, as in the usual quantised exports,
MPNet's outlier activations leave no precision for the others.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors.numpy import load_file

from hookflash.providers.onnx_graph import RUNTIME_OPS, GraphBuilder

_LAYER_COUNT = _HEAD_COUNT = 12
_BLOCK_SIZE = 128
_FIRST_POSITION = 2


def convert_checkpoint(checkpoint: Path, max_tokens: int) -> bytes:
    """Return a serialized model that maps `input_ids` to a vector for each token."""
    graph = _MpnetBuilder(load_file(checkpoint))
    length = graph.add_node("Squeeze", graph.add_node("Shape", "input_ids", start=1))
    position_ids = graph.add_node("Range", np.int64(0), length, np.int64(1))
    state = graph.add_embeddings(position_ids, max_tokens)
    bias = graph.add_position_bias(position_ids, max_tokens)
    for layer in range(_LAYER_COUNT):
        state = graph.add_layer(state, bias, f"encoder.layer.{layer}")
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
    return graph.serialize_model("mpnet", [ids], [state])


class _MpnetBuilder(GraphBuilder):
    def __init__(self, weights: dict[str, NDArray[Any]]) -> None:
        super().__init__()
        self._weights = weights

    def add_embeddings(self, position_ids: str, max_tokens: int) -> str:
        table = self._weights["embeddings.word_embeddings.weight"].astype(np.float16)
        words = self.add_node("Cast", self.add_node("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        positions = self._weights["embeddings.position_embeddings.weight"][_FIRST_POSITION:][:max_tokens]
        return self._add_residual_norm(words, self.add_node("Gather", positions, position_ids), "embeddings")

    def add_position_bias(self, position_ids: str, max_tokens: int) -> str:
        """Add the relative position bias: 16 buckets each way, exact up to 8 and logarithmic up to 128."""
        offset = np.arange(max_tokens) - np.arange(max_tokens)[:, None]
        distance = np.abs(offset)
        log_bucket = 8 + (2 * np.log2(np.maximum(distance, 8) / 8)).astype(int)
        bucket = 16 * (offset > 0) + np.where(distance < 8, distance, np.minimum(log_bucket, 15))
        table = self._weights["encoder.relative_attention_bias.weight"][bucket].transpose(2, 0, 1)[None]
        rows = self.add_node("Gather", table, position_ids, axis=2)
        return self.add_node("Gather", rows, position_ids, axis=3)

    def add_layer(self, state: str, bias: str, name: str) -> str:
        parts = [self._add_linear(state, f"{name}.attention.attn.{part}") for part in "qkv"]
        context = self.add_node(
            "MultiHeadAttention", *parts, "", "", bias, num_heads=_HEAD_COUNT, domain=RUNTIME_OPS
        )
        attended = self._add_linear(context, f"{name}.attention.attn.o")
        state = self._add_residual_norm(state, attended, f"{name}.attention")
        intermediate = self.add_node("Gelu", self._add_linear(state, f"{name}.intermediate.dense"))
        return self._add_residual_norm(
            state, self._add_linear(intermediate, f"{name}.output.dense"), f"{name}.output"
        )

    def _add_linear(self, state: str, name: str) -> str:
        outputs, inputs = self._weights[f"{name}.weight"].shape
        blocks = self._weights[f"{name}.weight"].reshape(outputs, -1, _BLOCK_SIZE)
        scales = np.abs(blocks).max(axis=2, keepdims=True) / 127
        product = self.add_node(
            "MatMulNBits",
            state,
            (np.round(blocks / scales) + 128).astype(np.uint8),
            scales.ravel(),
            K=inputs,
            N=outputs,
            bits=8,
            block_size=_BLOCK_SIZE,
            accuracy_level=4,  # multiply in 8 bits too
            domain=RUNTIME_OPS,
        )
        return self.add_node("Add", product, self._weights[f"{name}.bias"])

    def _add_residual_norm(self, residual: str, update: str, name: str) -> str:
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.add_node(
            "LayerNormalization", self.add_node("Add", residual, update), scale, shift, epsilon=1e-5
        )
