"""Sentence embeddings from two local models, each loaded once per process."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from huggingface_hub import cached_assets_path
from numpy.typing import NDArray

from hookflash.providers.disk_cache import get_file_fingerprint, get_or_compute
from hookflash.providers.downloads import fetch_hub_file

Vectors = NDArray[np.float32]

_SMALL_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_LARGE_REPOSITORY = "sentence-transformers/all-mpnet-base-v2"
_MAX_TOKENS = 128  # the truncation length of both published tokenizers


class Embedder:
    """Every method blocks, so call it off the event loop."""

    def __init__(self, repository: str, model: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        self._fingerprint = get_file_fingerprint(model)
        tokenizer = Tokenizer.from_file(str(fetch_hub_file(repository, "tokenizer.json")))
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._input_names = [model_input.name for model_input in self._session.get_inputs()]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text, as rows."""
        tokens = [self._tokenize(text) for text in texts]
        # Not batched: the small model quantizes per batch, so other texts would change a vector.
        vectors = get_or_compute(
            "vectors", (self._fingerprint, tokens), lambda: b"".join(map(self._embed_tokens, tokens))
        )
        return np.frombuffer(vectors, np.float32).reshape(len(texts), -1)

    def _tokenize(self, text: str) -> list[int]:
        # STTs add final punctuation that example phrases often lack, so it is removed.
        return list(self._tokenizer.encode(text.strip(" .?!")).ids)

    def _embed_tokens(self, tokens: list[int]) -> bytes:
        ids = np.array([tokens], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, {name: inputs[name] for name in self._input_names})[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32).tobytes()


@functools.cache
def load_small_embedder() -> Embedder:
    return Embedder(_SMALL_REPOSITORY, fetch_hub_file(_SMALL_REPOSITORY, "onnx/model_quantized.onnx"))


@functools.cache
def load_large_embedder() -> Embedder:
    def convert_model() -> bytes:
        from hookflash.providers.mpnet import convert_checkpoint

        return convert_checkpoint(fetch_hub_file(_LARGE_REPOSITORY, "model.safetensors"), _MAX_TOKENS)

    return Embedder(_LARGE_REPOSITORY, _get_or_create_file(_LARGE_REPOSITORY, "int8.onnx", convert_model))


def _get_or_create_file(repository: str, name: str, create_content: Callable[[], bytes]) -> Path:
    """Return a file in the Hugging Face cache, which is created atomically on first use."""
    path = cached_assets_path("hookflash", repository, "embeddings") / name
    if not path.exists():
        with FileLock(path.with_name("lock")):
            if not path.exists():
                temporary_path = path.with_name("draft")
                temporary_path.write_bytes(create_content())
                temporary_path.replace(path)
    return path
