"""The table that opens the page: cases against the figures that moved."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from msgspec.structs import replace

from pytest_wickra.explain import words
from pytest_wickra.outcome import Outcome
from pytest_wickra.report import names
from pytest_wickra.report.diff.change import Change

_MOST_COLUMNS = 4
_INDEX = re.compile(r"\[(\d+|\*)]")
# Ends a title that is no key of any report, for the length of its list of trades or fills.
_LISTED = "s listed"

# A column is for a headline figure under any name, given by its rank, or for one other figure.
_Column = int | str


@dataclass(frozen=True)
class Row:
    outcome: Outcome
    # Where ids alone would not tell the rows apart: the suite, the engine.
    where: str
    # By column, with the figure's name as the path. None says only that no move is listed.
    cells: list[Change | None]
    note: str


@dataclass(frozen=True)
class Overview:
    columns: list[str]
    rows: list[Row]


def make_overview(outcomes: Sequence[Outcome]) -> Overview:
    figures = list(map(_figures, outcomes))
    cases_by_column = Counter(column for each in figures for column in each)
    headlines = sorted(column for column in cases_by_column if isinstance(column, int))
    others = [column for column, _ in cases_by_column.most_common() if isinstance(column, str)]
    columns: list[_Column] = [*headlines, *others]
    del columns[_MOST_COLUMNS:]
    has_suites = len({outcome.suite for outcome in outcomes}) > 1
    has_engines = len({outcome.engine for outcome in outcomes if outcome.engine}) > 1
    rows = []
    for outcome, own in zip(outcomes, figures, strict=True):
        where = [outcome.suite if has_suites else "", outcome.engine if has_engines else ""]
        cells = [own.get(column) for column in columns]
        rows.append(Row(outcome, " on ".join(filter(None, where)), cells, _note(outcome, cells)))
    return Overview([_title(column, figures) for column in columns], rows)


def _figures(outcome: Outcome) -> dict[_Column, Change]:
    """The single figures that moved. Of several for one column, the best known."""
    figures: dict[_Column, Change] = {}
    headlines = []
    for change in filter(is_figure, [*outcome.diff.moves, *outcome.diff.fields]):
        figure = replace(change, path=_name(change.path))
        if place := headline_rank(change.path):
            headlines.append((place, figure))
        elif change.what == "changed":
            figures[figure.path] = figure
    for (_, rank, _), figure in sorted(headlines, key=lambda headline: headline[0]):
        figures.setdefault(rank, figure)
    if not headlines and (final := _final_equity(outcome.diff.moves)):
        figures[names.PROFIT_RANK] = final
    if trades := outcome.diff.trades:
        old, new = trades.old, trades.new
        percent = (new - old) / old * 100 if old and old != new else None
        listed = Change(trades.noun + _LISTED, "changed", old, new, percent)
        figures.setdefault(names.TRADES_RANK, listed)
    return figures


def main_move(moves: Sequence[Change]) -> Change | None:
    """The figure that a reader looks for first."""
    figures = (change for change in moves if is_figure(change))
    ranked = [(place, change) for change in figures if (place := headline_rank(change.path))]
    if ranked:
        return min(ranked, key=itemgetter(0))[1]
    return _final_equity(moves) or next(iter(moves), None)


def _final_equity(moves: Sequence[Change]) -> Change | None:
    return next((change.final for change in moves if change.final), None)


def is_figure(change: Change) -> bool:
    is_in_rows = _INDEX.search(change.path) or any(map(names.is_row_label, change.path.split(".")))
    return not is_in_rows and change.rows == 1 and change.what != "block"


def _name(path: str) -> str:
    group, _, rest = path.partition(".")
    return rest if rest and names.bare(group) in names.METRICS else path


def headline_rank(path: str) -> tuple[int, int, int] | None:
    """A headline figure's depth, rank and preference. Keys may hold dots, so each tail is tried."""
    steps = _name(path).split(".")
    for depth in range(len(steps)):
        if place := names.headline_place(".".join(steps[depth:])):
            return depth, *place
    return None


def _title(column: _Column, figures: list[dict[_Column, Change]]) -> str:
    """The name that most reports use."""
    used = Counter(each[column].path for each in figures if column in each)
    return max(used, key=lambda name: (not name.endswith(_LISTED), used[name]))


def _note(outcome: Outcome, cells: list[Change | None]) -> str:
    """What happened, and the largest move if the columns show none."""
    if outcome.status == "refused":
        return outcome.problems[0]
    if outcome.status == "blessed" and outcome.kind is None and not outcome.problems:
        return "frozen for the first time"
    changes = outcome.diff.moves or outcome.diff.fields
    if changes and not any(cell and cell.old != cell.new for cell in cells):
        return f"{words.headline(outcome)}; {words.change_phrase(changes[0])}"
    return words.headline(outcome)
