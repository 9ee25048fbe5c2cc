"""A backtest, however it was written, and one run of it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pytest_wickra.code import Code, CodeReader
from pytest_wickra.datasets import Dataset
from pytest_wickra.model import Fingerprint, Inputs
from pytest_wickra.outcome import Label
from pytest_wickra.report import Report
from pytest_wickra.report.rules import Rules
from pytest_wickra.run import Engine
from pytest_wickra.store import Store


class DataFile(Struct, frozen=True):
    """A file that inputs were read from."""

    ref: str
    path: Path
    reading: Dataset
    # Of the rows that the backtest gets.
    digest: str
    # Its bytes are not those that `MANIFEST.json` pins, or that file has no pin for it yet.
    breaks_pin: bool
    lacks_pin: bool


class Loaded(Struct, frozen=True):
    """Inputs, and what is known of where they came from."""

    inputs: Inputs
    files: list[DataFile] = []
    # Sentences on keys that have no effect where they stand. Of these and of `doubts`, a case
    # that is frozen only warns, but bless freezes nothing new.
    stray_keys: Sequence[str] = ()

    @property
    def doubts(self) -> list[str]:
        """Sentences on data that may be misread."""
        return [doubt for file in self.files for doubt in file.reading.doubts]


class Backtest(Struct, frozen=True, kw_only=True):
    """A case of a suite and a call of the fixture both become this, and differ no further."""

    label: Label
    rules: Rules
    store: Store
    # A function, so that the data of a whole suite is never in memory at once. It takes a number
    # to add to the seed of each simulated market, which is 0 but for fuzzing.
    load: Callable[[int], Loaded]
    # None if its result can only be handed in.
    engine: Engine | None
    # None if none of the project's code takes part.
    read_code: Callable[[CodeReader, Inputs], Code | None] | None
    # The pytest command that runs it alone, given a check's name and further flags.
    command: Callable[[str | None, list[str]], str | None]
    # The test that made the call; empty for a case of a suite.
    test: str = ""
    # Checks that it asks for by name, and that therefore fail where they cannot run.
    required_checks: Sequence[str] = ()
    # The id under which its expectation is still stored, if it was renamed.
    former_id: str = ""
    # Why it is expected to fail, if it is. Such a backtest is never blessed.
    xfail: str = ""
    optional_data: bool = False
    # The engine that its suite names, which a flag may have overridden.
    usual_engine: str | None = None

    def with_check(self, name: str) -> "Backtest":
        """Running that runs the check, instead of comparing the report."""
        return replace(self, label=replace(self.label, check=name))


class Run(Struct, frozen=True, dict=True):
    """A backtest with the inputs that it was given, and the report that it gave."""

    backtest: Backtest
    loaded: Loaded
    report: Report
    # The project's files that were read to make the report, where that was watched.
    opened: Sequence[Path]
    reader: CodeReader

    @property
    def inputs(self) -> Inputs:
        return self.loaded.inputs

    @cached_property
    def code(self) -> Code | None:
        read = self.backtest.read_code
        return read(self.reader, self.inputs) if read else None

    @cached_property
    def fingerprint(self) -> Fingerprint:
        """Only a red run or a bless needs it, so it is taken when it is first asked for."""
        backtest, code = self.backtest, self.code
        engine = backtest.engine.name_and_version() if backtest.engine else None
        taken = replace(Fingerprint.of(self.inputs, engine, backtest.rules), test=backtest.test)
        return replace(taken, code=code.shared.digest, test_code=code.tests) if code else taken
