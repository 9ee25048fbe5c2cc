"""The front for suites: each case, on each of its engines, becomes a `Backtest`."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from pytest_wickra.backtest import Backtest, DataFile, Loaded
from pytest_wickra.data.candles import Candles
from pytest_wickra.data.window import Window
from pytest_wickra.datasets import Dataset, DatasetCache
from pytest_wickra.errors import DatasetError
from pytest_wickra.model import Expectation, Inputs
from pytest_wickra.outcome import Label
from pytest_wickra.run import Engine
from pytest_wickra.settings import Options, Settings
from pytest_wickra.settings.commands import pytest_command
from pytest_wickra.store import Claims
from pytest_wickra.suite.data_root import Pins, dataset_path, matches_pin, normal_ref, refs_by_stem
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.suite.store import SuiteStore
from pytest_wickra.support.dates import ticks_per_second
from pytest_wickra.support.files import relative_path


def backtests_of(
    store: SuiteStore,
    engines: list[Engine],
    datasets: DatasetCache,
    settings: Settings,
    options: Options,
) -> Iterator[Backtest]:
    suite = store.suite
    loader = _Loader(store.data_root, suite, datasets)
    source, has_other_engines = relative_path(suite.path, options.root), len(engines) > 1

    def command(case_id: str, engine: Engine, check: str | None, flags: list[str]) -> str | None:
        if not suite.can_be_blessed:
            return None
        if settings.from_flags or has_other_engines:
            flags = [*flags, f"--wickra-engine={engine.spec.as_flag}"]
        name = f"{case_id}[{check}]" if check else case_id
        return pytest_command(suite.path, name, flags, settings, options)

    for case in suite.cases:
        former_id = store.former_ids.get(case.id, "")
        for number, engine in enumerate(engines):
            label = Label(
                suite=source,
                id=case.id,
                engine=engine.spec.name,
                has_other_engines=has_other_engines,
                position=(suite.lines[case.id], number),
            )
            yield Backtest(
                label=label,
                rules=case,
                store=store,
                load=partial(loader.load, case, partial(store.load, case.id, former_id)),
                engine=engine,
                read_code=engine.code if engine.has_project_code else None,
                command=partial(command, case.id, engine),
                former_id=former_id,
                xfail=case.xfail,
                optional_data=case.optional_data,
                usual_engine=suite.engine,
            )


def claims_of(suite: Suite) -> dict[Path, Claims]:
    """For a run of this suite alone. A file with one case, or in TOML, owns no stored cases."""
    return {suite.path: Claims()} if suite.can_be_blessed else {}


class _Loader:
    """From the files that a case names to the inputs of its engine."""

    def __init__(self, folder: Path, suite: Suite, datasets: DatasetCache) -> None:
        self._pins = Pins(folder)
        self._suite, self._datasets = suite, datasets
        self._path = cache(lambda ref: dataset_path(folder, ref))
        self._matching = cache(lambda pattern: refs_by_stem(folder, pattern))

    def load(self, case: Case, frozen: Callable[[], Expectation], seed_step: int) -> Loaded:
        """`seed_step` is added to the seed of every simulated market. Raises DatasetError."""
        datasets = DatasetCache(seed_step) if seed_step else self._datasets
        options = self._suite.read_options
        refs, files = self._table_refs(case), {}
        # Every file is looked for before any is read, so that a missing one is told as such.
        paths = {name: self._path(ref) for name, ref in refs.items()}
        datasets.expect_tables(paths.values())
        candle_file = None
        if ref := case.dataset_ref:
            candle_file = _as_frozen(datasets.load(self._path(ref), options(ref)), case, frozen)
        for name, path in paths.items():
            file = datasets.load_table(path, options(refs[name]))
            files[name] = _as_frozen(file, case, frozen, name)
        candles = candle_file.candles if candle_file else None
        tables = {name: file.table for name, file in files.items()}
        if window := case.window:
            candles = None if candles is None else _cut_candles(candles, window)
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
            params=case.strategy,
            candles=candles,
            given_capital=case.capital,
            tables=tables,
            dataset_ref=case.dataset_ref,
            table_refs={name: refs[name] for name in tables},
            window=case.window,
            zone_rules=next(filter(None, zones), None),
        )
        read = [self._data_file(refs[name], files[name], tables[name].digest) for name in files]
        if candle_file:
            read.insert(0, self._data_file(case.dataset_ref, candle_file, inputs.candles_digest))
        return Loaded(inputs, read, self._suite.warnings)

    def _data_file(self, ref: str, reading: Dataset, digest: str) -> DataFile:
        # Without the fragment, since a pin is of the whole file.
        ref = normal_ref(ref).removesuffix(f"#{reading.fragment}" if reading.fragment else "")
        path, pin = self._path(ref), self._pins.get(ref)
        breaks_pin = pin is not None and not matches_pin(path, reading.file_digest, pin)
        return DataFile(ref, path, reading, digest, breaks_pin, self._pins.lacks(ref))

    def _table_refs(self, case: Case) -> dict[str, str]:
        if isinstance(case.data, dict):
            return case.data
        return self._matching(case.data) if case.data else {}


def _as_frozen(
    file: Dataset, case: Case, frozen: Callable[[], Expectation], table: str | None = None
) -> Dataset:
    """A case that was frozen on release 0.2.0's reading of a file keeps that reading."""
    if file.released is None or (expectation := frozen()).is_draft:
        return file
    if (locked := expectation.fingerprint) is None:
        return file.released

    def is_locked(reading: Dataset) -> bool:
        """Whatever was appended since."""
        if table is None:
            bars = _cut_candles(reading.candles, case.window) if case.window else reading.candles
            count = locked.candles.bars if locked.candles else None
            return bars[:count].digest == locked.candles_digest
        rows = reading.table.between(*case.window.bounds()) if case.window else reading.table
        then = locked.tables.get(table)
        return then is not None and rows.rows(0, then.outline.rows).digest == then.digest

    return file.released if is_locked(file.released) and not is_locked(file) else file


def _cut_candles(candles: Candles, window: Window) -> Candles:
    """Native candles keep the unit of their times, so it is told from their size."""
    ticks = ticks_per_second(max(abs(int(candles.time[0])), abs(int(candles.time[-1]))))
    start, stop = (
        bisect_left(candles.time, bound, key=lambda time: int(time) * (10**9 // ticks))
        for bound in window.bounds()
    )
    return candles[start:stop]


def _empty(window: Window, ref: str, file: Dataset) -> DatasetError:
    return DatasetError(f"the window {window} leaves no data: {ref} has {file.span()}")
