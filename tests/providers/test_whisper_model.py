"""Whisper's checkpoint reader, quantization and decoding rules, without a model."""

import json
import struct

import numpy as np
import pytest

from hookflash.providers.local.whisper import is_noise
from hookflash.providers.local.whisper_checkpoints import read_ctranslate2_checkpoint
from hookflash.providers.local.whisper_decoding import Hypothesis, Vocabulary, apply_timestamp_rules
from hookflash.providers.local.whisper_graphs import quantize_weights

SPECIAL_IDS = {"endoftext": 2, "startoftranscript": 3, "es": 4, "transcribe": 5, "notimestamps": 9}
VOCABULARY = Vocabulary(100, SPECIAL_IDS, [], [])
TYPE_IDS = {"float32": 0, "int8": 1, "int16": 2, "float16": 4, "uint16": 5}


def pack_string(text):
    return struct.pack("<H", len(text) + 1) + text.encode() + b"\0"


def write_ctranslate2_model(directory, variables, aliases, specification="WhisperSpec"):
    content = struct.pack("<I", 6) + pack_string(specification) + struct.pack("<II", 3, len(variables))
    for name, tensor in variables.items():
        header = (tensor.ndim, *tensor.shape, TYPE_IDS[tensor.dtype.name], tensor.nbytes)
        content += pack_string(name) + struct.pack(f"<B{tensor.ndim}IBI", *header) + tensor.tobytes()
    content += struct.pack("<I", len(aliases))
    content += b"".join(pack_string(alias) + pack_string(name) for alias, name in aliases.items())
    (directory / "model.bin").write_bytes(content)
    (directory / "config.json").write_text(json.dumps({"suppress_ids": [7], "suppress_ids_begin": [8]}))


def test_ctranslate2_variables_are_renamed_split_and_dequantized(tmp_path):
    variables = {
        "encoder/num_heads": np.array(6, np.int16),
        "decoder/layer_1/attention/linear_1/weight": np.array([[2, 4], [8, 16]], np.int8),
        "decoder/layer_1/attention/linear_1/weight_scale": np.array([2, 4], np.float32),
        "decoder/layer_1/self_attention/linear_1/bias": np.array([0.5], np.float16),
        "decoder/layer_1/ffn/layer_norm/gamma": np.array([0x3FC0], np.uint16),
    }
    aliases = {"decoder/layer_norm/beta": "decoder/layer_1/self_attention/linear_1/bias"}
    write_ctranslate2_model(tmp_path, variables, aliases)
    checkpoint = read_ctranslate2_checkpoint(tmp_path)
    expected = {
        "decoder.layers.1.encoder_attn.k_proj.weight": [[1, 2]],
        "decoder.layers.1.encoder_attn.v_proj.weight": [[2, 4]],
        "decoder.layers.1.self_attn.out_proj.bias": [0.5],
        "decoder.layers.1.final_layer_norm.weight": [1.5],
        "decoder.layer_norm.bias": [0.5],
    }
    assert {name: checkpoint.tensors[name].tolist() for name in expected} == expected
    assert (checkpoint.head_count, checkpoint.suppressed_ids, checkpoint.suppressed_first_ids) == (
        6,
        [7],
        [8],
    )


def test_ctranslate2_model_of_another_architecture_is_rejected(tmp_path):
    write_ctranslate2_model(tmp_path, {}, {}, "TransformerSpec")
    with pytest.raises(ValueError, match=r"model\.bin is not a Whisper model"):
        read_ctranslate2_checkpoint(tmp_path)


def test_quantized_weights_cannot_saturate_a_16_bit_sum():
    weights = np.random.default_rng(0).uniform(-1, 1, (64, 64)).astype(np.float32)
    weights[0] = 0
    integers, scales = quantize_weights(weights)
    assert 255 * np.abs(integers.astype(int).reshape(-1, 2).sum(axis=1)).max() < 2**15
    assert np.abs(integers * scales[:, None] - weights).max() < 0.01


@pytest.mark.parametrize(
    ("token_ids", "expected_ids"),
    [
        ([], range(10, 61)),
        ([20], range(9)),
        ([20, 0], [*range(9), *range(21, 100)]),
        ([20, 0, 30], [*range(2, 9), *range(30, 100)]),
        ([20, 0, 30, 30], range(9)),
    ],
    ids=["first token", "after a start", "after text", "after an end", "after a second start"],
)
def test_timestamps_enclose_text_and_do_not_decrease(token_ids, expected_ids):
    logits = np.where(np.arange(100) < 10, 20, 0).astype(np.float32)
    apply_timestamp_rules(logits, token_ids, VOCABULARY)
    assert np.flatnonzero(np.isfinite(logits)).tolist() == list(expected_ids)


def test_timestamp_is_forced_if_all_timestamps_together_are_more_probable_than_any_text():
    logits = np.where(np.arange(100) < 10, 1, 0).astype(np.float32)
    apply_timestamp_rules(logits, [20, 0], VOCABULARY)
    assert logits.argmax() == 21


def test_only_a_multilingual_prompt_has_a_language():
    multilingual = Vocabulary(51_865, SPECIAL_IDS, [], [])
    assert VOCABULARY.get_prompt("es", with_timestamps=False) == [3, 9]
    assert multilingual.get_prompt("es", with_timestamps=True) == [3, 4, 5]
    with pytest.raises(ValueError, match="language 'xx'"):
        multilingual.get_prompt("xx", with_timestamps=True)


@pytest.mark.parametrize(
    ("no_speech_probability", "log_probability", "is_multilingual", "expected"),
    [
        (0.28, -0.9, False, True),
        (0.62, -0.76, False, True),
        (0.09, -3.5, False, True),
        (0.006, -1.03, False, False),
        (0.3, -0.59, True, False),
        (0.6, -1.08, True, True),
    ],
)
def test_measured_noise_is_distinguished_from_speech(
    no_speech_probability, log_probability, is_multilingual, expected
):
    result = Hypothesis([0], log_probability, no_speech_probability)
    assert is_noise(result, duration=1.0, is_multilingual=is_multilingual) is expected
