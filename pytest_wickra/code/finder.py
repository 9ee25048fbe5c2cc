"""Finds the project's files that an import may mean, without importing anything.

`sys.path` depends on how pytest was started and on what it collected. So a name stands for every
module of that name near the importing file, and also for the one that Python would import.
"""

import os
import re
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pytest_wickra.code.project import Project

_SUFFIXES = (".py", ".pyx")
_MODULE_NAME = re.compile(r"(\w+(?:\.\w+)*)(?::[\w.]+)?")


class Finder:
    """Takes and gives labels: posix paths from the project's root."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._listing = cache(_listing)
        self._places = cache(_places)
        self._near = cache(self._find_near)
        self.imported = cache(self._find_imported)
        self.named = cache(self._find_named)

    def is_own(self, top_name: str) -> bool:
        """Whether Python would import it from the project, and so not from a distribution."""
        places = self._places(top_name)
        return bool(places) and all(map(self._project.label, places))

    def above(self, file: str, name: str) -> set[str]:
        """The files called `name` in the folders from the root down to `file`."""
        folders = [self._project.root / folder for folder in Path(file).parents]
        return self._labels([folder / name for folder in folders if name in self._listing(folder)])

    def _find_imported(self, name: str, folder: str) -> set[str]:
        """For a dotted name that a file in `folder` imports; the packages on its way count too."""
        parts = name.lstrip(".").split(".")
        level = len(name) - len(name.lstrip("."))
        if level:
            package = Path(os.path.normpath(self._project.root / folder / ("../" * (level - 1))))
            return self._labels(list(self._descend(package, parts)))
        files = [file for home in self._near(folder) for file in self._descend(home, parts)]
        for place in filter(self._project.label, self._places(parts[0])):
            if place.suffix in _SUFFIXES:
                files.append(place)
            else:
                files += self._descend(place, parts[1:], is_package=True)
        return self._labels(files)

    def _find_named(self, text: str, folder: str) -> set[str]:
        """For a string that may be `rules.sma`, `rules.sma:Cross` or `rules/sma.py`."""
        if text.endswith(".py"):
            paths = [home / text for home in [self._project.root / folder, *self._near(folder)]]
            if files := self._labels([path for path in paths if os.path.isfile(path)]):
                return files
        match = _MODULE_NAME.fullmatch(text)
        return self.imported(match[1], folder) if match else set()

    def _find_near(self, folder: str) -> list[Path]:
        root = self._project.root
        above = [root / each for each in [Path(folder), *Path(folder).parents]]
        homes = [each for each in above if each == root or "__init__.py" not in self._listing(each)]
        return [*homes, root / "src"]

    def _descend(self, folder: Path, parts: list[str], is_package: bool = False) -> Iterator[Path]:
        names = self._listing(folder)
        if is_package and "__init__.py" in names:
            yield folder / "__init__.py"
        if not parts:
            return
        if parts[0] == "*":
            yield from self._all_modules(folder)
            return
        yield from (folder / (parts[0] + end) for end in _SUFFIXES if parts[0] + end in names)
        if parts[0] in names:
            yield from self._descend(folder / parts[0], parts[1:], is_package=True)

    def _all_modules(self, package: Path) -> Iterator[Path]:
        for folder, subfolders, files in os.walk(package):
            if self._project.label(Path(folder, "__init__.py")) is None:
                subfolders.clear()
                continue
            subfolders[:] = [name for name in subfolders if name.isidentifier()]
            yield from (Path(folder, file) for file in files if file.endswith(_SUFFIXES))

    def _labels(self, paths: list[Path]) -> set[str]:
        return set(filter(None, map(self._project.label, paths)))


def _listing(folder: Path) -> frozenset[str]:
    """Unlike a test for existence, this minds case on every file system, as imports do."""
    try:
        return frozenset(os.listdir(folder))
    except OSError:
        return frozenset()


def _places(top_name: str) -> list[Path]:
    """The file or the folders that Python would import. A top-level name is found, not run."""
    try:
        spec = find_spec(top_name)
        if spec is None:
            return []
        if spec.submodule_search_locations:
            return [Path(folder) for folder in spec.submodule_search_locations]
        return [Path(spec.origin)] if spec.origin and spec.has_location else []
    except Exception:  # A stand-in in sys.modules, or somebody's import hook.
        return []
