"""Records the values that the project's lines assign, so that two runs can be laid side by side.

A trace holds only built-in types, so two runs may use different versions of NumPy and pandas.
"""

import ast
import dataclasses
import datetime as dt
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import cache, partial
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pytest_wickra.code.imports import Project
from pytest_wickra.code.source import lines_of, parse
from pytest_wickra.support.secrets import is_secret

# A trace stops growing here: for the calls of a function or the values of a name, and in all.
_MOST_REPEATS, _MOST_VALUES, _MOST_BYTES = 20_000, 1_000_000, 256 * 2**20
_MOST_MEMBERS, _MOST_TEXTS, _DEPTH = 100, 1000, 3
_TIME_COLUMNS = ("time", "timestamp", "datetime", "date", "index")
# It may be installed from a folder of the project.
_PACKAGE = Path(__file__).parents[1]

# A number, a text, or a column: of float64 as bytes or of texts, with its times if it has any.
Cell: TypeAlias = float | str | tuple[bytes | tuple[str, ...], bytes | None]


class Value(NamedTuple):
    # The cases that were running; none for what all of them share.
    owners: tuple[str, ...]
    # A digest of the project's statements through which its function was called.
    callers: int
    file: str
    function: str
    name: str
    line: int
    # By the path within the value, such as `["close"]`.
    cells: dict[str, Cell]

    @property
    def place(self) -> tuple[str, int, str]:
        """The same on each round of a loop."""
        return self.file, self.line, self.name


class _Statement(NamedTuple):
    line: int
    assigns: tuple[str, ...]
    # Its first line, in a spelling that no layout changes.
    text: bytes
    # Whether it is a simple statement of several lines.
    is_long: bool = False


class Tracer:
    """`in_steps` also records each call within a long statement, and each column of a matrix."""

    def __init__(self, root: Path, *, in_steps: bool = False) -> None:
        self._in_steps = in_steps
        self.owners: tuple[str, ...] = ()
        self.values: list[Value] = []
        self._project, self._file = Project(root), cache(self._read_file)
        self._counts = Counter[object]()
        # Equal columns are kept once.
        self._columns: dict[bytes, bytes] = {}
        self._bytes = self._callers = 0

    @contextmanager
    def tracing(self) -> Iterator[None]:
        before = sys.gettrace()
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(before)

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Callable[..., Any] | None:
        code = frame.f_code
        if (source := self._file(code.co_filename)) is None:
            return self._step_of(frame) if self._in_steps else None
        if self._is_full(code) or (code.co_name.startswith("<") and code.co_name != "<module>"):
            return None  # A lambda or a comprehension, whose result its statement shows.
        file, statements = source
        outer, running = self._callers, None
        callers = 0 if code.co_name == "<module>" else outer  # It runs once, whoever imports it.
        note = partial(self._note, callers, file, code.co_qualname)

        def on_line(frame: FrameType, event: str, result: object) -> Callable[..., Any]:
            nonlocal running
            statement = statements.get(frame.f_lineno) or _Statement(frame.f_lineno, (), b"")
            # A statement has run once the frame has left it.
            if running and (statement != running or event == "return"):
                for name in running.assigns:
                    note(name, running.line, _look_up(frame, name))
            if event == "return" and result is not None:
                note(f"{code.co_name}()", statement.line, result)
            running = None if event == "exception" else statement
            self._callers = outer if event == "return" else zlib.crc32(statement.text, callers)
            return on_line

        return on_line

    def _step_of(self, call: FrameType) -> Callable[..., Any] | None:
        """For a call into a library, such as one link of a chain."""
        caller = call.f_back
        if not caller or not (source := self._file(caller.f_code.co_filename)):
            return None
        file, line, function = source[0], caller.f_lineno, caller.f_code.co_qualname
        if line not in source[1] or not source[1][line].is_long:
            return None
        call.f_trace_lines = False

        def on_return(frame: FrameType, event: str, result: object) -> None:
            if event == "return" and getattr(type(result), "ndim", None):
                self._note(self._callers, file, function, "the result", line, result)

        return on_return

    def _note(
        self, callers: int, file: str, function: str, name: str, line: int, value: object
    ) -> None:
        if not self._is_full((file, function, name)):
            cells = {}
            with suppress(Exception):  # It would be raised from the user's own line.
                cells = {} if is_secret(name, value) else dict(self._cells(value, "", _DEPTH))
            self.values.append(Value(self.owners, callers, file, function, name, line, cells))

    def _is_full(self, place: object) -> bool:
        self._counts[self.owners, place] += 1
        is_repeated = self._counts[self.owners, place] > _MOST_REPEATS
        return is_repeated or len(self.values) > _MOST_VALUES or self._bytes > _MOST_BYTES

    def _cells(self, value: Any, path: str, depth: int) -> Iterator[tuple[str, Cell]]:
        """Nothing for an object, whose attributes show where they are assigned."""
        kind = type(value)
        if issubclass(kind, bool | np.bool_ | str | dt.date | dt.timedelta | None):
            yield path, str(value)
        elif issubclass(kind, int | float | np.number | Decimal):
            yield path, float(value)
        elif _is_of_frame_library(kind) and kind.__name__ == "DataFrame":
            times = _times(value)
            for name in value.columns[:_MOST_MEMBERS]:
                yield from self._column(value[name], f"{path}[{_label(name)}]", times)
        elif self._in_steps and kind is np.ndarray and _is_tall_matrix(value):
            self._bytes += value.nbytes  # All of it is copied, though one column may be new.
            for at, column in enumerate(value.T):
                yield from self._column(column, f"{path}[:, {at}]", None)
        elif _is_column(value):
            yield from self._column(value, path, _times(value))
        elif depth and issubclass(kind, list | tuple | dict):
            keys = list(value) if issubclass(kind, dict) else range(len(value))
            for key in keys[-_MOST_MEMBERS:]:
                if not is_secret(str(key), value[key]):
                    yield from self._cells(value[key], f"{path}[{_label(key)}]", depth - 1)
        elif depth and dataclasses.is_dataclass(kind):
            for name in (field.name for field in dataclasses.fields(kind) if field.repr):
                if not is_secret(name, member := getattr(value, name)):
                    yield from self._cells(member, f"{path}.{name}", depth - 1)

    def _column(self, value: Any, path: str, times: bytes | None) -> Iterator[tuple[str, Cell]]:
        cells = np.asarray(value).ravel()
        # Under a name that several columns share, the cells are not one to a row.
        times = self._kept(times) if times and len(cells) == len(value) else None
        if cells.dtype.kind in "biuf":
            yield path, (self._kept(cells.astype(np.float64).tobytes()), times)
        elif len(cells) <= _MOST_TEXTS:
            cells = cells.astype("datetime64[us]") if cells.dtype.kind == "M" else cells
            texts = tuple(map(str, cells.tolist()))
            self._bytes += sum(map(sys.getsizeof, texts))
            yield path, (texts, times)

    def _kept(self, column: bytes) -> bytes:
        self._bytes += 0 if column in self._columns else len(column)
        return self._columns.setdefault(column, column)

    def _read_file(self, name: str) -> tuple[str, dict[int, _Statement]] | None:
        """Its path from the root, and its statements by line."""
        path, statements = Path(name), dict[int, _Statement]()
        label = self._project.label(path) if path.is_file() else None
        if not label or path.is_relative_to(_PACKAGE) or (tree := parse(path.read_bytes())) is None:
            return None
        for node in ast.walk(tree):  # The outer first, so a line ends up with its innermost.
            if isinstance(node, ast.stmt):
                text = ast.unparse(node).partition("\n")[0].encode(errors="replace")
                is_long = node.end_lineno != node.lineno and not hasattr(node, "body")
                statement = _Statement(node.lineno, tuple(_assigned(node)), text, is_long)
                statements |= dict.fromkeys(lines_of(node), statement)
        return label, statements


