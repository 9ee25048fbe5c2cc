"""Reports that pin nothing, which bless refuses, and those that pin little, of which it warns."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from pytest_wickra.compare import Comparison
from pytest_wickra.compare.compact import compact
from pytest_wickra.explain.words import listed, setting
from pytest_wickra.outcome import Label
from pytest_wickra.report import Report, names
from pytest_wickra.report.canonical import RESOLUTION, as_columns
from pytest_wickra.support.paths import EVERY, child_path

_LARGE_REPORT_BYTES = 1_000_000
# Rounding can take more than a hundredth of a value below this.
_TINY = 50 * RESOLUTION
# Arithmetic on the report's largest number leaves residues of up to this share of it.
_RESIDUE = 1e-14
_MOST_PATHS = 3
_PRICE_OR_RATE = re.compile(r"(price|rate)s?(\[\*])?$", re.IGNORECASE)
_QUANTITY = re.compile(r"(volume|qty|quantity|size|units)(\[\*])?$", re.IGNORECASE)


def why_it_pins_nothing(report: Report, comparison: Comparison) -> str | None:
    if comparison.canonical == b"{}":
        return "the report is empty, so freezing it would pin nothing"
    if not report.may_be_faulty:
        return None
    if failure := names.stated_failure(report.values):
        return f"the report states a failure, not a result: {failure}; if it is one, `ignore` that"
    columns = _columns(report.values)
    if all(_is_missing(value) for column in columns.values() for value in column):
        return "the report holds nothing but NaN and empty parts, so it would pin nothing"
    series = {
        path: any(map(_is_finite, column))
        for path, column in columns.items()
        if "[*]" in path and not names.names_time_or_count(path.removesuffix("[*]"))
        if all(_is_finite(value) or _is_missing(value) for value in column)
    }
    # Beside a curve with numbers, one without may be a rolling Sharpe ratio with no trade.
    equity = names.find_key(report.values, names.EQUITY)
    curves = [path for path in series if path.startswith(f"{equity}[")] or list(series)
    if curves and not any(series[path] for path in curves):
        hollow = _listed([path.removesuffix("[*]") for path in curves])
        return f"there is nothing but NaN in {hollow}, so the backtest has not worked"
    return None


def why_it_pins_little(label: Label, report: Report, comparison: Comparison) -> Iterator[str]:
    rules = comparison.rules
    parts = msgspec.json.decode(comparison.canonical, type=dict[str, msgspec.Raw])
    is_meant_to_idle = any(
        limit.max == 0 and "trades" in path.lower() for path, limit in rules.limits.items()
    )
    trades = parts.get(names.find_key(parts, (*names.TRADES, *names.FILLS)) or "")
    if trades == msgspec.Raw(b"[]") and not is_meant_to_idle:
        yield "the case makes no trades, so it pins very little"
    if len(comparison.frozen_form) > _LARGE_REPORT_BYTES and rules.freeze == "full":
        size = f"{len(comparison.frozen_form) / 1e6:.1f} MB"
        smaller = f"{len(compact(comparison.canonical)) / 1e3:,.0f} KB"
        advice = setting(label, "freeze", '"compact"')
        yield f"the report takes {size}; {advice} would keep it to {smaller}"
    if report.may_be_faulty:
        columns = _columns(report.values)
        yield from _emptiness(report.values, columns)
        if not rules.exact:
            yield from _losses(columns, setting(label, "exact", "true"))


def _columns(report: dict[str, Any]) -> dict[str, list[Any]]:
    """Every scalar, by its path with `[*]` in place of its row."""
    columns: dict[str, list[Any]] = defaultdict(list)

    def gather(values: list[Any], path: str) -> None:
        if fields := as_columns(values) if len(values) > 1 else None:
            for key, column in fields.items():
                gather(column, child_path(path, key))
            return
        for value in values:
            if type(value) is list:
                gather(value, child_path(path, EVERY))
            elif type(value) is not dict:
                columns[path].append(value)
            elif path and value and all(map(names.is_row_label, value)):
                gather(list(value.values()), child_path(path, EVERY))
            else:
                for key, member in value.items():
                    gather([member], child_path(path, key))

    gather([report], "")
    return columns


def _emptiness(report: dict[str, Any], columns: dict[str, list[Any]]) -> Iterator[str]:
    if not any(_is_finite(value) for column in columns.values() for value in column):
        yield "the report holds no number, so it pins very little"
        return
    hollow = [
        path.removesuffix("[*]")
        for path, column in columns.items()
        if path.endswith("[*]") and path.count("[*]") == 1 and all(map(_is_missing, column))
    ]
    equity, metrics = (names.find_key(report, wanted) for wanted in (names.EQUITY, names.METRICS))
    if equity and type(report[equity]) in (list, dict) and _lacks_numbers(equity, columns):
        hollow.append(equity)
    if (
        metrics
        and type(report[metrics]) is dict
        and all(map(_is_missing, report[metrics].values()))
    ):
        hollow.append(metrics)
    containers = {key: each for key, each in report.items() if type(each) in (list, dict)}
    if not any(containers.values()):
        hollow += [key for key in containers if names.bare(key) not in names.TRADES]
    if hollow:
        yield f"there is no number in {_listed(hollow)}, so the report pins little there"
    elif equity and (
        ended := [p for p in columns if p.startswith(f"{equity}[") and _ends_in_nan(columns[p])]
    ):
        yield f"{_listed(ended)} is NaN in all its later half, so the report pins little there"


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


def _losses(columns: dict[str, list[Any]], exact: str) -> Iterator[str]:
    floats = {path: [v for v in column if type(v) is float] for path, column in columns.items()}
    largest = {
        path: max((abs(value) for value in column if _is_finite(value)), default=0)
        for path, column in columns.items()
        if not names.names_time_or_count(path)
    }
    sums = (size for path, size in largest.items() if not _QUANTITY.search(path))
    residue = min(max(sums, default=0), 1e300) * _RESIDUE
    erased = []
    for path, size in largest.items():
        # A price or a rate stands for itself. Any other value counts only if its column is tiny.
        if _PRICE_OR_RATE.search(path):
            tiny = [value for value in floats[path] if _RESIDUE < abs(value) < _TINY]
        elif size < _TINY:
            tiny = [value for value in floats[path] if residue < abs(value) < _TINY]
        else:
            continue
        if lost := [value for value in tiny if abs(value - round(value, 8)) > abs(value) / 100]:
            erased.append(f"{path} ({lost[0]:.3g})")
    if erased:
        yield f"rounding to 8 decimals erases {_listed(erased)}; {exact} keeps every digit"
    if infinite := [path for path, column in floats.items() if any(map(math.isinf, column))]:
        yield (
            f"an infinity in {_listed(infinite)} is frozen as null, like NaN and the other "
            f"infinity; {exact} keeps them apart"
        )


def _is_finite(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_missing(value: Any) -> bool:
    return value is None or (type(value) is float and not math.isfinite(value))


def _listed(items: list[str]) -> str:
    return listed(list(dict.fromkeys(items)), _MOST_PATHS)
