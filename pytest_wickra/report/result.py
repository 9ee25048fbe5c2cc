"""A Python result as a report's tree: JSON's own types, with frames left as tables."""

import dataclasses
import datetime as dt
import math
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, partial
from types import MemberDescriptorType
from typing import Any

import numpy as np

from pytest_wickra.errors import ReportError
from pytest_wickra.report import Form, Report
from pytest_wickra.report.canonical import encode_exact
from pytest_wickra.report.column import duration_cell, label_text
from pytest_wickra.report.frame import CLASS, FRAME, RESULT, Frame, as_plain, holds_frames, top_of
from pytest_wickra.report.ignore import without
from pytest_wickra.report.libraries import (
    columns_name_of,
    is_series,
    library_of,
    read_column,
    sources_of,
)
from pytest_wickra.report.names import is_row_label
from pytest_wickra.report.plain import Converter, Unfit, UnfitError, nanoseconds_of, unfit_parts
from pytest_wickra.support.paths import EVERY, Steps, join_path

# No adapter takes these, and reports hold them by the thousand.
_CELLS = (np.generic, dt.date, dt.timedelta, Decimal, tuple)
_WAY_OUT = "turn it into numbers, text or a frame"
_BRACKETS = {"left": "[{})", "right": "({}]", "both": "[{}]", "neither": "({})"}
# Text that reads as a frozen float does, or as such text does once it is quoted.
_LIKE_A_FLOAT = re.compile("'*(NaN|-?Infinity)")


class ResultReport(Report):
    def __init__(self, tree: dict[str, Any], has_unfit: bool = False) -> None:
        self._tree, self._has_unfit = tree, has_unfit

    @property
    def tree(self) -> dict[str, Any]:
        return self._tree

    @cached_property
    def values(self) -> dict[str, Any]:  # type: ignore[override]
        return dict(as_plain(top_of(self._tree)))

    @cached_property
    def has_frames(self) -> bool:
        return holds_frames(self._tree)

    def without(self, paths: Sequence[str]) -> Report:
        tree = without(self._tree, paths)
        for path, reason in _unfit_parts(tree, ()) if self._has_unfit else ():
            way_out = f"or leave it out by adding {path!r} to `ignore`"
            raise ReportError(f"{path} {reason}; {_WAY_OUT}, {way_out}")
        return ResultReport(tree) if paths else self


class PythonResult(ResultReport):
    """What a function or a test gave, which is kept so that it can be taken in any form."""

    plain_form = "published"

    def __init__(self, result: object, adapt: Callable[..., Any], wraps_series: bool) -> None:
        """`adapt` is `adapted`. What is no mapping goes under the key `result`."""
        self._result, self._adapt, self._wraps_series = result, adapt, wraps_series
        converter = ResultConverter(partial(adapt, released=False))
        tree = converter.convert(adapt(result, released=False))
        if type(tree) is Unfit:
            raise ReportError(f"the result {tree.reason}; {_WAY_OUT}")
        self.is_mapping = type(tree) is dict or (type(tree) is Frame and tree.is_by_label)
        self._has_text_like_floats = converter.has_text_like_floats
        super().__init__(self._wrapped(tree), converter.has_unfit)

    @property
    def released_tree(self) -> dict[str, Any]:
        with suppress(ReportError):
            return self._released().tree
        return self.tree

    def in_form(self, form: Form, ignore: Sequence[str]) -> Report:
        if form == "released":
            # What had no form then differs from what was frozen, which any form will show.
            with suppress(ReportError):
                return self._released().without(ignore)
        kept = self.without(ignore)
        if form == "full" and self._has_text_like_floats:
            return ResultReport(_quoted(kept.tree))
        if form == "full" or not kept.has_frames:
            return kept
        return Report(as_plain(top_of(kept.tree), with_classes=True))

    def _released(self) -> Report:
        converter = _ReleasedConverter(partial(self._adapt, released=True))
        tree = converter.convert(self._adapt(self._result, released=True))
        return ResultReport(self._wrapped(tree), converter.has_unfit)

    def _wrapped(self, tree: Any) -> dict[str, Any]:
        if type(tree) is dict and not (
            self._wraps_series and tree and all(map(is_row_label, tree))
        ):
            return tree
        return {RESULT: tree} if tree != [] else {}


class _ReleasedConverter(Converter):
    """`adapt` drops what adapters have gained from a report that the user has had adapted."""

    def __init__(self, adapt: Callable[[Any], Any]) -> None:
        super().__init__()
        self._adapt = adapt

    def step(self, value: Any) -> Any:
        return super().step(self._adapt(value) if type(value) is dict else value)


