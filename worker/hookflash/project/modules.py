"""Imports a project's Python files under a unique package name.

`sys.path` is not modified, so `agents/` does not shadow an installed `agents` package and two projects do not
conflict. Only the project's modules get an `__import__` that resolves `agents.x` and `tools.x`.
"""

import builtins
import importlib
import importlib.util
import itertools
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

PACKAGE_PREFIX = "_hookflash_project_"

_package_counter = itertools.count(1)
_importers_by_package: dict[str, "ProjectImporter"] = {}


class ProjectImporter:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.package = f"{PACKAGE_PREFIX}{next(_package_counter)}"
        self.builtins = {**vars(builtins), "__import__": self._import_module}
        self._is_project_import_cache: dict[tuple[str, tuple[str, ...]], bool] = {}
        spec = ModuleSpec(self.package, None, is_package=True)
        spec.submodule_search_locations = [str(root)]
        sys.modules[self.package] = importlib.util.module_from_spec(spec)
        _importers_by_package[self.package] = self
        if _finder not in sys.meta_path:
            sys.meta_path.insert(0, _finder)
        importlib.invalidate_caches()

    def import_file(self, file: Path) -> ModuleType:
        *directories, stem = file.relative_to(self.root).with_suffix("").parts
        if "." in stem:
            raise ImportError(f"Python cannot import a file with a dot in its name; rename {file.name}")
        parts = directories if stem == "__init__" else [*directories, stem]
        return importlib.import_module(".".join([self.package, *parts]))

    def _import_module(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        cache_key = (name, tuple(fromlist or ()))
        if level == 0 and cache_key not in self._is_project_import_cache:
            self._is_project_import_cache[cache_key] = self._is_project_import(*cache_key)
        if level or not self._is_project_import_cache[cache_key]:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{name.partition('.')[0]}"]

    def _is_project_import(self, name: str, fromlist: Sequence[str]) -> bool:
        """Return whether the import refers to the project.

        A directory without `__init__.py` shadows an installed package only for the names that it contains.
        """
        top_level_name, *submodule_names = name.split(".")
        directory = self.root / top_level_name
        if top_level_name == "hookflash" or top_level_name in sys.stdlib_module_names:
            return False
        if (self.root / f"{top_level_name}.py").is_file() or (directory / "__init__.py").is_file():
            return True
        if not directory.is_dir():
            return False
        if any(
            (directory / f"{child}.py").is_file() or (directory / child).is_dir()
            for child in submodule_names[:1] or fromlist
        ):
            return True
        return top_level_name not in sys.modules and importlib.util.find_spec(top_level_name) is None


class _ProjectLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Compile from source, because the bytecode cache misses an edit made within the same second."""
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _importers_by_package[self.name.partition(".")[0]].builtins
        super().exec_module(module)


class _ProjectFinder:
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname.partition(".")[0] not in _importers_by_package:
            return None
        spec = PathFinder.find_spec(fullname, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _ProjectLoader(fullname, spec.loader.path)
        return spec


_finder = _ProjectFinder()
