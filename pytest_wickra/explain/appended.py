"""Inputs that have only gained rows at their ends, cut back to be run again."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_wickra.inputs import Inputs
from pytest_wickra.provenance import Provenance
from pytest_wickra.support.dates import in_nanoseconds


def without_appended_rows(recorded: Provenance, inputs: Inputs) -> Inputs | None:
    """The inputs with the data that was frozen, if rows were only added after the last."""
    if recorded.has_data_of(inputs) or list(recorded.tables) != list(inputs.tables):
        return None
    candles, tables = inputs.candles, {}
    if candles is not None and recorded.candles:
        candles = candles[: recorded.candles.bars]
    for name, table in inputs.tables.items():
        rows = recorded.tables[name].outline.rows
        if 0 < rows < len(table) and table.time[rows] == table.time[rows - 1]:
            return None  # A further row at the last time revises that time.
        tables[name] = table.rows(0, rows)
    old = replace(inputs, candles=candles, tables=tables)
    return old if recorded.has_data_of(old) else None


def with_backfilled_rows(old: Inputs, new: Inputs) -> Inputs | None:
    """The new inputs up to the end of the old ones, if that is more than the old ones."""
    end = max((times[-1] for times in _times(old) if len(times)), default=0)
    counts = [int(np.searchsorted(times, end, side="right")) for times in _times(new)]
    if counts == list(map(len, _times(old))):
        return None
    bars, *rows = counts
    tables = {
        name: table.rows(0, count)
        for (name, table), count in zip(new.tables.items(), rows, strict=True)
    }
    return replace(new, candles=new.candles and new.candles[:bars], tables=tables)


def _times(inputs: Inputs) -> list[NDArray[np.int64]]:
    """In nanoseconds: those of the candles, and then those of each table."""
    bars = np.zeros(0, np.int64) if inputs.candles is None else in_nanoseconds(inputs.candles.time)
    return [bars, *(table.time.view(np.int64) for table in inputs.tables.values())]
