"""What every check is given, what it returns, and the phrases that checks share."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from pytest_wickra.data.candles import Candles
from pytest_wickra.errors import CannotCheck
from pytest_wickra.model import Inputs
from pytest_wickra.outcome import Coverage
from pytest_wickra.report.rules import Rules
from pytest_wickra.report.timeline import Bars
from pytest_wickra.report.view import ReportView
from pytest_wickra.run import Engine
from pytest_wickra.settings import DEFAULT_CUTS, Cuts
from pytest_wickra.support.dates import show_time
from pytest_wickra.wickra.terms import Terms, read_terms

HOW_TO_LIST_FILLS = "; return `fills`, with the columns `time`, `price` and `qty`"


@dataclass(frozen=True)
class CheckResult:
    """True only if the check passed: one that was skipped has shown nothing."""

    status: Literal["passed", "failed", "skipped"]
    #: What is wrong, or why the check was skipped. Empty if it passed.
    message: str = ""
    #: What a `lookahead` that passed has tried. As text: "32 cuts, 20 of 61 decisions".
    coverage: Coverage | None = field(default=None, compare=False)

    def __bool__(self) -> bool:
        return self.status == "passed"


@dataclass(frozen=True)
class Subject:
    """The backtest that a check examines: its inputs at hand, and an engine to vary them on."""

    inputs: Inputs
    engine: Engine
    rules: Rules = field(default_factory=Rules)
    cuts: Cuts = DEFAULT_CUTS
    # The folder whose lines a failure may name.
    project: Path = field(default_factory=Path.cwd)

    @cached_property
    def view(self) -> ReportView:
        """Of the report as the engine gave it, not rounded."""
        return ReportView(self.engine.run(self.inputs).values, self.inputs.bar_times())

    @cached_property
    def terms(self) -> Terms:
        return read_terms(self.inputs, self.view.report)


def require_rising_times(candles: Candles) -> None:
    if np.any(np.diff(candles.time) <= 0):
        raise CannotCheck("the candles' times do not rise, so a time does not name one bar")


def show_bar(times: Bars, bar: int) -> str:
    return f"bar {bar} ({show_time(int(times[bar]))})"


def show_number(number: float) -> str:
    return f"{number:.12g}"
