"""Reports: their canonical form, and the one view of their trades, equity and metrics."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pytest_wickra.report.canonical import encode
from pytest_wickra.report.exact import encode_exact
from pytest_wickra.report.ignore import without


class Report:
    """What a backtest gave. An engine that knows a shorter way to either form subclasses this."""

    def __init__(self, values: dict[str, Any]) -> None:
        # Made of JSON's own types alone, and not rounded.
        self.values = values

    @cached_property
    def canonical(self) -> bytes:
        return encode(self.values)

    def without(self, paths: Sequence[str]) -> "Report":
        return Report(without(self.values, paths)) if paths else self

    def encoded(self, exact: bool) -> bytes:
        return encode_exact(self.values) if exact else self.canonical

    @property
    def may_be_faulty(self) -> bool:
        """False if it is known, without a look at `values`, that none is tiny or NaN."""
        return True
