"""`diff`: any two results side by side, with no test and no bless."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pytest_wickra.data import ReadOptions, parse_options
from pytest_wickra.diffing import tables
from pytest_wickra.diffing.findings import Findings
from pytest_wickra.diffing.result import DiffResult
from pytest_wickra.diffing.sides import Side, read_side
from pytest_wickra.errors import DatasetError
from pytest_wickra.fills import EVERY_INSTRUMENT, FillList
from pytest_wickra.fills.gap import conflicts, profit_curves, split_gap
from pytest_wickra.fills.line_up import Terms, lined_up
from pytest_wickra.fills.match import match
from pytest_wickra.fills.times import advice_on_matching, note_on_periods, parse_window
from pytest_wickra.report import diff as core
from pytest_wickra.report.diff.chart import make_chart
from pytest_wickra.report.diff.differences import differences
from pytest_wickra.report.diff.forms import in_one_form
from pytest_wickra.report.rules import Rules
from pytest_wickra.report.snapshot import Snapshot
from pytest_wickra.report.tolerance import settle
from pytest_wickra.report.view import ReportView

__all__ = ["DiffResult", "diff"]

_Columns = Mapping[str, str | int] | None


def diff(
    a: object,
    b: object,
    *,
    within: str | dt.timedelta = "0",
    columns: _Columns = None,
    timezone: str | dt.tzinfo | None = None,
    options: Mapping[str, Any] | None = None,
    columns_a: _Columns = None,
    timezone_a: str | dt.tzinfo | None = None,
    options_a: Mapping[str, Any] | None = None,
    rename: Mapping[str, str] | None = None,
    only: str | Sequence[str] = (),
    overlap: bool = False,
    multiplier: float | Mapping[str, float] | None = None,
) -> DiffResult:
    """How B differs from A. Each is a path, or any result that `wickra.verify` takes.

    The arguments are the flags of `pytest-wickra diff`. Raises a `WickraError` that names the
    cause if a side cannot be read, or could be read in two ways.
    """
    if isinstance(within, dt.timedelta):
        within = f"{within.total_seconds():f}".rstrip("0").removesuffix(".") + "s"
    window = parse_window(str(within))
    sizes = _multipliers(multiplier)
    one = read_side(Side("A", "", columns_a or {}, _options(timezone_a, options_a), sizes), a)
    two = read_side(Side("B", "", columns or {}, _options(timezone, options), sizes), b)
    terms = Terms(window, rename or {}, [only] if isinstance(only, str) else only, overlap, sizes)
    found = Findings((one.path, two.path), str(within) if window else "")
    return DiffResult(_of_sides(found, one, two, terms))


def _options(timezone: object, options: Mapping[str, Any] | None) -> ReadOptions:
    return parse_options({"timezone": timezone and str(timezone), **(options or {})})


def _multipliers(given: float | Mapping[str, float] | None) -> Mapping[str, float]:
    if given is None:
        return {}
    sizes = given if isinstance(given, Mapping) else {EVERY_INSTRUMENT: given}
    for size in sizes.values():
        if not isinstance(size, int | float) or not 0 < size < math.inf:
            raise DatasetError(f"--multiplier takes a positive number, not {size!r}")
    return sizes


def _of_sides(found: Findings, one: Side, two: Side, terms: Terms) -> Findings:
    """Two reports are compared whole. A table is compared in what it shares with the other side."""
    shared = (one.tree or {}).keys() & (two.tree or {}).keys()
    if one.has_fills and two.has_fills:
        try:
            return _of_fills(found, one, two, terms)
        except DatasetError as error:
            # Such as two frames whose times are the numbers of bars.
            are_twins = shared and one.names == two.names and not _has_readable_fills(one)
            if terms.are_given or not (are_twins or _are_reports(one, two)):
                raise
            found = found.noting(f"Fills are not matched: {error}")
    elif terms.are_given:
        lacking = two if one.has_fills else one
        raise DatasetError(f"fills are to be matched, but {tables.contents(lacking)}")
    elif not shared and not _are_reports(one, two):
        trees, notes = tables.shared_columns(one, two)
        return _of_reports(found.noting(*notes), *map(Snapshot.of, trees))
    return _of_whole_reports(found, one, two)


def _are_reports(one: Side, two: Side) -> bool:
    """JSON in which a table was found may be a report as well, which its twin shows."""
    if "table" in (one.kind, two.kind):
        return len((one.tree or {}).keys() & (two.tree or {}).keys()) > 1
    return one.kind == two.kind


def _has_readable_fills(side: Side) -> bool:
    try:
        return side.fills is not None
    except DatasetError:
        return False


def _of_fills(found: Findings, one: Side, two: Side, terms: Terms) -> Findings:
    a, b, notes = lined_up(one.fills, two.fills, terms)
    found = _with_fills(found.noting(*notes), a, b, terms.within)
    if terms.only or terms.overlap or not _are_reports(one, two):
        return _of_fills_alone(found, a, b, None if terms.are_given else (one, two))
    if terms.are_given and found.fills and found.fills.same:
        found = found.noting("Of the list of fills or trades, only the fills are compared.")
        return _of_whole_reports(found, _without_fills(one), _without_fills(two))
    return _of_whole_reports(found, one, two)


def _of_whole_reports(found: Findings, one: Side, two: Side) -> Findings:
    is_rounded = one.has_all_digits != two.has_all_digits
    if is_rounded:
        found = found.noting("One side is frozen to 8 decimals, so both are compared so.")
    return _of_reports(found, one.snapshot, two.snapshot, is_rounded=is_rounded)


def _of_reports(found: Findings, a: Snapshot, b: Snapshot, *, is_rounded: bool = False) -> Findings:
    """As a test would compare them, by default."""
    both = in_one_form(a, b, is_rounded)
    old = both.old.tree()
    new = Snapshot.of(settle(old, both.new.tree(), Rules(), "full").tree).tree()
    if not any(differences(old, new)):
        return replace(found, same=True)
    moved = core.diff(ReportView(old), ReportView(new), with_chart=True)
    if both.is_partial:
        found = found.noting("A compact case keeps only summaries of its long tables.")
        moves = sorted(moved.moves, key=lambda change: change.path.endswith(".digest"))
        moved = core.Diff("values", moves=moves, fields=moved.fields)
    return replace(found, moved=moved, chart=moved.chart)


def _without_fills(side: Side) -> Side:
    """Fills that match within a window need not have the same times."""
    tree = side.snapshot.tree()
    rest = {key: part for key, part in tree.items() if key != (side.key or "trades")}
    return replace(side, frozen=Snapshot.of(rest, side.snapshot.form))


def _with_fills(found: Findings, a: FillList, b: FillList, within: int) -> Findings:
    fills = split_gap(a, b, match(a, b, within))
    notes = note_on_periods(a, b, within) + advice_on_matching(a, b, within, fills.fills)
    notes += conflicts(a, b)[:3]
    if a.is_daily != b.is_daily and len(a) and len(b):
        notes.append(f"{'A' if a.is_daily else 'B'} has only dates, so fills match by their day.")
    if a.notes == b.notes:
        notes += [f"Each side {note}." for note in a.notes]
    else:
        notes += [f"{side} {note}." for side, own in (("A", a), ("B", b)) for note in own.notes]
    return replace(found.noting(*notes), fills=fills)


def _of_fills_alone(
    found: Findings, a: FillList, b: FillList, sides: tuple[Side, Side] | None
) -> Findings:
    """Their profit stands in for the figures and the equity of a report.

    With `sides`, the other columns of tables that have one layout count too.
    """
    if not len(a) and not len(b):
        raise DatasetError("neither side has a fill to compare")
    times, *profits = profit_curves(a, b)
    curves = [ReportView({"equity": tables.curve(times.view("M8[us]"), each)}) for each in profits]
    found = replace(found, chart=make_chart(curves[0], curves[1], None), is_of_fills_alone=True)
    if not found.fills or not found.fills.same:
        figures = [
            ReportView({"profit": round(float(profit[-1]), 8), "fills": len(own)})
            for profit, own in zip(profits, (a, b), strict=True)
        ]
        return replace(found, moved=core.Diff(moves=core.diff(*figures).moves))
    trees, notes = tables.other_columns(*sides) if sides else (({}, {}), [tables.ONLY_FILLS])
    return replace(_of_reports(found.noting(*notes), *map(Snapshot.of, trees)), chart=found.chart)
