"""Reads the weights of a Whisper model from a transformers repository or a CTranslate2 directory."""

import json
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from hookflash.providers.downloads import fetch_hub_file

Tensors = dict[str, NDArray[Any]]

_CTRANSLATE2_VERSION = 6
_CTRANSLATE2_TYPES = ("<f4", "i1", "<i2", "<i4", "<f2", "<u2")
"""By type ID. The last is bfloat16, which numpy lacks."""
_CTRANSLATE2_RENAMES = (
    (r"/layer_(\d+)/", r"/layers/\1/"),
    ("/self_attention/", "/self_attn/"),
    ("/attention/", "/encoder_attn/"),
    ("attn/layer_norm", "attn_layer_norm"),
    ("ffn/layer_norm", "final_layer_norm"),
    ("ffn/linear_0", "fc1"),
    ("ffn/linear_1", "fc2"),
    ("self_attn/linear_0", "self_attn/qkv_proj"),
    ("encoder_attn/linear_0", "encoder_attn/q_proj"),
    ("encoder_attn/linear_1", "encoder_attn/kv_proj"),
    (r"attn/linear_\d", "attn/out_proj"),
    ("position_encodings/encodings", "embed_positions/weight"),
    ("/embeddings/", "/embed_tokens/"),
    ("gamma$", "weight"),
    ("beta$", "bias"),
    ("/", "."),
)


@dataclass(frozen=True)
class Checkpoint:
    tensors: Tensors
    """By their names in transformers, without the prefix `model.`."""
    head_count: int
    suppressed_ids: list[int]
    suppressed_first_ids: list[int]
    tokenizer_path: Path


def fetch_checkpoint(repository: str) -> Checkpoint:
    config = json.loads(fetch_hub_file(repository, "config.json").read_bytes())
    generation = json.loads(fetch_hub_file(repository, "generation_config.json").read_bytes())
    tensors = load_file(fetch_hub_file(repository, "model.safetensors"))
    return Checkpoint(
        {name.removeprefix("model."): tensor for name, tensor in tensors.items()},
        config["encoder_attention_heads"],
        generation["suppress_tokens"],
        generation["begin_suppress_tokens"],
        fetch_hub_file(repository, "tokenizer.json"),
    )


def read_ctranslate2_checkpoint(directory: Path) -> Checkpoint:
    config = json.loads((directory / "config.json").read_bytes())
    variables = _read_variables(directory / "model.bin")
    tensors = {}
    for name, tensor in variables.items():
        if (scale := variables.get(f"{name}_scale")) is not None:  # one for each row, or one in all
            tensor = (tensor.T / scale.astype(np.float32)).T
        tensors.update(_rename_variable(name, tensor))
    return Checkpoint(
        tensors,
        int(variables["encoder/num_heads"]),
        config.get("suppress_ids") or [],
        config.get("suppress_ids_begin") or [],
        directory / "tokenizer.json",
    )


def _rename_variable(name: str, tensor: NDArray[Any]) -> Tensors:
    """Return `tensor` by its name in transformers, split into parts if it is a fused projection."""
    for pattern, replacement in _CTRANSLATE2_RENAMES:
        name = re.sub(pattern, replacement, name)
    if fused := re.fullmatch(r"(.+\.)(q?kv)(_proj\.(?:weight|bias))", name):
        prefix, parts, suffix = fused.groups()
        return dict(
            zip((prefix + part + suffix for part in parts), np.split(tensor, len(parts)), strict=True)
        )
    return {name: tensor}


def _read_variables(path: Path) -> Tensors:
    with path.open("rb") as file:
        if _read_integer(file, "I") != _CTRANSLATE2_VERSION or _read_string(file) != "WhisperSpec":
            raise ValueError(f"{path} is not a Whisper model in CTranslate2 format {_CTRANSLATE2_VERSION}")
        _read_integer(file, "I")  # the revision of the specification
        variables = {_read_string(file): _read_tensor(file) for _ in range(_read_integer(file, "I"))}
        for _ in range(_read_integer(file, "I")):
            alias = _read_string(file)
            variables[alias] = variables[_read_string(file)]
    return variables


def _read_tensor(file: BinaryIO) -> NDArray[Any]:
    shape = [_read_integer(file, "I") for _ in range(_read_integer(file, "B"))]
    data_type = _CTRANSLATE2_TYPES[_read_integer(file, "B")]
    tensor = np.frombuffer(file.read(_read_integer(file, "I")), data_type)
    if tensor.dtype == np.uint16:  # a bfloat16 is the upper half of a float32
        tensor = (tensor.astype(np.uint32) << 16).view(np.float32)
    return tensor.reshape(shape)


def _read_string(file: BinaryIO) -> str:
    return file.read(_read_integer(file, "H")).rstrip(b"\0").decode()


def _read_integer(file: BinaryIO, format_code: str) -> int:
    return int(struct.unpack(f"<{format_code}", file.read(struct.calcsize(format_code)))[0])
