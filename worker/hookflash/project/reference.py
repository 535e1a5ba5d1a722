"""Locates the reference project."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]


def reference_path() -> Path:
    """Return the reference project's directory: in the package for a wheel, or the root of a checkout."""
    packaged_directory = _PACKAGE_DIRECTORY / "reference"
    return packaged_directory if (packaged_directory / "agents").is_dir() else _PACKAGE_DIRECTORY.parents[1]
