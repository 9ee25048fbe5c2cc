"""Reports that protect nothing, which bless refuses, or little, of which it warns."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
import numpy as np

from pytest_wickra.comparison import Comparison
from pytest_wickra.explain.words import listed, setting
from pytest_wickra.outcome import Label
from pytest_wickra.report import Report, names
from pytest_wickra.report.column import Column
from pytest_wickra.report.compact import compact
from pytest_wickra.report.erasure import scalars_by_path
from pytest_wickra.report.frame import CLASS, Frame, top_of

_LARGE_REPORT_BYTES = 1_000_000
_MOST_PATHS = 3
# A series of these, or such a column of the equity or of a result that is one frame.
_CURVE = re.compile(
    r"(.*\.)?(equity|equitycurve|nav|returns|pnl|portfoliovalue)\[\*]"
    r"|(.*\.)?(equity|equitycurve|result)\[\*]\.(equity|value|nav)"
)
# By how a path ends: whether a value there says that the backtest has failed.
_FAILURES: dict[str, Callable[[Any], bool]] = {
    r"(^|\.)(errors?|error_?message|exception|traceback)(\.\w+)?$": (
        lambda value: value is True or (type(value) is str and value != "")
    ),
    r"(^|\.)(error|error[._]?code|status|status_?code)$": (
        lambda value: (
            value in ("error", "failed", "failure") or (type(value) is int and value >= 400)
        )
    ),
    r"(^|\.)(ok|success)$": lambda value: value is False,
}


def why_it_protects_nothing(report: Report, comparison: Comparison) -> str | None:
    if comparison.new.text == b"{}":
        return "the report is empty, so freezing it would protect nothing"
    if not report.may_be_faulty:
        return None
    values = _brief_values(report)
    columns = scalars_by_path(values)
    figures = {path: each for path, each in columns.items() if not names.names_time_or_count(path)}
    with_numbers = [path for path, column in figures.items() if any(map(_is_finite, column))]
    has_series = any("[*]" in path for path in with_numbers)
    if failure := next(_stated_failures(columns, has_series), None):
        return f"the report states a failure, not a result: {failure}; if it is one, `ignore` that"
    if all(_is_missing(value) for column in columns.values() for value in column):
        return "the report holds nothing but NaN and empty parts, so it would protect nothing"
    equity = names.find_key(values, names.EQUITY)
    if equity and not values[equity] and not with_numbers:
        return f"{equity} is empty, so the backtest has not worked"
    # Beside other numbers, an empty column may be a limit price, or a Sharpe ratio with no trade.
    empty = [
        path for path, each in figures.items() if "[*]" in path and all(map(_is_missing, each))
    ]
    curves = [path for path in empty if _CURVE.fullmatch(names.bare(path)) or not with_numbers]
    if curves:
        hollow = _listed([path.removesuffix("[*]") for path in curves])
        return f"there is nothing but NaN in {hollow}, so the backtest has not worked"
    return None


def _stated_failures(columns: dict[str, list[Any]], has_series: bool) -> Iterator[str]:
    for path, column in columns.items():
        # Beside a curve, a list of errors is a log, as of orders that were rejected.
        if has_series and "[*]" in path:
            continue
        for pattern, states_failure in _FAILURES.items():
            if re.search(pattern, path.replace("[*]", ""), re.IGNORECASE):
                yield from (f"{path} is {it!r:.80}" for it in column if states_failure(it))


def why_it_protects_little(label: Label, report: Report, comparison: Comparison) -> Iterator[str]:
    rules = comparison.rules
    parts = msgspec.json.decode(comparison.new.text, type=dict[str, msgspec.Raw])
    is_meant_to_idle = any(
        limit.max == 0 and "trades" in path.lower() for path, limit in rules.limits.items()
    )
    trades = parts.get(names.find_key(parts, (*names.TRADES, *names.FILLS)) or "")
    is_empty = trades is not None and (
        bytes(trades) == b"[]" or bytes(trades).endswith(b'"rows":[]}')
    )
    if is_empty and not is_meant_to_idle:
        yield "the case makes no trades, so it protects very little"
    if len(comparison.frozen_form) > _LARGE_REPORT_BYTES and rules.freeze == "full":
        size = f"{len(comparison.frozen_form) / 1e6:.1f} MB"
        smaller = f"{len(compact(comparison.new.with_summaries())) / 1e3:,.0f} KB"
        advice = setting(label, "freeze", '"compact"')
        yield f"the report takes {size}; {advice} would keep it to {smaller}"
    if report.may_be_faulty:
        yield from _emptiness(_brief_values(report))


def _brief_values(report: Report) -> Any:
    return _in_brief(top_of(report.tree)) if report.has_frames else report.values


def _in_brief(tree: Any) -> Any:
    """As plain values, with four rows for each frame that tell where its columns are empty."""
    if type(tree) is dict:
        return {key: _in_brief(member) for key, member in tree.items() if key != CLASS}
    if type(tree) is list:
        return list(map(_in_brief, tree))
    if type(tree) is not Frame:
        return tree
    if tree.names_figures or not tree.length:
        return tree.plain()
    columns = [column for column in tree.columns if not column.is_index] or tree.index
    samples = (column.take([0, *_telling_rows(column)]) for column in columns)
    return Frame(tuple(samples), 4, tree.is_series).plain()


def _telling_rows(column: Column) -> list[int]:
    """One of its earlier half and, twice, one of its later half; each with a value, if it can."""
    values, middle = column.values, len(column.values) // 2
    has_value = (
        np.not_equal(values, np.array(None)) if column.holds_objects else np.isfinite(values)
    )
    later = middle + int(has_value[middle:].argmax())
    return [int(has_value.argmax()), later, later]


def _emptiness(report: dict[str, Any]) -> Iterator[str]:
    columns = scalars_by_path(report)
    if not any(_is_finite(value) for column in columns.values() for value in column):
        yield "the report holds no number, so it protects very little"
        return
    hollow = [
        path.removesuffix("[*]")
        for path, column in columns.items()
        if path.endswith("[*]") and path.count("[*]") == 1 and all(map(_is_missing, column))
    ]
    equity, metrics = (names.find_key(report, wanted) for wanted in (names.EQUITY, names.METRICS))
    if equity and type(report[equity]) in (list, dict) and _lacks_numbers(equity, columns):
        hollow.append(equity)
    figures = report[metrics] if metrics else None
    if metrics and type(figures) is dict and all(map(_is_missing, figures.values())):
        hollow.append(metrics)
    containers = {key: each for key, each in report.items() if type(each) in (list, dict)}
    if not any(containers.values()):
        hollow += [key for key in containers if names.bare(key) not in names.TRADES]
    if hollow:
        yield f"there is no number in {_listed(hollow)}, so the report protects little there"
        return
    curves = [path for path in columns if equity and path.startswith(f"{equity}[")]
    if ended := [path for path in curves if _ends_in_nan(columns[path])]:
        yield f"{_listed(ended)} is NaN in all its later half, so the report protects little there"


def _ends_in_nan(column: list[Any]) -> bool:
    return _is_finite(column[0]) and all(map(_is_missing, column[len(column) // 2 :]))


def _lacks_numbers(equity: str, columns: dict[str, list[Any]]) -> bool:
    """The times of a curve are numbers too, and do not count."""
    return not any(
        _is_finite(value)
        for path, column in columns.items()
        if path.startswith((f"{equity}[", f"{equity}.")) and not names.names_time_or_count(path)
        for value in column
    )


def _is_finite(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_missing(value: Any) -> bool:
    return value is None or (type(value) is float and not math.isfinite(value))


def _listed(items: list[str]) -> str:
    return listed(list(dict.fromkeys(items)), _MOST_PATHS)
