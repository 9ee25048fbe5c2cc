"""What the cuts that found no peek have shown. A check that could not have failed is no pass."""

import numpy as np

from pytest_wickra.checks.lookahead.columns import ColumnId
from pytest_wickra.checks.lookahead.past import changes_before
from pytest_wickra.checks.lookahead.reruns import Baseline, Reruns
from pytest_wickra.checks.lookahead.scenarios import DOWN, UP, Cut
from pytest_wickra.errors import CannotCheck
from pytest_wickra.finding import Coverage
from pytest_wickra.report.fills import fills_of_trades


class Evidence:
    def __init__(self, real: Baseline) -> None:
        self._real = real
        self._compared: set[Cut] = set()
        self._uses_the_data = False
        # Each is struck off once a future has changed it.
        self._fixed_columns: list[ColumnId] = real.data.table_columns
        self._fixed_curves = [
            name
            for name, curve in real.history.curves.items()
            if len(np.unique(curve[np.isfinite(curve)])) > 1
        ]

    def add(self, reruns: Reruns) -> None:
        data = self._real.data
        if not all(run.has_parts_of(self._real.history) for run in reruns.done.values()):
            return
        self._compared.add(reruns.cut)
        up, down = reruns[UP], reruns[DOWN]
        # No cut has the last bar for its past, so a change there shows nothing.
        self._uses_the_data = self._uses_the_data or any(
            changes_before(up.bars - 1, up, down, data)
        )
        self._fixed_curves = [
            name
            for name in self._fixed_curves
            if np.array_equal(up.curves[name], down.curves[name], equal_nan=True)
        ]
        self._fixed_columns = [
            column
            for column in self._fixed_columns
            if column not in up.changes
            or np.array_equal(up.changes[column], down.changes[column], equal_nan=True)
        ]

    def coverage(self, decisions: set[Cut]) -> Coverage:
        """Raises CannotCheck."""
        if not self._uses_the_data:
            raise CannotCheck(
                "no other future changes the report's trades, positions or equity: the strategy "
                "never trades, or the engine does not use the data that it is given"
            )
        if self._fixed_curves:
            raise CannotCheck(
                f"no other future changes {self._fixed_curves[0]}: "
                "the engine does not compute it from the data that it is given"
            )
        history, fills = self._real.history, self._real.backtest.view.listed_fills
        if history.trades is not None:
            fills = fills_of_trades(history.trades)
        # Only a series would show that a purchase has become a sale.
        if fills and not history.has_series and (reason := fills.unknown_side()):
            raise CannotCheck(reason)
        cut_at, fixed = decisions & self._compared, tuple(map(str, self._fixed_columns))
        return Coverage(len(self._compared), len(cut_at), len(decisions), fixed)