class ResultConverter(Converter):
    """Beside what `canonicalize` takes: sets, times of day, intervals and backtesters' results."""

    def __init__(self, adapt: Callable[[Any], Any] = lambda value: value) -> None:
        super().__init__()
        self._adapt = adapt
        self.has_text_like_floats = False

    def convert(self, value: Any) -> Any:
        plain = super().convert(value)
        if type(plain) is str and _LIKE_A_FLOAT.fullmatch(plain):
            self.has_text_like_floats = True
        return plain

    def step(self, value: Any) -> Any:
        if isinstance(value, Decimal) and value.is_nan():
            return math.nan
        if isinstance(value, _CELLS) and not dataclasses.is_dataclass(value):
            return _with_all_of(value, super().step(value))
        try:
            value = self._adapt(value)
        except ReportError as error:
            raise UnfitError(f"cannot be read: {error}") from None
        if library_of(value):
            columns = tuple(read_column(source, self.convert) for source in sources_of(value))
            return Frame(columns, len(value), is_series(value), columns_name_of(value))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return {CLASS: type(value).__name__} | self.members(_attributes(value))
        if isinstance(value, Set):
            members = list(map(self.convert, value))
            return sorted(members, key=lambda member: encode_exact(member, repr))
        if isinstance(value, dt.time):
            return value.isoformat()
        if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.Interval):
            ends = map(self.convert, (value.left, value.right))
            # As text, they have no precision that would allow for their last bits.
            short = (float(f"{end:.13g}") if type(end) is float else end for end in ends)
            return _BRACKETS[value.closed].format(", ".join(map(label_text, short)))
        return super().step(list(value) if isinstance(value, range | deque) else value)

    def members(self, pairs: Iterable[tuple[object, object]]) -> dict[str, Any]:
        members = super().members(pairs)
        if FRAME in members:
            self.has_unfit = True
            members[FRAME] = Unfit(
                members[FRAME], "has the key that marks a frame in a frozen file"
            )
        return members

    def key(self, key: object) -> str:
        """Times stay in UTC here, so that keys sort as their times do."""
        return Converter().key(key) if _has_offset(key) else super().key(key)

    def is_key(self, name: Any) -> bool:
        return name is None or type(name) in (str, int, float, bool)


def _has_offset(value: Any) -> bool:
    return isinstance(value, dt.datetime) and value.tzinfo is not None and bool(value.utcoffset())


def _with_all_of(value: Any, plain: Any) -> Any:
    """A time keeps its offset from UTC, and a duration that is no whole second all its digits."""
    if _has_offset(value):
        return value.isoformat()
    if type(plain) is float and isinstance(value, dt.timedelta):
        return duration_cell(nanoseconds_of(value))
    if type(plain) is float and isinstance(value, np.timedelta64):
        return duration_cell(int(value.astype("m8[ns]").astype(np.int64)))
    return plain


def _quoted(tree: Any) -> Any:
    """With a `'` before text such as `NaN`, wherever a float could stand in its place."""
    if type(tree) is dict:
        return {key: _quoted(member) for key, member in tree.items()}
    if type(tree) is list:
        return list(map(_quoted, tree))
    if type(tree) is Frame:
        columns = (
            c.with_cells(_quoted(c.cells())) if c.kind == "mixed" else c for c in tree.columns
        )
        return dataclasses.replace(tree, columns=tuple(columns))
    return f"'{tree}" if type(tree) is str and _LIKE_A_FLOAT.fullmatch(tree) else tree


def _unfit_parts(tree: Any, steps: Steps) -> Iterator[tuple[str, str]]:
    """With `[*]` for each row, so that the path can be ignored as it is."""
    if type(tree) is Unfit:
        yield from unfit_parts(tree, steps)
    elif type(tree) is dict:
        for key, member in tree.items():
            yield from _unfit_parts(member, (*steps, key))
    elif type(tree) is list:
        for row, item in enumerate(tree):
            step: Any = EVERY if type(item) is dict else row
            yield from _unfit_parts(item, (*steps, step))
    elif type(tree) is Frame:
        for position, column in enumerate(tree.columns):
            for _, reason in unfit_parts(column.name):
                yield join_path(steps), f"has a column whose label {reason}"
            for row, cell in enumerate(column.values if column.kind == "mixed" else ()):
                within: Any = (EVERY, tree.keys[position])
                if tree.has_one_value_per_row:
                    within = () if column.is_index else tree.steps_to(row, position)
                yield from _unfit_parts(cell, (*steps, *within))


def _attributes(instance: Any) -> Iterator[tuple[str, Any]]:
    """Its fields, and what was set beside them; but no cache, which depends on what was read."""
    fields = [field.name for field in dataclasses.fields(instance)]
    members = (pair for each in type(instance).__mro__ for pair in vars(each).items())
    slots = [name for name, member in members if isinstance(member, MemberDescriptorType)]
    for name in dict.fromkeys([*fields, *slots, *getattr(instance, "__dict__", ())]):
        is_cache = isinstance(getattr(type(instance), name, None), cached_property)
        if not is_cache and not name.startswith("__") and hasattr(instance, name):
            yield name, getattr(instance, name)
    for base, copy in ((Mapping, dict), (Set, set), (Sequence, list)):
        if isinstance(instance, base):
            yield "$items", copy(instance)
