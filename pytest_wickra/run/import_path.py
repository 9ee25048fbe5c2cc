"""Imports engines from a project's folders, though another project has modules of their names."""

import sys
from contextlib import suppress
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from pytest_wickra.errors import EngineError, did_you_mean
from pytest_wickra.run.user_code import user_code
from pytest_wickra.settings.engine_spec import EngineSpec

_NEVER_HIDDEN = {*sys.stdlib_module_names, "__main__", "pytest_wickra"}


class _Imported(NamedTuple):
    modules: dict[str, ModuleType]
    path_entries: list[str]
    mtimes: list[int | None]


# By project. Importing is once per process, as modules expect, unless their files have changed.
_set_aside: dict[tuple[str, ...], _Imported] = {}


class ImportPath:
    """`isolated` is for a caller that may run several projects: it sees none of their modules.

    Under pytest, engines share their modules with the tests and fixtures around them.
    """

    def __init__(self, isolated: bool) -> None:
        self._isolated = isolated
        self._folders: list[str] = []
        self._hidden: dict[str, ModuleType] = {}
        self._path_before: list[str] = []
        self._modules_before: set[str] = set()

    def find_function(self, spec: EngineSpec) -> Any:
        module_name, _, name = spec.text.partition(":")
        self._add([spec.folder, *spec.python_path], module_name.partition(".")[0])
        with user_code(f"importing {module_name}"):
            module = import_module(module_name)
        try:
            function = reduce(getattr, name.split("."), module)
        except AttributeError:
            hint = did_you_mean(name, dir(module))
            raise EngineError(f"the module {module_name} has no {name!r}{hint}") from None
        if not callable(function):
            raise EngineError(f"the engine {spec.text} is not a function")
        return function

    def restore(self) -> None:
        if not self._folders:
            return
        added = [entry for entry in sys.path if entry not in self._path_before]
        new_names = {name for name in sys.modules if "." not in name} - self._modules_before
        own: dict[str, ModuleType] = {}
        for name in new_names if self._isolated else new_names & self._hidden.keys():
            if not _is_library(name) and _lies_in(name, [*self._folders, *added]):
                own |= _unload(name)
        sys.modules.update(self._hidden)
        if self._isolated:
            _set_aside[tuple(self._folders)] = _Imported(own, added, _mtimes(own))
            sys.path[:] = self._path_before
        else:
            for folder in self._folders:
                with suppress(ValueError):
                    sys.path.remove(folder)
        self._folders, self._hidden = [], {}

    def _add(self, paths: list[Path], engine_module: str) -> None:
        folders = list(map(str, paths))
        if not self._folders:
            self._path_before, self._modules_before = list(sys.path), set(sys.modules)
        sys.path[:0] = folders
        self._folders += folders
        invalidate_caches()
        self._hide_foreign(paths, engine_module)
        if self._isolated:
            self._bring_back()

    def _hide_foreign(self, paths: list[Path], engine_module: str) -> None:
        folders = list(map(str, paths))
        names = {file.name.partition(".")[0] for path in paths for file in path.glob("*")}
        foreign = {name for name in names & sys.modules.keys() if _is_foreign(name, folders)}
        if self._isolated or engine_module in foreign:
            for name in foreign:
                self._hidden = _unload(name) | self._hidden
            self._modules_before -= foreign

    def _bring_back(self) -> None:
        """What an earlier session imported from this project, if nothing has changed."""
        earlier = _set_aside.pop(tuple(self._folders), None)
        if earlier is None or earlier.mtimes != _mtimes(earlier.modules):
            return
        if earlier.modules.keys().isdisjoint(sys.modules):
            sys.modules.update(earlier.modules)
            sys.path[:0] = earlier.path_entries


def _is_foreign(name: str, folders: list[str]) -> bool:
    """Whether a loaded module stands in the way of one in these folders."""
    if _is_library(name) or (found := PathFinder.find_spec(name, folders)) is None:
        return False
    if not found.origin and getattr(sys.modules[name], "__file__", None):
        return False  # A folder without `__init__.py` gives way to a module anywhere on the path.
    return not _lies_in(name, [str(Path(f, name + end)) for f in folders for end in ("", ".py")])


def _is_library(name: str) -> bool:
    parts = {part for file in _files(_loaded(name)) for part in file.parts}
    return name in _NEVER_HIDDEN or not parts.isdisjoint({"site-packages", "dist-packages"})


def _lies_in(name: str, places: list[str]) -> bool:
    homes, files = [Path(place).resolve() for place in places], _files(_loaded(name))
    return bool(files) and all(any(map(file.resolve().is_relative_to, homes)) for file in files)


def _loaded(name: str) -> dict[str, ModuleType]:
    """The module of this top-level name, and its submodules."""
    return {key: each for key, each in sys.modules.copy().items() if key.partition(".")[0] == name}


def _unload(name: str) -> dict[str, ModuleType]:
    return {key: sys.modules.pop(key) for key in _loaded(name)}


def _files(modules: dict[str, ModuleType]) -> list[Path]:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in modules.values())
    return [Path(file) for file in files if isinstance(file, str)]


def _mtimes(modules: dict[str, ModuleType]) -> list[int | None]:
    return [file.stat().st_mtime_ns if file.exists() else None for file in _files(modules)]
