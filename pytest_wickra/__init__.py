"""Frozen backtest cases as pytest items.

Every pytest run imports this package, so its names are loaded on first use.
"""

from typing import TYPE_CHECKING

from pytest_wickra.support.lazy import lazy_names

if TYPE_CHECKING:
    from pytest_wickra.api import CaseResult, SuiteResult, run_case, run_suite
    from pytest_wickra.data import Candles, Table
    from pytest_wickra.datasets import read_candles, read_table
    from pytest_wickra.diffing import DiffResult, diff
    from pytest_wickra.errors import WickraError, WickraWarning
    from pytest_wickra.report.canonical import canonicalize, report_hash

__all__ = [
    "Candles",
    "CaseResult",
    "DiffResult",
    "SuiteResult",
    "Table",
    "WickraError",
    "WickraWarning",
    "canonicalize",
    "diff",
    "read_candles",
    "read_table",
    "report_hash",
    "run_case",
    "run_suite",
]

_MODULE_OF_NAME = {
    "Candles": "data",
    "CaseResult": "api",
    "DiffResult": "diffing",
    "SuiteResult": "api",
    "Table": "data",
    "WickraError": "errors",
    "WickraWarning": "errors",
    "canonicalize": "report.canonical",
    "diff": "diffing",
    "read_candles": "datasets",
    "read_table": "datasets",
    "report_hash": "report.canonical",
    "run_case": "api",
    "run_suite": "api",
}
__getattr__ = lazy_names(__name__, _MODULE_OF_NAME)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
