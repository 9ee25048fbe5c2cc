"""Turns a backtester's own result into a report. docs/backtesters.md has the form.

What an adapter gives is frozen in users' repositories, so it must not change after its release.
"""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pytest_wickra.errors import ReportError

__all__ = ["adapted"]

_GROUP = "pytest_wickra.adapters"
# An entry point is named after the type that it takes: the top package, and the class.
_OWN_MODULES = {
    "backtesting._Stats": "backtesting_py",
    "backtrader.OptReturn": "backtrader",
    "backtrader.Strategy": "backtrader",
    "bt.Result": "bt",
    "nautilus_trader.BacktestEngine": "nautilus",
    "pandas.DataFrame": "zipline",
    "vectorbt.Portfolio": "vectorbt",
}


def adapted(result: Any) -> Any:
    """The report of a backtester's own result, and any other value as it is."""
    if type(result) is dict:
        return result
    for name in _type_names(result):
        for adapter in _adapters().get(name, ()):
            if (report := _apply(adapter, result)) is not None:
                return report
    return result


def _type_names(result: Any) -> Iterator[str]:
    """Of its class and the bases of that. A list goes by its first item."""
    item = result[0] if type(result) is list and result else result
    if type(item) is list and item:
        item = item[0]
    for kind in type(item).__mro__:
        yield f"{kind.__module__.partition('.')[0]}.{kind.__name__}"


@cache
def _adapters() -> dict[str, list[EntryPoint]]:
    """Ours come first, so that installing a package cannot change a report of theirs."""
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
