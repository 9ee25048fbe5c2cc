"""All that an engine is given."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.data.table import Table
from pytest_wickra.data.window import Window

DEFAULT_CAPITAL = 10_000.0
# Among a test's parameters, the key of their types, which their JSON does not show.
PARAM_TYPES = "<types>"


class Inputs(msgspec.Struct, frozen=True):
    strategy: dict[str, Any]
    candles: Candles | None
    capital: float = DEFAULT_CAPITAL
    # By name, in the case's order.
    tables: dict[str, Table] = {}
    # The files that the candles and each table came from, as the case names them.
    dataset_ref: str = ""
    table_refs: dict[str, str] = {}
    # What they have been cut to.
    window: Window | None = None
    # The tzdata release whose rules gave their times. Only the times themselves are compared.
    zone_rules: str | None = None

    @property
    def candles_digest(self) -> str:
        return "" if self.candles is None else self.candles.digest

    @property
    def table_digests(self) -> dict[str, str]:
        return {name: table.digest for name, table in self.tables.items()}

    def bar_times(self) -> NDArray[np.int64]:
        """Those of the candles; failing that, every time at which a table has a row."""
        if self.candles is not None:
            return self.candles.time
        columns = [table.time.view(np.int64) for table in self.tables.values()]
        times = np.unique(np.concatenate([np.zeros(0, np.int64), *columns]))
        return times if (times % 10**9).any() else times // 10**9
