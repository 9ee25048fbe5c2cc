"""What a review finds. Its JSON has these very keys."""

from typing import Any

from msgspec import Struct

from pytest_wickra.report.diff import Diff


class Entry(Struct, frozen=True):
    # The path of a suite or a test module, from the repository's root.
    suite: str
    id: str

    def __str__(self) -> str:
        return f"{self.suite}::{self.id}"


class Weakened(Entry, frozen=True):
    """For the configuration or the pins, `suite` is that file, and `id` a key of it."""

    rule: str
    text: str


class Listed(Entry, frozen=True):
    figures: dict[str, Any]


class Changed(Entry, frozen=True):
    diff: Diff
    # What differs in the fingerprint. Nothing was rerun, so none of it is a proved cause.
    suspects: list[str]
    notes: list[str]

    @property
    def is_same(self) -> bool:
        return self.diff.kind == "same_report"


class Review(Struct, frozen=True):
    base: str
    head: str
    weakened: list[Weakened]
    # The largest move first.
    changed: list[Changed]
    added: list[Listed]
    removed: list[Listed]
    # Renamed, moved, or frozen anew, with the same result.
    same: list[Changed]
