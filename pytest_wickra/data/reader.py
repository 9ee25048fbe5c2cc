"""From a file's bytes to its candles or its table, by the shortest way that fits."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pytest_wickra.data.candles import Candles, shown_time
from pytest_wickra.data.native import read_plain_native
from pytest_wickra.data.notes import Notes
from pytest_wickra.data.options import NO_OPTIONS, ReadOptions
from pytest_wickra.data.table import Table, table_span
from pytest_wickra.data.unpack import unpacked
from pytest_wickra.errors import DatasetError
from pytest_wickra.support.files import shown_path


@dataclass(frozen=True)
class SharedRun:
    """One run of a manifest for all the tables that a case takes from it."""

    # By file, the fragments that are about to be read.
    expected: dict[Path, set[str]] = field(default_factory=dict)
    # By the manifest's text and their kind, events that were made and are not yet taken.
    ready: dict[tuple[bytes, str], dict[str, NDArray[Any]]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What is known of a file beside its rows."""

    # The blake3 of the bytes on disk that gave the rows.
    file_digest: str
    inferred: tuple[str, ...]
    # Each starts with the file's name.
    warnings: tuple[str, ...]
    # What may have been misread, each with the option that settles it. The rows are there all the
    # same, so that a case which was frozen on them keeps passing. Nothing new may be made of them.
    doubts: tuple[str, ...]
    # The tzdata release, such as "2026b", if the rules of a named zone gave the times.
    zone_rules: str | None = None
    # Which of a simulation's tables was asked for, if any.
    fragment: str = ""

    def refuse_doubts(self) -> None:
        if self.doubts:
            raise DatasetError("\n".join(self.doubts))


@dataclass(frozen=True, kw_only=True)
class TableDataset(Reading):
    table: Table

    def span(self) -> str:
        """`720 rows of 5 columns, 2024-01-01 to 2024-01-30 23:00:00 UTC`."""
        return table_span(self.table)


@dataclass(frozen=True, kw_only=True)
class Dataset(Reading):
    candles: Candles

    def span(self) -> str:
        """`720 bars, 2024-01-01 to 2024-01-30 23:00:00 UTC`."""
        count = len(self.candles)
        oldest, newest = (shown_time(int(self.candles.time[at])) for at in (0, -1))
        return f"{count:,} {'bar' if count == 1 else 'bars'}, {oldest} to {newest}"


def read_dataset(
    path: Path, fragment: str, data: bytes, digest: str, options: ReadOptions, run: SharedRun
) -> Dataset:
    notes = Notes()
    if fragment or path.name.endswith(".sim.json"):
        from pytest_wickra.data.simulated import simulated_candles

        candles = simulated_candles(path, data, fragment, options, notes, run)
    else:
        candles = _recorded_candles(unpacked(data, notes), options, notes)
    return Dataset(candles=candles, **vars(_reading(path, fragment, digest, notes)))


def read_table_dataset(
    path: Path, fragment: str, data: bytes, digest: str, options: ReadOptions, run: SharedRun
) -> TableDataset:
    notes = Notes()
    if fragment or path.name.endswith(".sim.json"):
        from pytest_wickra.data.simulated import simulated_table

        table = simulated_table(path, data, fragment, options, notes, run)
    else:
        from pytest_wickra.data.formats import read_raw_table
        from pytest_wickra.data.to_table import to_table

        table = to_table(read_raw_table(unpacked(data, notes), options, notes), options, notes)
    return TableDataset(table=table, **vars(_reading(path, fragment, digest, notes)))


def _recorded_candles(data: bytes, options: ReadOptions, notes: Notes) -> Candles:
    if options == NO_OPTIONS and (candles := read_plain_native(data, notes)) is not None:
        return candles
    # These import pyarrow, which a suite of small native files never needs.
    from pytest_wickra.data.formats import read_raw_table
    from pytest_wickra.data.to_candles import to_candles

    return to_candles(read_raw_table(data, options, notes), options, notes)


def _reading(path: Path, fragment: str, digest: str, notes: Notes) -> Reading:
    return Reading(
        file_digest=digest,
        inferred=tuple(notes.inferred),
        warnings=tuple(f"{shown_path(path)}: {warning}" for warning in notes.warnings),
        doubts=tuple(f"{shown_path(path)}: {doubt}" for doubt in notes.doubts),
        zone_rules=notes.zone_rules,
        fragment=fragment,
    )
