"""From a file's bytes to its candles or its table, by the shortest way that fits."""

from dataclasses import dataclass
from pathlib import Path

from pytest_wickra.candles import COLUMNS, Candles
from pytest_wickra.datasets.bar_checks import shown_time
from pytest_wickra.datasets.formats.native import read_plain_native
from pytest_wickra.datasets.formats.unpack import unpacked
from pytest_wickra.datasets.notes import Notes
from pytest_wickra.datasets.options import NO_OPTIONS, ReadOptions
from pytest_wickra.datasets.table import Table, table_span
from pytest_wickra.errors import DatasetError, ManifestError
from pytest_wickra.files import shown_path


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What is known of a file beside its rows."""

    # The blake3 of the bytes on disk that gave the rows.
    file_digest: str
    inferred: tuple[str, ...]
    # Each starts with the file's name.
    warnings: tuple[str, ...]
    # The tzdata release, such as "2026b", if the rules of a named zone gave the times.
    zone_rules: str | None = None


@dataclass(frozen=True, kw_only=True)
class TableDataset(Reading):
    table: Table

    def span(self) -> str:
        """`720 rows of 5 columns, 2024-01-01 to 2024-01-30 23:00:00 UTC`."""
        return table_span(self.table)


@dataclass(frozen=True, kw_only=True)
class Dataset(Reading):
    candles: Candles
    # "ms", "us" or "ns", if the file's times were integers in that unit and are now seconds.
    epoch_unit: str | None = None

    def span(self) -> str:
        """`720 bars, 2024-01-01 to 2024-01-30 23:00:00 UTC`."""
        count = len(self.candles)
        oldest, newest = (shown_time(int(self.candles.time[at])) for at in (0, -1))
        return f"{count:,} {'bar' if count == 1 else 'bars'}, {oldest} to {newest}"


def read_dataset(path: Path, data: bytes, digest: str, options: ReadOptions) -> Dataset:
    notes = Notes()
    if path.name.endswith(".sim.json"):
        candles = _simulated(data, options, notes)
    else:
        candles = _recorded(unpacked(data, notes), options, notes)
    warnings = tuple(f"{shown_path(path)}: {warning}" for warning in notes.warnings)
    inferred = tuple(notes.inferred)
    return Dataset(
        candles=candles,
        file_digest=digest,
        inferred=inferred,
        warnings=warnings,
        zone_rules=notes.zone_rules,
        epoch_unit=notes.epoch_unit,
    )


def read_table_dataset(path: Path, data: bytes, digest: str, options: ReadOptions) -> TableDataset:
    from pytest_wickra.datasets.formats.detect import raw_rows
    from pytest_wickra.datasets.tables.build import build_table

    notes = Notes()
    if path.name.endswith(".sim.json"):
        table = _as_table(_simulated(data, options, notes))
    else:
        table = build_table(raw_rows(unpacked(data, notes), options, notes), options, notes)
    return TableDataset(
        table=table,
        file_digest=digest,
        inferred=tuple(notes.inferred),
        warnings=tuple(f"{shown_path(path)}: {warning}" for warning in notes.warnings),
        zone_rules=notes.zone_rules,
    )


def _as_table(candles: Candles) -> Table:
    from pytest_wickra.datasets.tables.nanoseconds import LARGEST_SECOND, OUT_OF_RANGE

    for second in (int(candles.time[0]), int(candles.time[-1])):
        if abs(second) > LARGEST_SECOND:
            raise DatasetError(f"the time {second} {OUT_OF_RANGE}")
    columns = {name: getattr(candles, name) for name in COLUMNS[1:]}
    return Table(candles.time.astype("M8[s]"), columns)


def _simulated(data: bytes, options: ReadOptions, notes: Notes) -> Candles:
    from pytest_wickra.market import HyperSynthReactor, SimulationManifest

    if options != NO_OPTIONS:
        raise DatasetError("simulated candles take no reading options; remove them")
    notes.inferred.append("simulated from a manifest")
    try:
        candles = HyperSynthReactor(SimulationManifest.from_json(data)).candles()
    except ManifestError as error:
        raise DatasetError(str(error)) from None
    if not len(candles):
        raise DatasetError("no candles: duration_seconds is shorter than bar_seconds")
    return candles


def _recorded(data: bytes, options: ReadOptions, notes: Notes) -> Candles:
    if options == NO_OPTIONS and (candles := read_plain_native(data, notes)) is not None:
        return candles
    # These import pyarrow, which a suite of small native files never needs.
    from pytest_wickra.datasets.formats.detect import raw_bars
    from pytest_wickra.datasets.table_to_candles import table_candles

    if options.text_columns is not None:
        raise DatasetError("the option text_columns is for a table in `data`, not for candles")
    return table_candles(raw_bars(data, options, notes), options, notes)
