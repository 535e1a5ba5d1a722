"""Finds a project's root directory and source files."""

from dataclasses import dataclass
from pathlib import Path

from hookflash.graph.check.diagnostic import ProjectError, create_error
from hookflash.graph.source_location import SourceLocation
from hookflash.project.reference import reference_path

_SOURCE_SUFFIXES = (".py", ".abl")


@dataclass(frozen=True)
class ProjectLayout:
    root: Path
    files: list[Path]


def find_project_layout(path: Path | None) -> ProjectLayout:
    if path is None:
        path = Path.cwd() if Path("agents").is_dir() else reference_path()
    path = Path(path).resolve()
    if path.is_file() and path.suffix.lower() in _SOURCE_SUFFIXES:
        root = path.parent.parent if path.parent.name == "agents" else path.parent
        # A Python file imports its tools. An ABL file only names them, so tools/ is loaded too.
        return ProjectLayout(
            root, [path] if path.suffix == ".py" else [*_find_source_files(root / "tools"), path]
        )
    root = path.parent if path.name == "agents" and not (path / "agents").is_dir() else path
    if agent_files := _find_source_files(root / "agents"):
        return ProjectLayout(root, [*_find_source_files(root / "tools"), *agent_files])
    cause = "the path is not a project" if path.exists() else "the path does not exist"
    advice = "pass a directory with .py or .agent.abl files under agents/, or one such file"
    raise ProjectError([create_error("NO_PROJECT", SourceLocation(str(path), 1), f"{cause}; {advice}")])


def _find_source_files(directory: Path) -> list[Path]:
    return [
        file
        for file in sorted(directory.rglob("*"))
        if file.suffix.lower() in _SOURCE_SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(directory).parts)
        and not (file.suffix == ".py" and file.name.startswith(("test_", "conftest")))
    ]
