"""Suites and cases as frozen data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from pytest_wickra.canonical.plain import MAX_DEPTH
from pytest_wickra.datasets import ReadOptions
from pytest_wickra.errors import SuiteError

DEFAULT_CAPITAL = 10_000.0
DRAFT_HASH = "0" * 64


class Tolerance(msgspec.Struct, frozen=True):
    rel: float = 0.0
    abs: float = 0.0


class Limit(msgspec.Struct, frozen=True):
    min: float | None = None
    max: float | None = None


class Case(msgspec.Struct, frozen=True):
    id: str
    strategy: dict[str, Any]
    dataset_ref: str
    description: str = ""
    # The JSON text as the file has it. A green case never needs it parsed.
    expected: memoryview = memoryview(b"{}")
    expected_hash: str = DRAFT_HASH
    capital: float = DEFAULT_CAPITAL
    tolerance: Tolerance | None = None
    freeze: Literal["full", "compact"] = "full"
    limits: Mapping[str, Limit] = {}
    line: int = 1

    @property
    def is_draft(self) -> bool:
        return self.expected_hash == DRAFT_HASH and self.expected_text() == b"{}"

    def expected_text(self) -> bytes:
        """`expected` without whitespace: its canonical form, if bless wrote it."""
        return msgspec.json.format(self.expected, indent=-1)

    def expected_report(self) -> dict[str, Any]:
        try:
            report: dict[str, Any] = msgspec.json.decode(self.expected)
        except msgspec.DecodeError as error:
            raise SuiteError(f"`expected` cannot be read: {error}") from None
        if _is_deeper(report, MAX_DEPTH):
            raise SuiteError(f"`expected` is nested more than {MAX_DEPTH} levels deep")
        return report


@dataclass(frozen=True)
class Suite:
    path: Path
    name: str
    cases: tuple[Case, ...]
    engine: str | None = None
    datasets: Mapping[str, ReadOptions] = field(default_factory=dict)


def _is_deeper(value: Any, levels: int) -> bool:
    """A level at a time, which is quick on long arrays of flat rows."""
    level = [value]
    for _ in range(levels + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)
