"""Creates a new project from a copy of the reference project."""

import shutil
from pathlib import Path

from hookflash.graph.errors import AuthorError
from hookflash.project.reference import reference_path

_STARTER_DIRECTORY = Path(__file__).with_name("starter")
_GITIGNORE_CONTENT = ".env\n.hookflash/\n__pycache__/\n"


def create_project(output_directory: Path) -> None:
    """Raise `AuthorError` without writing anything if `output_directory` already has project files."""
    reference = reference_path()
    sources_by_target = {target: reference / target for target in ("agents", "tools", "scenarios")}
    sources_by_target["tests/test_calls.py"] = _STARTER_DIRECTORY / "tests/test_calls.py"
    if existing_targets := [target for target in sources_by_target if (output_directory / target).exists()]:
        raise AuthorError(
            f"{output_directory} already has {', '.join(existing_targets)}; "
            "pass a new directory to `hookflash init`"
        )
    try:
        for target, source in sources_by_target.items():
            (output_directory / target).parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(
                    source, output_directory / target, ignore=shutil.ignore_patterns("__pycache__")
                )
            else:
                shutil.copyfile(source, output_directory / target)
        if not (output_directory / ".gitignore").exists():
            (output_directory / ".gitignore").write_text(_GITIGNORE_CONTENT)
    except OSError as error:
        raise AuthorError(f"cannot write the project in {output_directory}: {error}") from None
