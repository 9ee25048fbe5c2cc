"""A frame or a series within a report, which stays a table from the test to the disk."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from blake3 import blake3

from pytest_wickra.report import names
from pytest_wickra.report.canonical import encode_exact
from pytest_wickra.report.column import Column, label_text
from pytest_wickra.report.plain import Unfit
from pytest_wickra.support.paths import Steps, next_steps

# The keys under which a frozen frame says how it is kept, and a dataclass states its class.
FRAME, CLASS = "$frame", "$class"
# The key under which a result that is no mapping is frozen.
RESULT = "result"
_MOST_FIGURES = 200
_ROW = re.compile(r"\[(-?\d{1,18}|\*)\]\.?")


class Place(NamedTuple):
    """What a path names in a frame. None stands for all rows, or for all columns."""

    row: int | None
    column: int | None
    # What is left of the path, to be followed within each cell.
    rest: str


@dataclass(frozen=True, eq=False)
class Frame:
    # The levels of the index come first. A series has one other column.
    columns: tuple[Column, ...]
    length: int
    is_series: bool = False
    # What the columns are called as a whole.
    columns_name: str = ""

    @property
    def index(self) -> list[Column]:
        return [column for column in self.columns if column.is_index]

    @property
    def has_one_value_per_row(self) -> bool:
        """Then a path ends at the row, and names no column."""
        return self.is_series and len(self.columns) <= 2

    @property
    def is_by_label(self) -> bool:
        """Then a path names a row by its label, and not by its position."""
        return self.is_series and len(self.columns) == 2

    @property
    def names_figures(self) -> bool:
        """Whether it is a short series by name, such as one of statistics."""
        if not (self.is_by_label and self.columns[0].kind == "text"):
            return False
        return 0 < self.length <= _MOST_FIGURES and not all(map(names.is_row_label, self.labels))

    @cached_property
    def keys(self) -> list[str]:
        """The name of each column in a path. One that repeats is numbered, as in `close#2`."""
        levels, keys = len(self.index), []
        for position, column in enumerate(self.columns):
            unnamed = "index" if levels == 1 else f"level_{position}"
            if column.name is not None:
                keys.append(column.key)
            else:
                keys.append(unnamed if column.is_index else "value")
        return _told_apart(keys)

    @cached_property
    def labels(self) -> list[str]:
        """The name of each row in a path, if it `is_by_label`."""
        return _told_apart(list(map(label_text, self.columns[0].plain())))

    @cached_property
    def digest(self) -> str:
        columns = [[column.heading, column.digest] for column in self.columns]
        parts = [self.length, self.is_series, columns, *filter(None, [self.columns_name])]
        return blake3(encode_exact(parts)).hexdigest(16)

    @cached_property
    def time(self) -> Column | None:
        """The column that says when a row is: the index, or else one that is named so."""
        timed = {
            key: column
            for key, column in zip(self.keys, self.columns, strict=True)
            if column.values.dtype.kind == "M"
        }
        named = timed.get(names.find_key(timed, names.ROW_TIME) or "")
        return next((column for column in timed.values() if column.is_index), named)

    @cached_property
    def has_a_row_per_time(self) -> bool:
        """Where times repeat, each row is of one instrument or run among several."""
        return self.time is not None and bool(np.all(self.time.bits[1:] > self.time.bits[:-1]))

    def curve(self, name: str) -> Column | None:
        """The account's equity, if a column is called so; or if this is a series of that `name`."""
        key = names.find_curve(self.keys)
        if key is None and self.has_one_value_per_row and names.find_curve([name]):
            key = self.keys[-1]
        if key is None or (self.time and not self.has_a_row_per_time):
            return None
        column = self.columns[self.keys.index(key)]
        return column if column.kind == "float" and self.length else None

    def as_exact(self) -> dict[str, Any]:
        """What `encode_exact` writes for it: all its rows, each as an array."""
        rows = [list(row) for row in zip(*(each.cells() for each in self.columns), strict=True)]
        headings = [column.heading for column in self.columns]
        return self.node("rows", headings) | {"rows": rows or [[]] * self.length}

    def node(self, kept_as: str, columns: list[dict[str, Any]]) -> dict[str, Any]:
        """What each form of a frame in a frozen file starts from."""
        extras = {"series": self.is_series, "columns_name": self.columns_name}
        return {FRAME: kept_as, "columns": columns} | {k: v for k, v in extras.items() if v}

    def plain(self, with_classes: bool = False) -> Any:
        """As `canonicalize` has it: an object by label, an array, or an array of row objects."""
        columns = [
            as_plain(column.plain(), with_classes) if column.kind == "mixed" else column.plain()
            for column in self.columns
        ]
        if self.is_by_label and self.length:
            return dict(zip(self.labels, columns[1], strict=True))
        if self.has_one_value_per_row:
            return columns[-1]
        return [dict(zip(self.keys, row, strict=True)) for row in zip(*columns, strict=True)]

    def take(self, rows: Any) -> "Frame":
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(self, columns=columns, length=len(np.arange(self.length)[rows]))

    def steps_to(self, row: int, column: int) -> Steps:
        if self.is_by_label:
            return (label_text(self.columns[0].take([row]).plain()[0]),)
        return (row,) if self.has_one_value_per_row else (row, self.keys[column])

    def place(self, path: str, walked: Steps = ()) -> Place:
        """Paths are those into `plain`, and a column's name alone. Raises as `next_steps` does."""
        row = None
        if found := _ROW.match(path):
            path = path[found.end() :]
            if found[1] != "*":
                if not -self.length <= int(found[1]) < self.length:
                    raise KeyError([])
                row = int(found[1]) % self.length
        elif self.has_one_value_per_row:
            labels = self.labels if self.is_by_label else []
            ((label, path),) = next_steps(dict.fromkeys(labels), path, walked)
            row = labels.index(str(label))
        if self.has_one_value_per_row:
            return Place(row, len(self.columns) - 1 if path else None, path)
        if path in ("", "[*]"):
            return Place(row, None, "")
        within = (*walked, ...) if found else walked
        (key, rest), *_ = next_steps(dict.fromkeys(self.keys), path, within)  # type: ignore[arg-type]
        return Place(row, self.keys.index(str(key)), rest)

    def places(self, paths: Iterable[str]) -> Iterator[tuple[Place, int]]:
        """Of those paths that lead somewhere, each with its number."""
        for number, path in enumerate(paths):
            with suppress(KeyError):
                yield self.place(path), number


