"""Reads the code of a function, a test or a command."""

import os
import posixpath
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from itertools import pairwise
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_wickra.code.imports import Finder, Graph, Project, Reach, Uses
from pytest_wickra.code.record import FORM, Code, Modules
from pytest_wickra.code.source import Source, Unit, read_source

if TYPE_CHECKING:
    from pytest_wickra.code.packages import Packages

# Without the patch release, which differs between most colleagues and would be listed forever.
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


class Origin(NamedTuple):
    """Where the code of a callable was written."""

    module: str
    path: str | None
    # A function is found by its line, and a class by its qualified name.
    line: int = 0
    name: str = ""
    # Set for the class of a value that is only held, which may come and go between runs.
    is_data: bool = False


class _SavedMeanwhile(Exception):
    pass


class _Entry(NamedTuple):
    origins: frozenset[Origin]
    fixtures: frozenset[Origin]
    imports: frozenset[str]
    strings: frozenset[str]
    is_test: bool


class CodeReader:
    """Reads each file once, so it is for one session. None means that the code is not tracked.

    `imports` are modules to count as imported: the one that an engine was taken from, or the
    library of the data that a function is given. `strings` count if they name a project module,
    for code that imports by a name in its parameters. `test_files` is pytest's `python_files`.
    Code with a file that was saved after `started` is not tracked: it may not be what ran.
    """

    def __init__(
        self,
        root: Path,
        test_files: Sequence[str] = ("test_*.py", "*_test.py"),
        started: int | None = None,
    ) -> None:
        self._started = time.time_ns() if started is None else started
        self._project = Project(root)
        self._test_files = [*test_files, "conftest.py"]
        self.label = cache(self._project.label)
        self._source = cache(self._read_source)
        self._shared = cache(self._make_shared)
        self._code = cache(self._make_code)
        self._remembered_origins = cache(find_origins)
        self._graph_for_path = cache(self._find_graph)
        self._graphs: dict[tuple[str, ...], Graph] = {}

    def of_function(
        self, function: object, *, imports: Iterable[str] = (), strings: Iterable[str] = ()
    ) -> Code | None:
        return self._read([function], (), imports, strings, is_test=False)

    def of_test(
        self,
        test_function: object,
        fixture_functions: Iterable[object],
        *,
        backtest: object = None,
        imports: Iterable[str] = (),
        strings: Iterable[str] = (),
    ) -> Code | None:
        """Give a method bound, since its class may inherit it."""
        functions = [test_function] if backtest is None else [test_function, backtest]
        return self._read(functions, fixture_functions, imports, strings, is_test=True)

    def of_command(self, arguments: Sequence[str], folder: Path) -> Code | None:
        """The project files that it names, and what those in Python import from the project."""
        graph, files = self._graph(), set[str]()
        for argument in arguments:
            for text in argument, argument.partition("=")[2]:
                if os.path.isfile(folder / text) and (file := self.label(folder / text)):
                    files.add(file)
        for flag, name in pairwise(arguments):
            if flag == "-m":
                files |= graph.finder.imported(f"{name}.__main__", self.label(folder) or "")
        try:
            reach, _, units = graph.follow([Uses(files)])
        except _SavedMeanwhile:
            return None
        return Code(None, {}, reach.modules, _by_file(units), FORM) if reach.modules else None

    def units(self, code: Code) -> list[Unit]:
        """Those of a record that this reader has made."""
        found = []
        for file, names in sorted(code.files.items()):
            source = self._source(file)
            assert source, "it was read for the record, and is remembered"
            found += [unit for unit in source.all_units if unit.name in names]
        return found

    def _read(
        self,
        functions: Iterable[object],
        fixtures: Iterable[object],
        imports: Iterable[str],
        strings: Iterable[str],
        is_test: bool,
    ) -> Code | None:
        try:
            origins = frozenset[Origin]().union(*map(self._origins, functions))
            of_fixtures = frozenset[Origin]().union(*map(self._origins, fixtures))
            entry = _Entry(origins, of_fixtures, frozenset(imports), frozenset(strings), is_test)
            return self._code(entry, self._graph())
        except Exception:  # Odd objects and import hooks must not fail a case.
            return None

    def _origins(self, function: object) -> frozenset[Origin]:
        """Only a function that holds no variables is remembered, and so kept alive."""
        if type(function) is FunctionType and function.__closure__ is None:
            return self._remembered_origins(function)
        return find_origins(function)

    def _make_code(self, entry: _Entry, graph: Graph) -> Code | None:
        if not all(map(self._is_tracked, entry.origins)):
            return None
        start, own_units = Uses(), list[Unit]()
        folders = {""}
        for origin in [*entry.fixtures, *entry.origins]:
            if (file := self._file(origin)) and (source := self._source(file)):
                start.files.add(file)
                start.test_names.update(origin.name.split("."))
                own_units += source.optional_by_line.get(origin.line, [])
                folders.add(posixpath.dirname(file))
                if entry.is_test:  # Their module-level code and hooks apply without any fixture.
                    start.files |= graph.finder.above(file, "conftest.py")
            elif not origin.is_data:
                start.add(graph.import_uses(origin.module, "", by_harness=entry.is_test))
        # A method brings the rest of its class, apart from the other tests.
        start.test_names.update(unit.name for unit in own_units if unit.name.startswith("Test"))
        named = Uses()
        for folder in folders:
            for name in entry.imports:
                named.add(graph.import_uses(name, folder, by_harness=False))
            for text in entry.strings:
                named.files |= graph.finder.named(text, folder)
        reach, uses, units = graph.follow([start, *own_units, named])
        shared = self._shared(reach, frozenset(uses.libraries), frozenset(uses.harness_libraries))
        return shared.with_tests(_by_file(units))

    def _make_shared(
        self, reach: Reach, libraries: frozenset[str], harness_libraries: frozenset[str]
    ) -> Code:
        packages = self._packages.versions(
            libraries | reach.uses.libraries, harness_libraries | reach.uses.harness_libraries
        )
        return Code(_PYTHON, packages, reach.modules, form=FORM)

    def _is_tracked(self, origin: Origin) -> bool:
        """Whether a record would show a change to it; not so for a notebook's cell, say."""
        if origin.is_data:
            return True
        if file := self._file(origin):
            return self._source(file) is not None
        top_name = origin.module.partition(".")[0]
        return top_name in sys.stdlib_module_names or self._packages.provides(top_name)

    def _file(self, origin: Origin) -> str | None:
        return self.label(origin.path) if origin.path and origin.path.endswith(".py") else None

    def _graph(self) -> Graph:
        return self._graph_for_path(os.getcwd(), tuple(sys.path))

    def _find_graph(self, cwd: str, import_path: tuple[str, ...]) -> Graph:
        """What a name means is remembered only while the same project folders are on the path."""
        folders = []
        for entry in import_path:
            with suppress(OSError, TypeError, ValueError):
                folders.append(self.label(os.path.normpath(os.path.join(cwd, entry))))
        key = tuple(filter(None, folders))
        if key not in self._graphs:
            self._graphs[key] = Graph(Finder(self._project), self._source)
        return self._graphs[key]

    def _read_source(self, file: str) -> Source | None:
        name = posixpath.basename(file)
        is_test_file = any(fnmatchcase(name, posixpath.basename(p)) for p in self._test_files)
        with suppress(OSError, UnicodeEncodeError):
            file.encode()  # A name that is not Unicode cannot be stored.
            source = read_source(path := self._project.root / file, file, is_test_file)
            if self._started < path.stat().st_mtime_ns <= time.time_ns():
                raise _SavedMeanwhile
            return source
        return None

    @cached_property
    def _packages(self) -> "Packages":
        from pytest_wickra.code.packages import Packages  # Its own imports are slow.

        return Packages(self._project)


