"""From the files that a case names to the inputs of its engine."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pytest_wickra.candles import Candles
from pytest_wickra.data import Dataset, DatasetCache
from pytest_wickra.data.reader import TableDataset
from pytest_wickra.data.window import Window
from pytest_wickra.errors import DatasetError
from pytest_wickra.inputs import Inputs
from pytest_wickra.suite.data_root import dataset_path, normal_ref, refs_by_stem
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.suite.pins import Pins, matches_pin
from pytest_wickra.support.dates import ticks_per_second


class CaseData(Struct, frozen=True):
    inputs: Inputs
    # How the candles' file was read, and each table's by the table's name.
    candle_file: Dataset | None
    table_files: dict[str, TableDataset]

    def files(self) -> Iterator[tuple[str, Dataset | TableDataset, str]]:
        """Each file's name, its reading, and the digest of the rows that the engine gets."""
        inputs = self.inputs
        if candles := self.candle_file:
            yield _file_ref(inputs.dataset_ref, candles), candles, inputs.candles_digest
        for name, file in self.table_files.items():
            yield _file_ref(inputs.table_refs[name], file), file, inputs.tables[name].digest


class DataRoot:
    """The datasets of one suite, and their pins."""

    def __init__(self, folder: Path, suite: Suite, datasets: DatasetCache) -> None:
        self.pins = Pins(folder)
        self._folder, self._suite, self._datasets = folder, suite, datasets
        self.path = cache(lambda ref: dataset_path(folder, ref))
        self._matching = cache(lambda pattern: refs_by_stem(folder, pattern))

    def load(self, case: Case) -> CaseData:
        """Raises DatasetError."""
        refs, files = self._table_refs(case), {}
        # Every file is looked for before any is read, so that a missing one is told as such.
        paths = {name: self.path(ref) for name, ref in refs.items()}
        self._datasets.expect_tables(paths.values())
        candle_file = self.read_candles(case.dataset_ref) if case.dataset_ref else None
        for name, path in paths.items():
            files[name] = self._datasets.load_table(path, self._suite.read_options(refs[name]))
        candles = candle_file.candles if candle_file else None
        tables = {name: file.table for name, file in files.items()}
        if window := case.window:
            candles = None if candles is None else cut_candles(candles, window)
            tables = {name: table.between(*window.bounds()) for name, table in tables.items()}
            if candle_file and not candles:
                raise _empty(window, case.dataset_ref, candle_file)
            if files and not candles and not any(map(len, tables.values())):
                first = next(iter(files))
                raise _empty(window, refs[first], files[first])
            if isinstance(case.data, str):  # A ticker that is listed later is no part of it.
                tables = {name: table for name, table in tables.items() if len(table)}
                files = {name: files[name] for name in tables}
        zones = (file.zone_rules for file in (candle_file, *files.values()) if file)
        inputs = Inputs(
            strategy=case.strategy,
            candles=candles,
            capital=case.capital,
            tables=tables,
            dataset_ref=case.dataset_ref,
            table_refs={name: refs[name] for name in tables},
            window=case.window,
            zone_rules=next(filter(None, zones), None),
        )
        return CaseData(inputs, candle_file, files)

    def reseeded(self, case: Case, seed_step: int) -> Inputs:
        """The case's inputs, with `seed_step` added to the seed of every manifest among them."""
        return DataRoot(self._folder, self._suite, DatasetCache(seed_step)).load(case).inputs

    def read_candles(self, ref: str, **options: str) -> Dataset:
        """The options override the suite's."""
        chosen = self._suite.read_options(ref)
        return self._datasets.load(
            self.path(ref), replace(chosen, **options) if options else chosen
        )

    def broken_pins(self, data: CaseData) -> list[str]:
        pinned = ((ref, file, self.pins.get(ref)) for ref, file, _ in data.files())
        broken = (
            ref
            for ref, file, pin in pinned
            if pin and not matches_pin(self.path(ref), file.file_digest, pin)
        )
        return list(dict.fromkeys(broken))

    def _table_refs(self, case: Case) -> dict[str, str]:
        if isinstance(case.data, dict):
            return case.data
        return self._matching(case.data) if case.data else {}


def cut_candles(candles: Candles, window: Window) -> Candles:
    """Native candles keep the unit of their times, so it is told from their size."""
    ticks = ticks_per_second(max(abs(int(candles.time[0])), abs(int(candles.time[-1]))))
    start, stop = (
        bisect_left(candles.time, bound, key=lambda time: int(time) * (10**9 // ticks))
        for bound in window.bounds()
    )
    return candles[start:stop]


def _file_ref(ref: str, file: Dataset | TableDataset) -> str:
    """Without the fragment, since a pin is of the whole file."""
    return normal_ref(ref).removesuffix(f"#{file.fragment}") if file.fragment else normal_ref(ref)


def _empty(window: Window, ref: str, file: Dataset | TableDataset) -> DatasetError:
    return DatasetError(f"the window {window} leaves no data: {ref} has {file.span()}")
