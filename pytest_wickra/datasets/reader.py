"""From a file's bytes to its table, and to the candles in that."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_wickra.data.candles import Candles, shown_time
from pytest_wickra.data.native import read_plain_native
from pytest_wickra.data.notes import Notes
from pytest_wickra.data.options import NO_OPTIONS, ReadOptions
from pytest_wickra.data.table import FileRows, Table, table_span
from pytest_wickra.data.unpack import unpacked
from pytest_wickra.datasets.shared_run import SharedRun
from pytest_wickra.errors import DatasetError
from pytest_wickra.support.files import shown_path

if TYPE_CHECKING:
    from pytest_wickra.data.raw_table import RawTable


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """A file as it was read."""

    table: Table
    # The view of the table, if the file was read for its bars alone.
    bars: Candles | None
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
    # Where release 0.2.0 misread the file, its reading, with the doubt that keeps new cases off it.
    released: "Dataset | None" = None

    def refuse_doubts(self) -> None:
        if self.doubts:
            raise DatasetError("\n".join(self.doubts))

    @property
    def candles(self) -> Candles:
        return self.table.candles if self.bars is None else self.bars

    def span(self) -> str:
        """`720 bars, 2024-01-01 to 2024-01-30 23:00:00 UTC`, or `720 rows of 5 columns, ...`."""
        if self.bars is None:
            return table_span(self.table)
        count = len(self.bars)
        oldest, newest = (shown_time(int(self.bars.time[at])) for at in (0, -1))
        return f"{count:,} {'bar' if count == 1 else 'bars'}, {oldest} to {newest}"


@dataclass(frozen=True)
class Request:
    path: Path
    fragment: str
    options: ReadOptions
    # Whether the columns and rows that belong to no bar are left out, and so may hold anything.
    only_bars: bool


def read_dataset(request: Request, data: bytes, digest: str, run: SharedRun) -> Dataset:
    read, notes = partial(_dataset, request, data, digest, run), Notes()
    try:
        dataset = read(notes)
    except DatasetError as refusal:
        if notes.differs_from_release:
            with suppress(DatasetError):
                doubt = f"{shown_path(request.path)}: {refusal}"
                return replace(read(Notes(as_released=True)), doubts=(doubt,))
        raise
    if notes.differs_from_release:
        with suppress(DatasetError):
            return replace(dataset, released=read(Notes(as_released=True)))
    return dataset


def _dataset(request: Request, data: bytes, digest: str, run: SharedRun, notes: Notes) -> Dataset:
    rows = _rows(request, data, notes, run)
    bars = rows.candles(request.options, notes) if request.only_bars else None
    return Dataset(
        table=rows.table,
        bars=bars,
        file_digest=digest,
        inferred=tuple(notes.inferred),
        warnings=tuple(f"{shown_path(request.path)}: {each}" for each in notes.warnings),
        doubts=tuple(f"{shown_path(request.path)}: {each}" for each in notes.doubts),
        zone_rules=notes.zone_rules,
        fragment=request.fragment,
    )


def _rows(request: Request, data: bytes, notes: Notes, run: SharedRun) -> FileRows:
    path, fragment, options = request.path, request.fragment, request.options
    if fragment or path.name.endswith(".sim.json"):
        from pytest_wickra.datasets.simulated import require_candles, simulated_rows

        if request.only_bars:
            require_candles(fragment)
        return simulated_rows(path, data, fragment, options, notes, run)
    data = unpacked(data, notes)
    if request.only_bars and options == NO_OPTIONS and (rows := read_plain_native(data, notes)):
        return rows
    # These import pyarrow, which a suite of small native files never needs.
    from pytest_wickra.data.selection import select_all, select_bars
    from pytest_wickra.data.to_table import to_table

    select = select_bars if request.only_bars else select_all
    return to_table(select(raw_table_of(data, options, notes), options, notes), notes)


def raw_table_of(data: bytes, options: ReadOptions, notes: Notes) -> "RawTable":
    """The cells of a file. Those of a simulator's events are its candles."""
    from pytest_wickra.data.formats import read_raw_table

    if data.startswith(b"PAR1"):
        from pytest_wickra.datasets.event_file import raw_table_of_events

        if candles := raw_table_of_events(data, options, notes):
            return candles
    return read_raw_table(data, options, notes)
