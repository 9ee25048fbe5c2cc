"""`diff`: any two results side by side, with no test and no bless."""

import datetime as dt
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

from pytest_wickra.data import parse_options
from pytest_wickra.diffing import tables
from pytest_wickra.diffing.findings import Findings
from pytest_wickra.diffing.result import DiffResult
from pytest_wickra.diffing.sides import Side, read_side
from pytest_wickra.errors import DatasetError
from pytest_wickra.fills import FillList
from pytest_wickra.fills.gap import profit_curves, split_gap
from pytest_wickra.fills.line_up import Terms, lined_up
from pytest_wickra.fills.match import match
from pytest_wickra.fills.times import advice_on_matching, note_on_periods, parse_window
from pytest_wickra.report import diff as core
from pytest_wickra.report import names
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
    timezone: str | None = None,
    options: Mapping[str, Any] | None = None,
    columns_a: _Columns = None,
    timezone_a: str | None = None,
    options_a: Mapping[str, Any] | None = None,
    rename: Mapping[str, str] | None = None,
    only: str | Sequence[str] = (),
    overlap: bool = False,
) -> DiffResult:
    """How B differs from A. Each is a path, or any result that `wickra.verify` takes.

    The arguments are the flags of `pytest-wickra diff`. Raises a `WickraError` that names the
    cause if a side cannot be read, or could be read in two ways.
    """
    if isinstance(within, dt.timedelta):
        within = f"{within.total_seconds():f}".rstrip("0").removesuffix(".") + "s"
    window = parse_window(str(within))
    one = read_side(_empty_side("A", columns_a, timezone_a, options_a), a)
    two = read_side(_empty_side("B", columns, timezone, options), b)
    terms = Terms(window, rename or {}, [only] if isinstance(only, str) else only, overlap)
    found = Findings((one.path, two.path), str(within) if window else "")
    return DiffResult(_of_sides(found, one, two, terms))


def _of_sides(found: Findings, one: Side, two: Side, terms: Terms) -> Findings:
    """Two reports are compared whole. A table is compared in what it shares with the other side."""
    is_about_fills, has_fills = any(terms), one.has_fills and two.has_fills
    if is_about_fills and not has_fills:
        lacking = two if one.has_fills else one
        raise DatasetError(f"fills are to be matched, but {tables.contents(lacking)}")
    are_alike = one.kind == two.kind and bool((one.tree or {}).keys() & (two.tree or {}).keys())
    if has_fills and (not are_alike or one.kind == "table" or terms.only or terms.overlap):
        return _of_fills_alone(found, one, two, terms)
    if not are_alike:
        # Two reports can always be compared, if only to show that they have nothing in common.
        with suppress(DatasetError) if one.tree and two.tree else nullcontext():
            trees, notes = tables.shared_columns(one, two)
            return _of_reports(replace(found, notes=notes), *map(Snapshot.of, trees))
    if has_fills:
        try:
            found = _with_fills(found, *lined_up(one.fills, two.fills, terms), terms.within)
        except DatasetError as error:
            if is_about_fills:
                raise
            found = replace(found, notes=[f"Fills are not matched: {error}"])
    reports = one.snapshot, two.snapshot
    if is_about_fills and found.fills and found.fills.same:
        return _of_reports(found, *map(_without_fills, reports))
    return _of_reports(found, *reports)


def _empty_side(
    letter: Any, columns: _Columns, timezone: str | None, options: Mapping[str, Any] | None
) -> Side:
    reading = parse_options({"timezone": timezone} | dict(options or {}))
    return Side(letter, "", columns or {}, reading)


def _of_reports(found: Findings, a: Snapshot, b: Snapshot) -> Findings:
    """As a test would compare them, by default."""
    both = in_one_form(a, b, is_rounded=(a.form == "full") != (b.form == "full"))
    notes = ["One side is frozen to 8 decimals, so both are compared so."] * both.is_rounded
    old = both.old.tree()
    new = Snapshot.of(settle(old, both.new.tree(), Rules(), "full").tree).tree()
    if not any(differences(old, new)):
        return replace(found, same=True, notes=found.notes + notes)
    moved = core.diff(ReportView(old), ReportView(new), with_chart=True)
    if both.is_partial:
        notes.append("A compact case keeps only summaries of its long tables.")
        moves = sorted(moved.moves, key=lambda change: change.path.endswith(".digest"))
        moved = core.Diff("values", moves=moves, fields=moved.fields)
    return replace(found, same=False, moved=moved, chart=moved.chart, notes=found.notes + notes)


def _without_fills(report: Snapshot) -> Snapshot:
    """Fills that match within a window need not have the same times."""
    lists = *names.FILLS, *names.TRADES
    tree = {key: part for key, part in report.tree().items() if names.bare(key) not in lists}
    return Snapshot.of(tree, report.form)


def _with_fills(
    found: Findings, a: FillList, b: FillList, notes: list[str], within: int
) -> Findings:
    fills = split_gap(a, b, match(a, b, within))
    notes += note_on_periods(a, b, within)
    notes += advice_on_matching(a, b, within, fills.fills.matched)
    if a.is_daily != b.is_daily and len(a) and len(b):
        notes.append(f"{'A' if a.is_daily else 'B'} has only dates, so fills match by their day.")
    if a.notes == b.notes:
        notes += [f"Each side {note}." for note in a.notes]
    else:
        notes += [f"{side} {note}." for side, own in (("A", a), ("B", b)) for note in own.notes]
    return replace(found, fills=fills, notes=found.notes + notes)


def _of_fills_alone(found: Findings, one: Side, two: Side, terms: Terms) -> Findings:
    """Their profit stands in for the figures and the equity of a report."""
    a, b, notes = lined_up(one.fills, two.fills, terms)
    if not len(a) and not len(b):
        raise DatasetError("neither side has a fill to compare")
    found = _with_fills(found, a, b, notes, terms.within)
    times, *profits = profit_curves(a, b)
    figures = [
        {"profit": round(float(profit[-1]), 8), "fills": len(own)}
        for profit, own in zip(profits, (a, b), strict=True)
    ]
    curves = [ReportView({"equity": tables.curve(times.view("M8[us]"), each)}) for each in profits]
    found = replace(found, chart=make_chart(curves[0], curves[1], None), is_of_fills_alone=True)
    if not found.fills or not found.fills.same:
        moved = core.diff(*map(ReportView, figures))
        return replace(found, same=False, moved=core.Diff(moves=moved.moves))
    if not any(terms) and (others := tables.other_columns(one, two)):
        rest = _of_reports(found, *map(Snapshot.of, others))
        return replace(rest, chart=found.chart)
    return replace(found, same=True, notes=[*found.notes, "Only fills are compared."])
