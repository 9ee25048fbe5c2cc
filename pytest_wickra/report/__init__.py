"""Reports: their canonical form, and the one view of their trades, equity and metrics."""

from functools import cached_property
from typing import Any

from pytest_wickra.report.canonical import encode


class Report:
    """What a backtest gave. An engine that knows a shorter way to either form subclasses this."""

    def __init__(self, values: dict[str, Any]) -> None:
        # Made of JSON's own types alone, and not rounded.
        self.values = values

    @cached_property
    def canonical(self) -> bytes:
        return encode(self.values)
