"""All that an engine is given."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np
from blake3 import blake3
from numpy.typing import NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.datasets.table import Table
from pytest_wickra.window import Window

DEFAULT_CAPITAL = 10_000.0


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

    @property
    def fingerprint(self) -> str:
        data = [(self.dataset_ref, self.candles_digest), *self.table_digests.items()]
        refs = [self.table_refs.get(name, "") for name in self.tables]
        return fingerprint(self.strategy, self.capital, self.window, data, refs)

    def bar_times(self) -> NDArray[np.int64]:
        """Those of the candles; failing that, every time at which a table has a row."""
        if self.candles is not None:
            return self.candles.time
        columns = [table.time.view(np.int64) for table in self.tables.values()]
        times = np.unique(np.concatenate([np.zeros(0, np.int64), *columns]))
        return times if (times % 10**9).any() else times // 10**9


def fingerprint(
    strategy: object,
    capital: float,
    window: Window | None,
    digests: Iterable[tuple[str, str]],
    table_refs: Iterable[str],
) -> str:
    """Equal for equal inputs, whether they are at hand or only recorded."""
    parts = strategy, capital, window, list(digests), list(table_refs)
    return blake3(msgspec.json.encode(parts)).hexdigest()
