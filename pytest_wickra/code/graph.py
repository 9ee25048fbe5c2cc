"""Follows imports from some files to all the code that they may use."""

import posixpath
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache

from pytest_wickra.code.finder import Finder
from pytest_wickra.code.record import Modules
from pytest_wickra.code.references import package_of_prefix
from pytest_wickra.code.source import Source, Unit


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
