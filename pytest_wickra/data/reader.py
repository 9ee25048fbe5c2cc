"""From a file's bytes to its candles or its table, by the shortest way that fits."""

from dataclasses import dataclass
from pathlib import Path

from pytest_wickra.candles import Candles
from pytest_wickra.data.bar_checks import shown_time
from pytest_wickra.data.formats.native import read_plain_native
from pytest_wickra.data.formats.unpack import unpacked
from pytest_wickra.data.notes import Notes
from pytest_wickra.data.options import NO_OPTIONS, ROLES, ReadOptions
from pytest_wickra.data.shared_run import SharedRun
from pytest_wickra.data.table import Table, table_span
from pytest_wickra.errors import DatasetError
from pytest_wickra.support.files import shown_path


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
    # "ms", "us" or "ns", if the file's times were integers in that unit and are now seconds.
    epoch_unit: str | None = None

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
        candles = _recorded(unpacked(data, notes), options, notes)
    warnings = tuple(f"{shown_path(path)}: {warning}" for warning in notes.warnings)
    inferred = tuple(notes.inferred)
    return Dataset(
        candles=candles,
        file_digest=digest,
        inferred=inferred,
        warnings=warnings,
        doubts=tuple(f"{shown_path(path)}: {doubt}" for doubt in notes.doubts),
        zone_rules=notes.zone_rules,
        fragment=fragment,
        epoch_unit=notes.epoch_unit,
    )


def read_table_dataset(
    path: Path, fragment: str, data: bytes, digest: str, options: ReadOptions, run: SharedRun
) -> TableDataset:
    notes = Notes()
    if fragment or path.name.endswith(".sim.json"):
        from pytest_wickra.data.simulated import simulated_table

        table = simulated_table(path, data, fragment, options, notes, run)
    else:
        from pytest_wickra.data.formats.detect import raw_rows
        from pytest_wickra.data.tables.build import build_table

        table = build_table(raw_rows(unpacked(data, notes), options, notes), options, notes)
    return TableDataset(
        table=table,
        file_digest=digest,
        inferred=tuple(notes.inferred),
        warnings=tuple(f"{shown_path(path)}: {warning}" for warning in notes.warnings),
        doubts=tuple(f"{shown_path(path)}: {doubt}" for doubt in notes.doubts),
        zone_rules=notes.zone_rules,
        fragment=fragment,
    )


def _recorded(data: bytes, options: ReadOptions, notes: Notes) -> Candles:
    if options == NO_OPTIONS and (candles := read_plain_native(data, notes)) is not None:
        return candles
    # These import pyarrow, which a suite of small native files never needs.
    from pytest_wickra.data.formats.detect import raw_bars
    from pytest_wickra.data.table_to_candles import table_candles

    for name in ("text_columns", "vendor"):
        if getattr(options, name) is not None:
            raise DatasetError(f"the option {name} is for a table in `data`, not for candles")
    for role, _ in options.columns or ():
        if role not in ROLES:
            raise DatasetError(f"columns: {role!r} is for a table in `data`, not for candles")
    return table_candles(raw_bars(data, options, notes), options, notes)
