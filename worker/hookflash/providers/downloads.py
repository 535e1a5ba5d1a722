"""Downloads model files to the Hugging Face cache."""

import functools
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from hookflash.graph.errors import ProviderError


def fetch_hub_file(repository: str, filename: str) -> Path:
    """Return the path of the file. Blocks. A cached file is returned without a network request."""
    cached = try_to_load_from_cache(repository, filename)
    if isinstance(cached, str):
        return Path(cached)
    _print_download_notice(repository)
    try:
        return Path(hf_hub_download(repository, filename))
    except Exception as error:
        raise ProviderError(
            f"cannot download {filename} of {repository} from Hugging Face: {error}"
        ) from error


@functools.cache
def _print_download_notice(repository: str) -> None:
    """The hub's progress bars do not name the model, and appear only on a terminal."""
    print(f"Downloading {repository} from Hugging Face, at this start only.", file=sys.stderr)
