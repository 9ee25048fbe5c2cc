"""Turns a backtester's own result into a report. docs/reference.md has the form.

What an adapter gives is frozen in users' repositories, so once released it may only gain fields.
"""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pytest_wickra.adapters.rows import Gained, as_released
from pytest_wickra.errors import ReportError

__all__ = ["adapted"]

_GROUP = "pytest_wickra.adapters"
_MOST_NESTED_LISTS = 2
# An entry point is named after the type that it takes: the top package, and the class.
_OWN_MODULES = {
    "backtesting._Stats": "backtesting_py",
    "backtrader.Strategy": "backtrader",
    "bt.Result": "bt",
    "freqtrade.Backtesting": "freqtrade",
    "list.backtrader.Strategy": "backtrader",
    "list.list.backtrader.OptReturn": "backtrader",
    "list.list.backtrader.Strategy": "backtrader",
    "nautilus_trader.BacktestEngine": "nautilus",
    "pandas.DataFrame": "zipline",
    "vectorbt.Portfolio": "vectorbt",
}


def adapted(result: Any, released: bool = False) -> Any:
    """The report of a backtester's own result, and any other value as it is.

    `released` leaves out the fields that adapters have gained since release 0.2.0.
    """
    report = _report(result)
    if released and type(report) is dict and Gained in map(type, report.values()):
        return as_released(report)
    return report


def _report(result: Any) -> Any:
    if type(result) is dict:
        return result
    for name in _type_names(result):
        for adapter in _adapters().get(name, ()):
            if (report := _apply(adapter, result)) is not None:
                return report
    return result


def _type_names(result: Any) -> Iterator[str]:
    """Of its class and the bases of that. A list goes by its first item, after `list.`."""
    prefix = ""
    for _ in range(_MOST_NESTED_LISTS):
        if type(result) is list and result:
            prefix, result = f"{prefix}list.", result[0]
    for kind in type(result).__mro__:
        yield f"{prefix}{kind.__module__.partition('.')[0]}.{kind.__name__}"


@cache
def _adapters() -> dict[str, list[EntryPoint]]:
    """Ours come first, so that installing a package cannot change what they give."""
    found = {
        name: [EntryPoint(name, f"{__name__}.{module}:adapt", _GROUP)]
        for name, module in _OWN_MODULES.items()
    }
    for adapter in sorted(entry_points(group=_GROUP), key=lambda each: each.value):
        found.setdefault(adapter.name, []).append(adapter)
    return found


def _apply(adapter: EntryPoint, result: Any) -> Any:
    try:
        return adapter.load()(result)
    except ReportError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ReportError(
            f"the adapter {adapter.value} could not read this {adapter.name}: {cause}"
        ) from error
