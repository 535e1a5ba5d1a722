"""Loads a project's Python and ABL files into one checked graph."""

from __future__ import annotations

import logging
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import hookflash
from hookflash.abl.agents import load_agent_file
from hookflash.graph.agent import Agent
from hookflash.graph.app import App
from hookflash.graph.check import check
from hookflash.graph.check.diagnostic import Diagnostic, ProjectError, create_error
from hookflash.graph.errors import AuthorError
from hookflash.graph.graph import Graph
from hookflash.graph.rules import Target, get_target_name
from hookflash.graph.source_location import SourceLocation
from hookflash.graph.tools import get_tool_name
from hookflash.project.environment import load_env
from hookflash.project.layout import find_project_layout
from hookflash.project.modules import PACKAGE_PREFIX, ProjectImporter

logger = logging.getLogger(__name__)


def load_project(path: Path | None = None, entry: str | None = None) -> Graph:
    """Load and check the project at `path`. Raise `ProjectError` if it has errors.

    If `path` is None, use the working directory if it has agents/, and otherwise the reference project.
    """
    graph = read_project(path, entry)
    diagnostics = check(graph)
    if errors := [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]:
        raise ProjectError(errors)
    if not graph.app.numbers:
        graph.resolve(graph.entry)  # report a missing entry agent now, not on the first call
    if diagnostics:
        logger.warning("the project has warnings (%d); `hookflash check` lists them", len(diagnostics))
    return graph


def check_project(path: Path | None = None, entry: str | None = None) -> list[Diagnostic]:
    """Return all diagnostics for the project at `path`, including those of files that fail to load."""
    try:
        return check(read_project(path, entry))
    except ProjectError as error:
        return list(error.diagnostics)


def read_project(path: Path | None = None, entry: str | None = None) -> Graph:
    """Load the project at `path` without checking it. Raise `ProjectError` if any file fails to load."""
    layout = find_project_layout(path)
    for directory in (layout.root, Path.cwd()):
        load_env(directory)

    diagnostics: list[Diagnostic] = []
    importer, modules = ProjectImporter(layout.root), []
    for file in (file for file in layout.files if file.suffix == ".py"):
        with _collect_load_errors(file, diagnostics):
            modules.append(importer.import_file(file))
    _raise_if_errors(diagnostics)

    agents: list[Agent] = _find_instances(modules, Agent)
    get_project_tools = cache(lambda: _collect_function_tools(modules))
    for file in (file for file in layout.files if file.suffix != ".py"):
        with _collect_load_errors(file, diagnostics):
            agents += load_agent_file(file, get_project_tools)
    _raise_if_errors(diagnostics)

    app = _find_app(modules) or App(source=SourceLocation(str(layout.files[-1]), 1))
    # Keep the app's entry agent in the graph even if `entry` overrides it.
    agents += [app.entry] if isinstance(app.entry, Agent) else []
    return Graph(replace(app, entry=entry or app.entry or _find_module_entry(modules)), agents)


@contextmanager
def _collect_load_errors(file: Path, diagnostics: list[Diagnostic]) -> Iterator[None]:
    try:
        yield
    except ProjectError as error:
        diagnostics += error.diagnostics
    except (Exception, SystemExit) as error:  # user code can raise anything
        diagnostics.append(_create_load_diagnostic(error, file))


def _create_load_diagnostic(error: BaseException, file: Path) -> Diagnostic:
    if isinstance(error, SyntaxError) and error.filename:
        return create_error("PYTHON_SYNTAX", SourceLocation(error.filename, error.lineno or 1), error.msg)
    source = SourceLocation(str(file), 1)
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").startswith(PACKAGE_PREFIX):
            source = SourceLocation(frame.f_code.co_filename, line)
    prefix = "" if isinstance(error, AuthorError) else f"{type(error).__name__}: "
    return create_error("LOAD_FAILED", source, prefix + re.sub(rf"{PACKAGE_PREFIX}\d+\.", "", str(error)))


def _raise_if_errors(diagnostics: list[Diagnostic]) -> None:
    """Raise `ProjectError` without duplicates: a broken module fails once for each file that imports it."""
    if diagnostics:
        raise ProjectError(list(dict.fromkeys(diagnostics)))


def _find_instances(modules: list[ModuleType], instance_type: type | tuple[type, ...]) -> list[Any]:
    values = (value for module in modules for value in vars(module).values())
    return list({id(value): value for value in values if isinstance(value, instance_type)}.values())


def _find_app(modules: list[ModuleType]) -> App | None:
    apps: list[App] = _find_instances(modules, App)
    if len(apps) > 1:
        location = f"{apps[0].source.file}:{apps[0].source.line}"
        message = f"a project has one App, and there is another at {location}; merge them"
        raise ProjectError([create_error("DUPLICATE_APP", apps[1].source, message)])
    return apps[0] if apps else None


def _find_module_entry(modules: list[ModuleType]) -> Target | None:
    entries = [vars(module).get("entry") for module in modules]
    entries_by_name = {get_target_name(entry): entry for entry in entries if isinstance(entry, Agent | str)}
    return entries_by_name.popitem()[1] if len(entries_by_name) == 1 else None


def _collect_function_tools(modules: list[ModuleType]) -> dict[str, Any]:
    from livekit.agents.llm import FunctionTool, RawFunctionTool

    tools: dict[str, Any] = {}
    for tool in _find_instances(modules, (FunctionTool, RawFunctionTool)):
        if tools.setdefault(get_tool_name(tool), tool) is not tool:
            raise AuthorError(
                f"two Python tools are named {get_tool_name(tool)}; rename one, so ABL can name it"
            )
    return {"end_call": hookflash.end_call, **tools}
