"""Builds Whisper's encoder and decoder as 8-bit ONNX models.

A cache is a list with the keys and then the values of each decoder layer. Keys have the shape
(heads, head size, positions), and values have the shape (heads, positions, head size).
"""

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from hookflash.providers.local.mel import Floats
from hookflash.providers.local.whisper_checkpoints import Checkpoint
from hookflash.providers.onnx_graph import RUNTIME_OPS, GraphBuilder

_KEY_AXES, _VALUE_AXES = (1, 2, 0), (1, 0, 2)
_MIN_PEAK = 1e-6


def build_encoder(checkpoint: Checkpoint) -> bytes:
    """Return a model that maps `mel` to the decoder's cross-attention cache."""
    graph = _WhisperBuilder(checkpoint, has_one_position=False)
    state = graph.add_audio_embeddings("mel")
    for layer in graph.list_layers("encoder"):
        state = graph.add_feed_forward(graph.add_encoder_attention(state, f"{layer}.self_attn"), layer)
    state = graph.add_norm(state, "encoder.layer_norm")
    cache = []
    for layer in graph.list_layers("decoder"):
        cache += graph.add_keys_and_values(state, f"{layer}.encoder_attn")
    band_count = checkpoint.tensors["encoder.conv1.weight"].shape[1]
    mel = helper.make_tensor_value_info("mel", TensorProto.FLOAT, [1, band_count, "frames"])
    return graph.serialize_model("encoder", [mel], cache)


def build_decoder(checkpoint: Checkpoint) -> bytes:
    """Return a model for one decoding step.

    Its inputs are a token, its position, the cross-attention cache and the self-attention cache.
    Its outputs are the logits of the next token and the extended self-attention cache.
    """
    graph = _WhisperBuilder(checkpoint, has_one_position=True)
    state = graph.add_token_embeddings("token", "position")
    cross_inputs, self_inputs, outputs = [], [], []
    for layer in graph.list_layers("decoder"):
        cross_inputs += [f"{layer}.cross_keys", f"{layer}.cross_values"]
        self_inputs += [f"{layer}.keys", f"{layer}.values"]
        normalized = graph.add_norm(state, f"{layer}.self_attn_layer_norm")
        keys, values = graph.add_keys_and_values(normalized, f"{layer}.self_attn")
        keys = graph.add_node("Concat", self_inputs[-2], keys, axis=2)
        values = graph.add_node("Concat", self_inputs[-1], values, axis=1)
        outputs += [keys, values]
        update = graph.add_decoder_attention(normalized, keys, values, f"{layer}.self_attn")
        state = graph.add_node("Add", state, update)
        normalized = graph.add_norm(state, f"{layer}.encoder_attn_layer_norm")
        update = graph.add_decoder_attention(
            normalized, cross_inputs[-2], cross_inputs[-1], f"{layer}.encoder_attn"
        )
        state = graph.add_feed_forward(graph.add_node("Add", state, update), layer)
    logits = graph.add_linear(graph.add_norm(state, "decoder.layer_norm"), "decoder.embed_tokens")
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, [1]) for name in ("token", "position")]
    inputs += [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [checkpoint.head_count, None, None])
        for name in cross_inputs + self_inputs
    ]
    return graph.serialize_model("decoder", inputs, [logits, *outputs])


