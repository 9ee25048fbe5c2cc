"""Reports: their forms, their comparison, and the one view of their trades, equity and metrics."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, TypeAlias

from pytest_wickra.report.canonical import encode
from pytest_wickra.report.ignore import without

# How a report is written down; docs/reference.md has the rules.
# "full": with all its digits, and with its frames as tables.
# "published": as plain JSON, rounded to 8 decimals unless the case is exact.
# "released": like that, but of a Python result it has only what release 0.2.0 took.
Form: TypeAlias = Literal["full", "published", "released"]


class Report:
    """What a backtest gave. An engine that knows a shorter way to a form subclasses this."""

    # Its form as plain JSON. Only for a Python result are there two.
    plain_form: Form = "released"

    def __init__(self, values: dict[str, Any]) -> None:
        # Made of JSON's own types alone, and not rounded.
        self.values = values

    @property
    def tree(self) -> dict[str, Any]:
        """All that counts. Unlike `values`, it may hold frames and the classes of dataclasses."""
        return self.values

    @property
    def released_tree(self) -> dict[str, Any]:
        """As release 0.2.0 took it, with nothing left out."""
        return self.tree

    @cached_property
    def canonical(self) -> bytes:
        return encode(self.tree)

    @cached_property
    def has_frames(self) -> bool:
        return False

    def without(self, paths: Sequence[str]) -> "Report":
        """Raises ReportError if something that has no form is left."""
        return Report(without(self.values, paths)) if paths else self

    def in_form(self, form: Form, ignore: Sequence[str]) -> "Report":
        """What is frozen of it in that form."""
        return self.without(ignore)

    @property
    def may_be_faulty(self) -> bool:
        """False if it is known, without a look at `values`, that none is tiny or NaN."""
        return True