def numbered(values: list[Value]) -> Iterator[tuple[object, Value]]:
    """Not by line, since an edit moves those. By callers, since it may call a helper more often."""
    counts = Counter[object]()
    for value in values:
        counts[place := (value.owners, value.callers, value.file, value.function, value.name)] += 1
        yield (place, counts[place]), value


def _is_of_frame_library(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in ("pandas", "polars")


def _is_column(value: Any) -> bool:
    """An array, a series, or a long list of numbers."""
    kind = type(value)
    if issubclass(kind, np.ndarray) or (_is_of_frame_library(kind) and hasattr(value, "dtype")):
        return True
    is_long = issubclass(kind, list | tuple) and len(value) > _MOST_MEMBERS
    return is_long and issubclass(type(value[0]), int | float | np.number | np.bool_)


def _is_tall_matrix(array: Any) -> bool:
    """Such as features by bar. Only apart can its columns be laid on the bars."""
    return bool(array.ndim == 2 and array.shape[1] <= _MOST_MEMBERS < len(array))


def _times(value: Any) -> bytes | None:
    """Of the rows of a pandas value: a level of its index, or else a column such as `date`."""
    if not hasattr(getattr(value, "index", None), "nlevels"):
        return None
    levels = [value.index.get_level_values(level) for level in range(value.index.nlevels)]
    names = value.columns[:_MOST_MEMBERS] if value.ndim > 1 else ()
    for each in (*levels, *(value[name] for name in names if str(name).lower() in _TIME_COLUMNS)):
        if each.ndim == 1 and each.dtype.kind == "M" and not each.hasnans:
            return np.asarray(each, "datetime64[s]").tobytes()
    return None


def _label(key: object) -> str:
    return f'"{key}"' if isinstance(key, str) else str(key)


def _assigned(node: ast.stmt) -> Iterator[str]:
    """Such as `x` and `self.cash`. For `frame["a"] = 1` or `inplace=True` it is `frame`."""
    if isinstance(node, ast.For | ast.AsyncFor):  # What it runs through has been noted.
        return
    pending = [*getattr(node, "targets", []), getattr(node, "target", None)]
    if isinstance(node, ast.Expr):
        calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
        in_place = (call for call in calls if any(key.arg == "inplace" for key in call.keywords))
        pending += [getattr(call.func, "value", None) for call in in_place]
    for target in pending:
        if isinstance(target, ast.Tuple | ast.List):
            pending += target.elts
        elif isinstance(target, ast.Subscript):
            is_indexer = getattr(target.value, "attr", "") in ("loc", "iloc", "at", "iat")
            pending.append(target.value.value if is_indexer else target.value)  # type: ignore[attr-defined]
        elif isinstance(target, ast.Name | ast.Attribute):
            yield ast.unparse(target)


def _look_up(frame: FrameType, name: str) -> object:
    """Without running a property. None for what cannot be had so."""
    first, *attributes = name.split(".")
    value = frame.f_locals.get(first, frame.f_globals.get(first))
    for attribute in attributes:
        value = getattr(value, "__dict__", {}).get(attribute)
    return value
