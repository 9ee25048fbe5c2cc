"""From a file's bytes to its candles, by the shortest way that fits."""

from dataclasses import dataclass
from pathlib import Path

from pytest_wickra.candles import Candles
from pytest_wickra.datasets.formats.native import read_plain_native
from pytest_wickra.datasets.formats.unpack import unpacked, utf8_text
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


def read_dataset(path: Path, data: bytes, digest: str, options: ReadOptions) -> Dataset:
    notes = Notes()
    if path.name.endswith(".sim.json"):
        candles = _simulated(data, options, notes)
    else:
        candles = _recorded(unpacked(data, notes), options, notes)
    warnings = tuple(f"{shown_path(path)}: {warning}" for warning in notes.warnings)
    return Dataset(candles, digest, tuple(notes.inferred), warnings)


def _simulated(data: bytes, options: ReadOptions, notes: Notes) -> Candles:
    from pytest_wickra.market import HyperSynthReactor, SimulationManifest

    _refuse_options(options)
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
    from pytest_wickra.datasets.table_to_candles import table_candles

    if data.startswith((b"PAR1", b"ARROW1")):
        from pytest_wickra.datasets.formats.parquet import read_arrow_file

        table = read_arrow_file(data, notes)
        if isinstance(table, Candles):
            _refuse_options(options)
            return table
    else:
        text = utf8_text(data, notes)
        table = json_table(text, notes) if is_json(text) else delimited_table(text, notes)
    return table_candles(table, options, notes)


def _refuse_options(options: ReadOptions) -> None:
    if options != NO_OPTIONS:
        raise DatasetError("simulated candles take no reading options; remove them")
