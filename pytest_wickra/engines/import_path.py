"""Imports engines from a project's folders, though another project has modules of their names."""

import sys
from contextlib import suppress
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from pytest_wickra.engines.user_code import user_code
from pytest_wickra.errors import EngineError, did_you_mean
from pytest_wickra.settings.engine_spec import EngineSpec

_NEVER_HIDDEN = {*sys.stdlib_module_names, "__main__", "pytest_wickra"}


class ImportPath:
    """`isolated` is for a caller that may run several projects: it sees none of their modules.

    Under pytest, engines share their modules with the tests and fixtures around them.
    """

    def __init__(self, isolated: bool) -> None:
        self._isolated = isolated
        self._folders: list[str] = []
        self._hidden: dict[str, ModuleType] = {}
        # Top-level names that were not loaded, or were hidden, when their folder was added.
        self._new_names: set[str] = set()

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
        for name in self._new_names & sys.modules.keys():
            files = _files(name)
            # A native module cannot be imported a second time.
            is_native = any(file.name.endswith(tuple(EXTENSION_SUFFIXES)) for file in files)
            is_unwanted = name in self._hidden or (self._isolated and not is_native)
            if is_unwanted and _lie_in(files, self._folders, name):
                _unload(name)
        sys.modules.update(self._hidden)
        for folder in self._folders:
            with suppress(ValueError):
                sys.path.remove(folder)
        self._folders, self._hidden, self._new_names = [], {}, set()

    def _add(self, paths: list[Path], engine_module: str) -> None:
        folders = list(map(str, paths))
        sys.path[:0] = folders
        self._folders += folders
        invalidate_caches()
        names = {file.name.partition(".")[0] for path in paths for file in path.glob("*")}
        foreign = {name for name in names & sys.modules.keys() if _is_foreign(name, folders)}
        if self._isolated or engine_module in foreign:
            for name in foreign:
                self._hidden = _unload(name) | self._hidden
        self._new_names |= names - sys.modules.keys()


def _is_foreign(name: str, folders: list[str]) -> bool:
    """Whether a loaded module stands in the way of one in these folders, and is no library."""
    if name in _NEVER_HIDDEN or (found := PathFinder.find_spec(name, folders)) is None:
        return False
    if not found.origin and getattr(sys.modules[name], "__file__", None):
        return False  # A folder without `__init__.py` gives way to a module anywhere on the path.
    files = _files(name)
    is_library = any({"site-packages", "dist-packages"} & set(file.parts) for file in files)
    return not is_library and not _lie_in(files, folders, name)


def _lie_in(files: list[Path], folders: list[str], name: str) -> bool:
    homes = [Path(folder, name + end).resolve() for folder in folders for end in ("", ".py")]
    return all(any(map(file.is_relative_to, homes)) for file in files)


def _with_submodules(name: str) -> list[str]:
    return [loaded for loaded in list(sys.modules) if loaded.partition(".")[0] == name]


def _files(name: str) -> list[Path]:
    files = (getattr(sys.modules[loaded], "__file__", None) for loaded in _with_submodules(name))
    return [Path(file).resolve() for file in files if isinstance(file, str)]


def _unload(name: str) -> dict[str, ModuleType]:
    return {loaded: sys.modules.pop(loaded) for loaded in _with_submodules(name)}