def _by_file(units: Iterable[Unit]) -> Modules:
    modules: Modules = {}
    for unit in sorted(units, key=lambda unit: (unit.file, unit.name)):
        modules.setdefault(unit.file, {})[unit.name] = unit.digest
    return modules


def find_origins(entry: object) -> frozenset[Origin]:
    """Its own, and those of all that it wraps or holds."""
    found: set[Origin] = set()
    seen: dict[int, object] = {}  # Keeps them alive, so that no id is used twice.
    pending = [entry]
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen[id(item)] = item
        found.update(_own_origins(item))
        if type(item) is MethodType:
            pending += item.__func__, item.__self__
            pending += _held_by(item.__self__)
        elif callable(item):
            pending += _held_by(item)
    return frozenset(found)


def _own_origins(item: Any) -> Iterator[Origin]:
    # By `type`, since `isinstance` asks a proxy for its class and so runs the user's code.
    kind = type(item)
    if kind is FunctionType:
        # `wraps` overwrites `__module__`, and cached bytecode may name a file that has moved.
        module, path = item.__globals__.get("__name__"), item.__globals__.get("__file__")
        yield Origin(str(module), _text(path), item.__code__.co_firstlineno)
    elif kind is BuiltinFunctionType or kind.__name__ == "cython_function_or_method":
        yield _in_module(item.__module__ or type(item.__self__).__module__)
    elif issubclass(kind, ModuleType):
        yield _in_module(str(_attributes(item).get("__name__")))._replace(is_data=True)
    else:
        for base in (item if issubclass(kind, type) else kind).__mro__:
            origin = _in_module(str(base.__module__))
            yield origin._replace(name=base.__qualname__, is_data=not callable(item))


def _held_by(item: Any) -> Iterator[object]:
    if issubclass(type(item), type):
        return
    yield from _attributes(item).values()  # `__wrapped__` is among them.
    if issubclass(type(item), partial):
        yield from (item.func, *item.args, *item.keywords.values())
    elif type(item) is FunctionType:
        yield from item.__defaults__ or ()
        yield from (item.__kwdefaults__ or {}).values()
        for cell in item.__closure__ or ():
            with suppress(ValueError):  # Not assigned yet.
                yield cell.cell_contents


def _in_module(name: str) -> Origin:
    return Origin(name, _text(_attributes(sys.modules.get(name)).get("__file__")))


def _attributes(item: object) -> dict[str, object]:
    try:
        return dict(object.__getattribute__(item, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
