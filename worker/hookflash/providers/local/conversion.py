"""Converts a Whisper checkpoint to 8-bit ONNX models, once, and caches them."""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

from huggingface_hub import cached_assets_path

from hookflash.providers.disk_cache import get_file_fingerprint
from hookflash.providers.local.whisper_checkpoints import fetch_checkpoint, read_ctranslate2_checkpoint
from hookflash.providers.local.whisper_graphs import build_decoder, build_encoder


def get_converted_model(name: str) -> Path:
    """Return the converted model's directory.

    `name` is the directory of a CTranslate2 model, a repository or an OpenAI name.
    """
    source: Path | str
    if (Path(name) / "model.bin").is_file():
        source = Path(name)
        fingerprint = json.dumps(get_file_fingerprint(source / "model.bin"))
        cache_name = hashlib.sha256(fingerprint.encode()).hexdigest()
    else:
        source = cache_name = name if "/" in name else f"openai/{name}"
    model_directory = cached_assets_path("hookflash", cache_name, "onnx") / "int8"
    if not model_directory.exists():
        # The rename is atomic, so no process can load a partly written model.
        with tempfile.TemporaryDirectory(dir=model_directory.parent) as temporary_directory:
            staging_directory = Path(temporary_directory) / "model"
            _convert(source, staging_directory)
            try:
                staging_directory.rename(model_directory)
            except OSError:
                if not model_directory.exists():  # otherwise another process has finished first
                    raise
    return model_directory


def _convert(source: Path | str, model_directory: Path) -> None:
    checkpoint = read_ctranslate2_checkpoint(source) if isinstance(source, Path) else fetch_checkpoint(source)
    added_tokens = json.loads(checkpoint.tokenizer_path.read_bytes())["added_tokens"]
    vocabulary = {
        "size": len(checkpoint.tensors["decoder.embed_tokens.weight"]),
        "special_ids": {token["content"].strip("<|>"): token["id"] for token in added_tokens},
        "suppressed_ids": checkpoint.suppressed_ids,
        "suppressed_first_ids": checkpoint.suppressed_first_ids,
    }
    model_directory.mkdir()
    (model_directory / "encoder.onnx").write_bytes(build_encoder(checkpoint))
    (model_directory / "decoder.onnx").write_bytes(build_decoder(checkpoint))
    (model_directory / "vocabulary.json").write_text(json.dumps(vocabulary))
    shutil.copyfile(checkpoint.tokenizer_path, model_directory / "tokenizer.json")
