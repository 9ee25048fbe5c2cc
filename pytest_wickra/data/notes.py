"""What a reading has to tell besides the rows, and how it points at a row."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.errors import DatasetError

Mask = NDArray[np.bool_]
OR_DATA = "or read it as a table, with a case's `data`"
AS_WRITTEN = "native CSV: the times are kept as written"
_MOST_LINES = 200


@dataclass
class Notes:
    inferred: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # What may have been misread. Each names its cause and the option that settles it.
    doubts: list[str] = field(default_factory=list)
    zone_rules: str | None = None
    # Where neither an option nor Unicode's own marks gave it.
    guessed_encoding: str | None = None
    # Each with the reason. For candles that is a warning, and for a table an error.
    unused_options: dict[str, str] = field(default_factory=dict)
    # Whether to read as release 0.2.0 did, for the cases that were frozen on that reading.
    as_released: bool = False
    differs_from_release: bool = False

    def revise(self, finding: str, fix: str = "") -> bool:
        """Whether to go by something that the file decides, and that release 0.2.0 overlooked.

        With a `fix`, overlooking it is a doubt. Without one, the caller raises its own.
        """
        if not self.as_released:
            self.inferred.append(finding)
            self.differs_from_release = True
        elif fix:
            self.doubts.append(f"{finding}; {fix}")
        return not self.as_released

    def unused(self, option: str, cause: str) -> None:
        self.unused_options[option] = cause
        self.warnings.append(f"the option {option} is not used: {cause}")


@dataclass(frozen=True)
class Places:
    """Where each row stands in its file: on a line of a text file, else in a numbered row."""

    noun: str
    numbers: NDArray[np.int64]

    @classmethod
    def counting(cls, noun: str, start: int, count: int) -> "Places":
        return cls(noun, np.arange(start, start + count, dtype=np.int64))

    def of(self, row: int) -> str:
        return f"{self.noun} {self.numbers[row]}"

    def of_all(self, rows: Mask) -> str:
        """`line 7`, or `line 7 and 2 more`."""
        others = np.count_nonzero(rows) - 1
        return self.of(self.topmost(rows)) + (f" and {others:,} more" if others else "")

    def topmost(self, rows: Mask) -> int:
        """Which of these comes first in the file, whose order a table need not have."""
        return int(np.flatnonzero(rows)[self.numbers[rows].argmin()])

    def lacking(self, rows: Mask, what: str) -> DatasetError:
        fix = self.how_to_skip(rows)
        return self.refusal(self.topmost(rows), f"{what} is missing; fill it in, or {fix}")

    def refusal(self, row: int, cause: str) -> DatasetError:
        return DatasetError(f"{self.of(row)}: {cause}")

    def how_to_skip(self, rows: Mask | list[int]) -> str:
        if self.noun != "line":
            return "remove the row"
        return f"add {self.numbers[rows][:_MOST_LINES].tolist()} to the option skip_rows"

    def commented_out(self, rows: list[int], ticker: str) -> str:
        cause = f"rows that start like {quoted(ticker)} may be comments or data"
        fix = f"remove the # if they are data, or else {self.how_to_skip(rows)}"
        return f"{self.of(rows[0])}: {cause}; {fix}"

    def pick(self, rows: slice | NDArray[Any]) -> "Places":
        return Places(self.noun, self.numbers[rows])


def first(rows: Mask) -> int:
    return int(rows.argmax())


def quoted(value: object, most: int = 60) -> str:
    """A value from the file, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= most else text[: most - 3] + "...")


def label(name: str) -> str:
    """A table's column that had no name is called by its position."""
    return name if name.isdigit() else quoted(name)


def listed(values: list[str], most: int = 12) -> str:
    return ", ".join(map(quoted, values[:most])) + (", ..." if len(values) > most else "")
