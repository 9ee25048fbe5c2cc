"""The default precision and a case's tolerance, which loosen floats and nothing else."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pytest_wickra.errors import did_you_mean
from pytest_wickra.report import Form, names
from pytest_wickra.report.canonical import RESOLUTION, encode, encode_exact
from pytest_wickra.report.column import Column
from pytest_wickra.report.conventions import is_number
from pytest_wickra.report.frame import Frame, Place, follow, from_top
from pytest_wickra.report.rules import Bounds, Rules, Tolerance
from pytest_wickra.support.paths import Steps, join_path, routes

# Floats agree within this share of themselves. Near zero, a lone one agrees within `_NEAR_ZERO`,
# and one of a column within that share of the column's largest, but never beyond `RESOLUTION`.
_PRECISION, _NEAR_ZERO = 1e-12, 1e-15
# A frozen float of this size has an exponent, so it is not mistaken for an integer.
_SURELY_INTEGER = 10**16
_LONGEST_ROW = 64


class Excess(NamedTuple):
    path: str
    # Whether it is within the bounds, and stays exact because it looks like a time or a count.
    is_guessed: bool = False


class Settled(NamedTuple):
    # The new report, with the old value wherever the difference is allowed.
    tree: dict[str, Any]
    # The first place at which it is not.
    excess: Excess | None


class _Terms(NamedTuple):
    """What holds at one place of a report."""

    steps: Steps
    # None for the default precision.
    bounds: Bounds | None
    # The rest of each path of the tolerance that leads further in, the most specific last.
    paths: Sequence[tuple[str, Bounds]] = ()
    # The name of the values here, and whether a path of the tolerance has named them.
    key: str = ""
    is_named: bool = False
    # The largest magnitude of the column; None for a lone number. For a row, that by field.
    scale: Any = None


def unknown_paths(report: dict[str, Any], tolerance: Tolerance) -> list[str]:
    """A sentence for each path of the tolerance that leads nowhere."""
    sentences = []
    for path in tolerance.by_path:
        try:
            list(follow(report, path))
        except KeyError as error:
            hint = did_you_mean(path, error.args[0])
            sentences.append(f"the tolerance names {path}, which is not in the report{hint}")
    return sentences


def settle(old: dict[str, Any], new: dict[str, Any], rules: Rules, form: Form) -> Settled:
    """`old` was frozen in this form. The default precision holds where no tolerance does."""
    tolerance, is_rounded = rules.tolerance, form != "full" and not rules.exact
    default = None if form == "full" and not rules.exact else Bounds()
    by_path = tolerance.by_path if tolerance else {}
    states_all = tolerance and (tolerance.rel or tolerance.abs or not by_path)
    in_order = sorted(by_path, key=lambda path: -path.count("[*]"))
    paths = [(from_top(new, path), by_path[path]) for path in in_order]
    walk = _Walk(is_rounded, default)
    tree = walk.settled(old, new, _Terms((), tolerance if states_all else default, paths))
    return Settled(tree, walk.excess)


class _Walk:
    def __init__(self, is_rounded: bool, default: Bounds | None) -> None:
        self._encode = encode if is_rounded else encode_exact
        self._rounding = RESOLUTION / 2 if is_rounded else 0.0
        self._default = default
        self.excess: Excess | None = None

    def settled(self, old: Any, new: Any, terms: _Terms) -> Any:
        if type(old) is type(new) and old == new:
            return new
        if type(old) is type(new) and type(new) in (dict, list):
            return self._members(old, new, terms)
        if type(old) is type(new) is Frame:
            return self._frame(old, new, terms)
        kinds, is_close = {type(old), type(new)}, False
        # A frozen 5.0 reads as 5, so a float on either side makes the pair floats.
        if kinds <= {int, float} and (float in kinds or terms.is_named):
            is_close = is_number(old) and is_number(new) and self._is_close(old, new, terms)
        if is_close and not _stays_exact(old, new, terms):
            return old
        if self.excess is None and (Frame in kinds or self._encode(old) != self._encode(new)):
            self._exceeds(terms.steps, is_guessed=bool(is_close))
        return new

    def _exceeds(self, steps: Steps, is_guessed: bool = False) -> None:
        self.excess = self.excess or Excess(join_path(steps), is_guessed)

    def _is_close(self, old: Any, new: Any, terms: _Terms) -> Any:
        """Of two numbers, or of two arrays."""
        if terms.bounds is not None:
            allowed = np.maximum(terms.bounds.rel * abs(old), terms.bounds.abs) + self._rounding
        else:
            is_lone = type(terms.scale) is not float
            floor = _NEAR_ZERO if is_lone else min(_PRECISION * terms.scale, RESOLUTION)
            allowed = np.maximum(_PRECISION * abs(old), floor)
        gap = abs(new - old)
        return (gap <= allowed) & (gap < math.inf)

    def _members(self, old: Any, new: Any, terms: _Terms) -> Any:
        if type(new) is dict:
            if odd_keys := old.keys() ^ new.keys():
                self._exceeds((*terms.steps, min(odd_keys)))
            pairs = [(key, old.get(key), new[key]) for key in sorted(new)]
            is_column = bool(terms.steps) and all(map(names.is_row_label, new))
        else:
            if len(old) != len(new):
                self._exceeds(terms.steps)
            pairs = list(zip(range(len(new)), _counterparts(old, new), new, strict=True))
            is_column = type(terms.scale) is not dict
        # Of the new values, since only there can a whole float be told from a time or a count.
        scale = _largest([now for _, _, now in pairs]) if is_column else None
        by_field = terms.scale if type(terms.scale) is dict and not is_column else {}
        rests, settled = routes(new, [path for path, _ in terms.paths]), {}
        for step, before, now in pairs:
            if type(before) is type(now) and before == now:
                settled[step] = now
                continue
            paths = [(rest, terms.paths[number][1]) for rest, number in rests.get(step, ())]
            inner = _within(terms, (step,), paths, scale if is_column else by_field.get(step))
            settled[step] = self.settled(before, now, inner)
        return settled if type(new) is dict else list(settled.values())

    def _frame(self, old: Frame, new: Frame, terms: _Terms) -> Frame:
        if old.digest == new.digest:
            return new
        layouts = [(f.node("", [c.heading for c in f.columns]), f.length) for f in (old, new)]
        if layouts[0] != layouts[1]:
            self._exceeds(terms.steps)
        found = new.places(path for path, _ in terms.paths)
        places = [(place, terms.paths[number][1]) for place, number in found]
        # As a deeper path wins elsewhere, a column wins over a row.
        places.sort(key=lambda pair: pair[0].column is not None)
        olds, columns = dict(zip(old.keys, old.columns, strict=True)), list(new.columns)
        for position, (key, column) in enumerate(zip(new.keys, new.columns, strict=True)):
            before = olds.get(key)
            if before and before.kind == column.kind and before.digest != column.digest:
                own = [pair for pair in places if pair[0].column in (None, position)]
                values = self._column(before, new, position, terms, own)
                columns[position] = replace(column, values=values)
        return replace(new, columns=tuple(columns))

    def _column(
        self,
        before: Column,
        frame: Frame,
        position: int,
        terms: _Terms,
        places: list[tuple[Place, Bounds]],
    ) -> Any:
        """The settled values of one column. The rows that both have are compared in order."""
        column, shared = frame.columns[position], min(len(before.values), frame.length)
        old, values = before.values[:shared], column.values.copy()
        new, is_lone = values[:shared], frame.has_one_value_per_row
        finite = np.abs(old[np.isfinite(old)]) if column.kind == "float" else None
        # Rows that go by name are figures of their own, which lend each other no scale.
        is_by_name = frame.index and all(level.kind == "text" for level in frame.index)
        most = _NEAR_ZERO / _PRECISION if is_by_name else math.inf
        terms = terms._replace(
            key=terms.key if is_lone else frame.keys[position],
            is_named=terms.is_named and is_lone,
            scale=None if finite is None else min(float(finite.max(initial=0)), most),
        )
        if column.is_index:
            terms, places = terms._replace(bounds=self._default, is_named=False), []
        differs = before.take(slice(shared)).differs_from(column.take(slice(shared)))
        holds_objects = before.holds_objects or column.holds_objects
        if column.kind not in ("float", "integer", "mixed"):
            self._exceeds_at(differs, frame, position, terms)
        elif holds_objects or frame.names_figures:
            for row, pair in enumerate(zip(old.tolist(), new.tolist(), strict=True)):
                paths = [(at.rest, bounds) for at, bounds in places if at.row in (None, row)]
                inner = _within(terms, frame.steps_to(row, position), paths, terms.scale)
                new[row] = self.settled(pair[0], pair[1], inner)
        else:
            is_close, is_guessed = np.zeros((2, shared), bool)
            for rows, here in _terms_by_rows(terms, places, is_lone):
                if column.kind == "float" or here.is_named:
                    with np.errstate(all="ignore"):
                        is_close[rows] = self._is_close(old[rows], new[rows], here)
                        is_guessed[rows] = is_close[rows] & _stays_exact(old[rows], new[rows], here)
            np.copyto(new, old, where=is_close & ~is_guessed)
            self._exceeds_at(differs & (is_guessed | ~is_close), frame, position, terms, is_guessed)
        return values

    def _exceeds_at(
        self, is_beyond: Any, frame: Frame, position: int, terms: _Terms, is_guessed: Any = None
    ) -> None:
        if is_beyond.any():
            row = int(is_beyond.argmax())
            steps = (*terms.steps, *frame.steps_to(row, position))
            self._exceeds(steps, is_guessed is not None and bool(is_guessed[row]))


def _terms_by_rows(
    terms: _Terms, places: list[tuple[Place, Bounds]], is_lone: bool
) -> Iterator[tuple[slice, _Terms]]:
    """For the rows of one column. Later terms replace earlier ones."""
    yield slice(None), terms
    for (row, column, _), bounds in places:
        rows = slice(None) if row is None else slice(row, row + 1)
        yield rows, terms._replace(bounds=bounds, is_named=is_lone or column is not None)


def _within(terms: _Terms, steps: Steps, paths: list[tuple[str, Bounds]], scale: Any) -> _Terms:
    """The rows of an array or a series are named by its path; the fields of a row are not."""
    step = steps[-1]
    is_row = isinstance(step, int) or names.is_row_label(step)
    ending = [bounds for rest, bounds in paths if not rest]
    return _Terms(
        steps=(*terms.steps, *steps),
        bounds=ending[-1] if ending else terms.bounds,
        paths=[(rest, bounds) for rest, bounds in paths if rest],
        key=terms.key if is_row else str(step),
        is_named=bool(ending) or (terms.is_named and is_row),
        scale=scale,
    )


def _stays_exact(old: Any, new: Any, terms: _Terms) -> Any:
    """Times and counts do, even where an engine, or pandas, has made floats of them."""
    if terms.is_named:
        return False
    if terms.bounds is None:
        if any(type(each) is int and abs(each) >= _SURELY_INTEGER for each in (old, new)):
            return True
        return names.names_time_or_count(terms.key) & (old % 1 == 0) & (new % 1 == 0)
    return names.is_time_or_count(terms.key, old, new)


def _largest(rows: list[Any]) -> Any:
    """The largest magnitude of these floats. For rows that have fields, that of each field."""
    fields = defaultdict(list)
    for row in rows:
        if type(row) is dict or (type(row) is list and len(row) <= min(len(rows), _LONGEST_ROW)):
            for step, cell in row.items() if type(row) is dict else enumerate(row):
                fields[step].append(cell)
    if fields:
        return {step: _largest(cells) for step, cells in fields.items()}
    sizes = [abs(cell) for cell in rows if type(cell) is float and abs(cell) < 1e308]
    return max(sizes, default=None)


def _counterparts(old: list[Any], new: list[Any]) -> list[Any]:
    """For each new row, the old one of its place; or if rows came or went, of its time."""
    if len(old) == len(new):
        return old
    waiting: dict[str, deque[Any]] = defaultdict(deque)
    for row in old:
        waiting[_identity(row)].append(row)
    return [rows.popleft() if (rows := waiting[_identity(row)]) else None for row in new]


def _identity(row: Any) -> str:
    if type(row) is not dict:
        return ""
    keys = (names.find_key(row, wanted) for wanted in (names.ROW_TIME, names.INSTRUMENT))
    return repr([row.get(key) for key in keys])