def follow(report: dict[str, Any], path: str) -> Iterator[tuple[Steps, Any, Place | None]]:
    """The steps to each value that a path leads to, and the value; or to a frame that it enters.

    Raises KeyError with the paths that were on offer where this one leads nowhere.
    """
    return follow_within(report, from_top(report, path), ())


def follow_within(part: Any, rest: str, walked: Steps) -> Iterator[tuple[Steps, Any, Place | None]]:
    if not rest:
        yield walked, part, None
    elif type(part) is Frame:
        yield walked, part, part.place(rest, walked)
    else:
        for step, remainder in next_steps(part, rest, walked):
            if step != CLASS or rest.startswith(CLASS):
                yield from follow_within(part[step], remainder, (*walked, step))


def as_plain(tree: Any, with_classes: bool = False) -> Any:
    """A report in JSON's own types alone. What has no form is None."""
    if type(tree) is dict:
        kept = (key for key in tree if with_classes or key != CLASS)
        return {key: as_plain(tree[key], with_classes) for key in kept}
    if type(tree) is list:
        return [as_plain(item, with_classes) for item in tree]
    if type(tree) is Frame:
        return tree.plain(with_classes)
    return None if type(tree) is Unfit else tree


def holds_frames(tree: Any) -> bool:
    if type(tree) not in (dict, list):
        return type(tree) is Frame
    members = tree.values() if type(tree) is dict else tree
    return any(holds_frames(each) for each in members if type(each) in (dict, list, Frame))


def lone_series(report: dict[str, Any]) -> Frame | None:
    """The result, if it is one series with labels. These may start a path, as keys would."""
    series = report.get(RESULT) if len(report) == 1 else None
    return series if type(series) is Frame and series.is_by_label else None


def top_of(report: dict[str, Any]) -> dict[str, Any]:
    """A lone series of named figures stands for the mapping of those."""
    series = lone_series(report)
    if series is None or not series.names_figures:
        return report
    return dict(zip(series.labels, series.columns[1].plain(), strict=True))


def from_top(report: dict[str, Any], path: str) -> str:
    """A path that a user gave, as it leads through the report."""
    if (series := lone_series(report)) is None:
        return path
    is_label = path == RESULT and series.names_figures and RESULT in series.labels
    is_within = is_label or not re.match(rf"{RESULT}($|[.\[])", path)
    return f"{RESULT}{'' if path.startswith('[') else '.'}{path}" if is_within else path


def _told_apart(keys: Sequence[str]) -> list[str]:
    if len(set(keys)) == len(keys):
        return list(keys)
    seen, apart = Counter[str](), []
    for key in keys:
        seen[key] += 1
        apart.append(key if seen[key] == 1 else f"{key}#{seen[key]}")
    return apart
