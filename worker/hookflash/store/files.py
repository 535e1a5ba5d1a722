"""Creates files and directories that only their owner can read."""

import os
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote


def make_private_directory(directory: Path) -> None:
    """Create `directory` with mode 0700 and a .gitignore. An existing directory is not changed."""
    try:
        directory.mkdir(mode=0o700, parents=True)
    except FileExistsError:
        return
    (directory / ".gitignore").write_text("*\n")


def create_private_file(path: Path) -> BinaryIO:
    """Create `path` with mode 0600. Raise `FileExistsError` if it exists."""
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def get_recording_path(data_dir: Path, call_id: str) -> Path:
    return data_dir / "recordings" / f"{quote(call_id, safe='')}.wav"
