"""Follows imports to all the project's code that some files may use, without importing any."""

import os
import posixpath
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from pytest_wickra.code.record import Modules
from pytest_wickra.code.references import package_of_prefix
from pytest_wickra.code.source import Source, Unit

_SUFFIXES = (".py", ".pyx")
_MODULE_NAME = re.compile(r"(\w+(?:\.\w+)*)(?::[\w.]+)?")
_FOREIGN_FOLDERS = frozenset(
    {
        ".cache",
        ".git",
        ".hg",
        ".hypothesis",
        ".mypy_cache",
        ".pytest_cache",
        ".ruff_cache",
        "__pycache__",
        "dist-packages",
        "node_modules",
        "site-packages",
    }
)


class Project:
    """Knows which files are the project's own."""

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.abspath(root))
        self._real_root = Path(os.path.realpath(root))
        self._is_own_folder = cache(self._check_folder)

    def label(self, path: str | Path) -> str | None:
        """The posix path from the root; None outside it, and in an environment or a cache."""
        relative = self._relative(Path(os.path.abspath(path)))
        if relative is None or not self._is_own_folder(relative.parent):
            return None
        return None if relative.name in _FOREIGN_FOLDERS else relative.as_posix()

    def _relative(self, path: Path) -> Path | None:
        # Links are resolved last, so that a folder linked into the project is part of it.
        if path.is_relative_to(self.root):
            return path.relative_to(self.root)
        for candidate in path, Path(os.path.realpath(path)):
            if candidate.is_relative_to(self._real_root):
                return candidate.relative_to(self._real_root)
        return None

    def _check_folder(self, relative: Path) -> bool:
        if not relative.parts:
            return True
        if relative.name in _FOREIGN_FOLDERS or relative.suffix in (".dist-info", ".egg-info"):
            return False
        folder = self.root / relative
        is_environment = folder == Path(sys.base_prefix) or any(
            os.path.exists(folder / marker) for marker in ("pyvenv.cfg", "conda-meta")
        )
        return not is_environment and self._is_own_folder(relative.parent)


class Finder:
    """Finds the files that an import may mean, as labels: posix paths from the project's root.

    `sys.path` depends on how pytest was started and on what it collected. So a name stands for
    every module of that name near the importing file, and for the one that Python would import.
    """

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


@dataclass
class Uses:
    """What some code needs."""

    files: set[str] = field(default_factory=set)
    # Top-level names from outside the project, by who imports them.
    libraries: set[str] = field(default_factory=set)
    harness_libraries: set[str] = field(default_factory=set)
    test_names: set[str] = field(default_factory=set)

    def add(self, other: "Uses") -> None:
        self.files |= other.files
        self.libraries |= other.libraries
        self.harness_libraries |= other.harness_libraries
        self.test_names |= other.test_names


@dataclass(frozen=True, eq=False)
class Reach:
    """All the files that some files lead to, without their tests and fixtures."""

    modules: Modules
    uses: Uses
    optional_by_name: dict[str, list[Unit]]


class Graph:
    """Follows imports from some files to all the code that they may use."""

    def __init__(self, finder: Finder, source: Callable[[str], Source | None]) -> None:
        self.finder = finder
        self._source = source
        self._reach = cache(self._find_reach)
        self._file_uses = cache(self._find_file_uses)
        self._unit_uses = cache(self._find_unit_uses)
        self._digests = cache(self._find_digests)

    def follow(self, steps: Iterable[Uses | Unit]) -> tuple[Reach, Uses, set[Unit]]:
        """What many cases share; what this one needs; and its tests and fixtures.

        The order of the steps matters only for speed. With the widely used ones first, most
        cases need no file beyond a reach that is already known.
        """
        uses, units, roots = Uses(), set[Unit](), frozenset[str]()
        reach, pending = self._reach(roots), list(steps)
        while pending:
            for step in pending:
                if isinstance(step, Unit):
                    units.add(step)
                    step = self._unit_uses(step)
                uses.add(step)
                if further := step.files - reach.uses.files:
                    roots |= further
                    reach = self._reach(roots)
            names = uses.test_names | reach.uses.test_names
            named = (unit for name in names for unit in reach.optional_by_name.get(name, []))
            pending = [unit for unit in named if unit not in units]
        return reach, uses, units

    def import_uses(self, name: str, folder: str, by_harness: bool) -> Uses:
        uses = Uses(set(self.finder.imported(name, folder)))
        top_name = name.partition(".")[0]
        is_standard = top_name in sys.stdlib_module_names
        if top_name and not is_standard and not self.finder.is_own(top_name):
            (uses.harness_libraries if by_harness else uses.libraries).add(top_name)
        return uses

    def _find_reach(self, roots: frozenset[str]) -> Reach:
        reach = Reach({}, Uses(set(roots)), {})
        pending = list(roots)
        while pending:
            file = pending.pop()
            if (source := self._source(file)) is None:
                continue
            uses = self._file_uses(file)
            pending += uses.files - reach.uses.files
            reach.uses.add(uses)
            reach.modules[file] = self._digests(file)
            for name, units in source.optional_by_name.items():
                reach.optional_by_name.setdefault(name, []).extend(units)
        return reach

    def _find_digests(self, file: str) -> dict[str, str]:
        source = self._source(file)
        return {unit.name: unit.digest for unit in source.units} if source else {}

    def _find_file_uses(self, file: str) -> Uses:
        uses = Uses()
        if file.endswith(".py"):
            uses.files |= self.finder.above(file, "__init__.py")
        if source := self._source(file):
            for unit in source.units:
                uses.add(self._unit_uses(unit))
        return uses

    def _find_unit_uses(self, unit: Unit) -> Uses:
        source, references = self._source(unit.file), unit.references
        assert source is not None
        folder = posixpath.dirname(unit.file)
        uses = Uses(test_names=set(references.test_names))
        for name in references.imports:
            uses.add(self.import_uses(name, folder, source.is_harness))
        # `pytest_plugins = ["fixtures.prices"]` is an import in all but form.
        if source.computes_imports or unit.name == "pytest_plugins":
            for text in references.strings:
                uses.files |= self.finder.named(text, folder)
                # Dots alone are far more often a separator or a folder than a relative name.
                if text.strip(".") and (package := package_of_prefix(text)):
                    uses.files |= self.finder.imported(package, folder)
        return uses
