"""From a file's bytes to its candles, by the shortest way that fits."""

from dataclasses import dataclass
from pathlib import Path

from pytest_wickra.candles import Candles
from pytest_wickra.datasets.bar_checks import shown_time
from pytest_wickra.datasets.formats.native import read_plain_native
from pytest_wickra.datasets.formats.unpack import is_workbook, unpacked
from pytest_wickra.datasets.notes import Notes
from pytest_wickra.datasets.options import NO_OPTIONS, ReadOptions
from pytest_wickra.errors import DatasetError, ManifestError
from pytest_wickra.files import shown_path


@dataclass(frozen=True)
class Dataset:
    candles: Candles
    # The blake3 of the bytes on disk that gave the candles.
    file_digest: str
    inferred: tuple[str, ...]
    # Each starts with the file's name.
    warnings: tuple[str, ...]
    # The tzdata release, such as "2026b", if the rules of a named zone gave the times.
    zone_rules: str | None = None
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
    return Dataset(candles, digest, inferred, warnings, notes.zone_rules, notes.epoch_unit)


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
    from pytest_wickra.datasets.formats.delimited import delimited_table
    from pytest_wickra.datasets.formats.json_tables import is_json, json_table
    from pytest_wickra.datasets.formats.text import utf8_text
    from pytest_wickra.datasets.formats.workbook import sheet_as_csv
    from pytest_wickra.datasets.table_to_candles import table_candles

    is_arrow, has_sheets = data.startswith((b"PAR1", b"ARROW1")), is_workbook(data)
    if options.sheet is not None and not has_sheets:
        raise DatasetError("the option sheet is for a workbook, and this is not one; remove it")
    if options.encoding is not None and (is_arrow or has_sheets):
        raise DatasetError("the option encoding is for a text file, and this is not one; remove it")
    if is_arrow:
        from pytest_wickra.datasets.formats.parquet import read_arrow_file

        table = read_arrow_file(data, notes)
    elif has_sheets:
        table = delimited_table(sheet_as_csv(data, options.sheet, notes), options, notes)
    else:
        text = utf8_text(data, options.encoding, notes)
        table = json_table(text, notes) if is_json(text) else delimited_table(text, options, notes)
    return table_candles(table, options, notes)