def quantize_weights(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Return `weights` as integers, and a scale for each row.

    Without VNNI, x86 adds the products of two adjacent weights and their 8-bit inputs in 16 bits.
    That sum would saturate unless the sum of the two weights also fits in 8 bits.
    """
    pair_sums = weights[:, ::2] + weights[:, 1::2]
    peaks = np.maximum(np.abs(weights).max(axis=1), np.abs(pair_sums).max(axis=1))
    scales = np.maximum(peaks, _MIN_PEAK) / 127
    return np.round(weights / scales[:, None]).astype(np.int8), scales


class _WhisperBuilder(GraphBuilder):
    """A `state` has the shape (positions, width)."""

    def __init__(self, checkpoint: Checkpoint, *, has_one_position: bool) -> None:
        super().__init__()
        self._has_one_position = has_one_position
        self._tensors = checkpoint.tensors
        self._head_count = checkpoint.head_count
        self._width = len(self._tensors["encoder.layer_norm.weight"])
        self._head_size = self._width // self._head_count

    def list_layers(self, side: str) -> list[str]:
        layer_count = sum(name.startswith(side) and name.endswith("fc1.weight") for name in self._tensors)
        return [f"{side}.layers.{index}" for index in range(layer_count)]

    def add_audio_embeddings(self, mel: str) -> str:
        state = mel
        for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
            state = self.add_node("Conv", state, *self._get_parameters(name), pads=[1, 1], strides=[stride])
            state = self.add_node("Gelu", state)
        state = self.add_node("Transpose", self.add_node("Squeeze", state, [0]))
        table = self._get_tensor("encoder.embed_positions.weight")
        positions = self.add_node("Slice", table, [0], self.add_node("Shape", state, end=1))
        return self.add_node("Add", state, positions)

    def add_token_embeddings(self, token: str, position: str) -> str:
        table = self._tensors["decoder.embed_tokens.weight"].astype(np.float16)
        state = self.add_node("Cast", self.add_node("Gather", table, token), to=TensorProto.FLOAT)
        positions = self.add_node("Gather", self._get_tensor("decoder.embed_positions.weight"), position)
        return self.add_node("Add", state, positions)

    def add_encoder_attention(self, state: str, name: str) -> str:
        normalized = self.add_node("Unsqueeze", self.add_norm(state, f"{name}_layer_norm"), [0])
        parts = [self.add_linear(normalized, f"{name}.{part}_proj") for part in "qkv"]
        context = self.add_node("MultiHeadAttention", *parts, num_heads=self._head_count, domain=RUNTIME_OPS)
        update = self.add_linear(self.add_node("Squeeze", context, [0]), f"{name}.out_proj")
        return self.add_node("Add", state, update)

    def add_keys_and_values(self, state: str, name: str) -> list[str]:
        return [
            self._add_head_split(self.add_linear(state, f"{name}.k_proj"), _KEY_AXES),
            self._add_head_split(self.add_linear(state, f"{name}.v_proj"), _VALUE_AXES),
        ]

    def add_decoder_attention(self, state: str, keys: str, values: str, name: str) -> str:
        """`state` has one position, so it needs no causal mask and no transposition."""
        query = self.add_linear(state, f"{name}.q_proj")
        query = self.add_node("Reshape", query, [self._head_count, 1, self._head_size])
        scores = self.add_node("Mul", self.add_node("MatMul", query, keys), np.float32(self._head_size**-0.5))
        context = self.add_node("MatMul", self.add_node("Softmax", scores), values)
        return self.add_linear(self.add_node("Reshape", context, [1, self._width]), f"{name}.out_proj")

    def add_feed_forward(self, state: str, layer: str) -> str:
        hidden = self.add_linear(self.add_norm(state, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self.add_node("Add", state, self.add_linear(self.add_node("Gelu", hidden), f"{layer}.fc2"))

    def add_norm(self, state: str, name: str) -> str:
        return self.add_node("LayerNormalization", state, *self._get_parameters(name), epsilon=1e-5)

    def add_linear(self, state: str, name: str) -> str:
        weights, *bias = self._get_parameters(name)
        integers, scales = quantize_weights(weights)
        parameters = (integers.T, scales, "")  # no zero point
        if self._has_one_position:
            return self.add_node("DynamicQuantizeMatMul", state, *parameters, *bias, domain=RUNTIME_OPS)
        # The operator quantizes its input with one scale, so each position is normalized first.
        # Otherwise the few positions with outliers would leave no precision for the others.
        peaks = self.add_node("ReduceMax", self.add_node("Abs", state), [-1])
        peaks = self.add_node("Max", peaks, np.float32(_MIN_PEAK))
        normalized = self.add_node("Div", state, peaks)
        product = self.add_node("DynamicQuantizeMatMul", normalized, *parameters, domain=RUNTIME_OPS)
        product = self.add_node("Mul", product, peaks)
        return self.add_node("Add", product, *bias) if bias else product

    def _add_head_split(self, state: str, axes: tuple[int, ...]) -> str:
        heads = self.add_node("Reshape", state, [-1, self._head_count, self._head_size])
        return self.add_node("Transpose", heads, perm=axes)

    def _get_parameters(self, name: str) -> list[Floats]:
        """Return the weights of the module `name`, and its bias if it has one."""
        names = (f"{name}.weight", f"{name}.bias")
        return [self._get_tensor(name) for name in names if name in self._tensors]

    def _get_tensor(self, name: str) -> Floats:
        return self._tensors[name].astype(np.float32, copy=False)
