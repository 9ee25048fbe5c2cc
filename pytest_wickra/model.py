"""What goes into a backtest, and what is kept of it. Plain data, which every layer may use."""

from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_wickra.code.record import Modules
from pytest_wickra.data.candles import Candles
from pytest_wickra.data.frames import GivenFrame
from pytest_wickra.data.outline import CandleOutline, TableOutline, candle_outline, table_outline
from pytest_wickra.data.table import Table
from pytest_wickra.data.window import Window
from pytest_wickra.report import Form
from pytest_wickra.report.rules import Rules
from pytest_wickra.support.json_text import load_object
from pytest_wickra.support.secrets import without_secrets

DEFAULT_CAPITAL = 10_000.0
# Among a test's parameters, the key of their types, which their JSON does not show.
PARAM_TYPES = "<types>"

# Why a frozen case has no fingerprint: there is no lock, the lock does not describe it, or it was
# moved into a file of its own in one of these states.
Gap = Literal["missing", "stale", "unrecorded"]


class Inputs(Struct, frozen=True):
    """All that a backtest is given: its parameters, and its data."""

    params: dict[str, Any]
    candles: Candles | None
    # None for a backtest that is given none.
    given_capital: float | None = DEFAULT_CAPITAL
    # By name, in the order in which they were given.
    tables: dict[str, Table] = {}
    # What the user calls the candles and each table: a file, or a fixture.
    dataset_ref: str = ""
    table_refs: dict[str, str] = {}
    # What they have been cut to.
    window: Window | None = None
    # The tzdata release whose rules gave their times. Only the times themselves are compared.
    zone_rules: str | None = None
    # By name: the frames that tables were made of.
    frames: dict[str, GivenFrame] = {}

    @property
    def capital(self) -> float:
        return DEFAULT_CAPITAL if self.given_capital is None else self.given_capital

    @property
    def candles_digest(self) -> str:
        return "" if self.candles is None else self.candles.digest

    @property
    def table_digests(self) -> dict[str, str]:
        return {name: table.digest for name, table in self.tables.items()}

    @property
    def layouts(self) -> dict[str, dict[str, str]]:
        return {name: frame.layout(len(self.tables[name])) for name, frame in self.frames.items()}

    def bar_times(self) -> NDArray[np.int64]:
        """Those of the candles; failing that, every time at which a table has a row."""
        if self.candles is not None:
            return self.candles.time
        columns = [table.time.view(np.int64) for table in self.tables.values()]
        times = np.unique(np.concatenate([np.zeros(0, np.int64), *columns]))
        return times if (times % 10**9).any() else times // 10**9


class EngineVersion(Struct, frozen=True):
    name: str
    version: str | None

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


class LockedTable(Struct, frozen=True, omit_defaults=True):
    ref: str
    digest: str
    outline: TableOutline
    # Of a frame: the type of each column, and the order of its rows. Release 0.2.0 recorded none.
    layout: dict[str, str] = {}

    @classmethod
    def of(cls, inputs: Inputs, name: str) -> "LockedTable":
        table, frame = inputs.tables[name], inputs.frames.get(name)
        outline = table_outline(table, len(inputs.tables))
        layout = frame.layout(len(table)) if frame else {}
        return cls(inputs.table_refs.get(name, ""), table.digest, outline, layout)


class Fingerprint(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a report was made from. A frozen file stores this as it is, so its keys are fixed."""

    # The test that made the call; empty for a case of a suite.
    test: str = ""
    # None where the backtest is the project's own code, and nothing else.
    engine: EngineVersion | None
    params_text: msgspec.Raw = field(name="strategy")
    capital: float | None = None
    window: Window | None = None
    exact: bool = False
    ignore: tuple[str, ...] = ()
    zone_rules: str | None = field(default=None, name="tzdata")
    # The digest of a record of code that many cases share, and what this one's test adds to it.
    code: str = ""
    test_code: Modules = {}
    dataset_ref: str = ""
    candles_digest: str = ""
    candles: CandleOutline | None = None
    tables: dict[str, LockedTable] = field(default_factory=dict, name="data")

    @classmethod
    def of(cls, inputs: Inputs, engine: EngineVersion | None, rules: Rules) -> "Fingerprint":
        return cls(
            engine=engine,
            params_text=msgspec.Raw(msgspec.json.encode(without_secrets(inputs.params))),
            capital=inputs.given_capital,
            window=inputs.window,
            exact=rules.exact,
            ignore=rules.ignore,
            zone_rules=inputs.zone_rules,
            dataset_ref=inputs.dataset_ref,
            candles_digest=inputs.candles_digest,
            candles=None if inputs.candles is None else candle_outline(inputs.candles),
            tables={name: LockedTable.of(inputs, name) for name in inputs.tables},
        )

    @property
    def params(self) -> dict[str, Any]:
        return load_object(bytes(self.params_text), "the parameters that were recorded")

    @property
    def table_digests(self) -> dict[str, str]:
        return {name: table.digest for name, table in self.tables.items()}

    @property
    def layouts(self) -> dict[str, dict[str, str]]:
        return {name: table.layout for name, table in self.tables.items() if table.layout}

    def is_of(self, inputs: Inputs) -> bool:
        """Whether these are the very inputs, down to the order of keys and the names of files."""
        params = without_secrets(inputs.params)
        if PARAM_TYPES not in self.params:  # An earlier release recorded none.
            params.pop(PARAM_TYPES, None)
        capital = None if inputs.given_capital is None else self.capital
        then = self.params, capital, self.window, self.dataset_ref
        now = params, inputs.given_capital, inputs.window, inputs.dataset_ref
        tables = [(name, table.ref) for name, table in self.tables.items()]
        is_same_case = msgspec.json.encode(then) == msgspec.json.encode(now)
        return is_same_case and tables == [*inputs.table_refs.items()] and self.has_data_of(inputs)

    def has_data_of(self, other: "Inputs | Fingerprint") -> bool:
        has_same_candles = self.candles_digest == other.candles_digest
        return has_same_candles and not self.other_tables(other)

    def other_tables(self, other: "Inputs | Fingerprint") -> list[str]:
        """The names of those that have changed, come or gone."""
        old, new = self.table_digests, other.table_digests
        then, now = self.layouts, other.layouts
        shared = then.keys() & now.keys()
        relaid = {name for name in shared if list(then[name].items()) != list(now[name].items())}
        return [name for name in new | old if old.get(name) != new.get(name) or name in relaid]

    def in_todays_terms(self, inputs: Inputs) -> "Fingerprint":
        """With today's digest for each frame that is the very one which release 0.2.0 locked."""
        tables = dict(self.tables)
        for name, table in self.tables.items():
            if table.layout or (frame := inputs.frames.get(name)) is None:
                continue
            if table.digest != frame.table.digest and table.digest == frame.released_digest():
                tables[name] = LockedTable.of(inputs, name)
        return replace(self, tables=tables)


class FrameFile(NamedTuple):
    """The Parquet file of a large frame."""

    # As messages show it; empty until it is stored.
    path: str
    # None if it is missing.
    data: bytes | None


class Expectation(Struct, frozen=True):
    """What a backtest was frozen as. With the defaults, that of a draft."""

    # JSON text as it is stored. A green case never needs it parsed.
    stored: msgspec.Raw = msgspec.Raw(b"{}")
    hash: str = "0" * 64
    fingerprint: Fingerprint | None = None
    # The hash that the last bless is known to have written. `hash` may have been edited since.
    blessed_hash: str | None = None
    gap: Gap | None = None
    # None for the plain expectation.
    variant: str | None = None
    form: Form = "released"
    # By the digest of the frame.
    frame_files: dict[str, FrameFile] = {}

    @property
    def is_draft(self) -> bool:
        return self.hash == "0" * 64 and self.text() == b"{}"

    @property
    def has_all_digits(self) -> bool:
        """False for a report that was rounded to 8 decimals."""
        return self.form == "full" or bool(self.fingerprint and self.fingerprint.exact)

    def text(self) -> bytes:
        """The report without whitespace: its canonical form, if bless wrote it."""
        return msgspec.json.format(self.stored, indent=-1)

    def report(self) -> dict[str, Any]:
        return load_object(self.text(), "`expected`")

    def has_report_of(self, other: "Expectation") -> bool:
        return self.hash == other.hash and self.text() == other.text()


class Proposal(Struct, frozen=True):
    """What bless would store for one backtest. It holds no path, so any worker can make it."""

    # Canonical text; None where the frozen report stands.
    report: str | None
    hash: str
    fingerprint: Fingerprint | None
    form: Form
    # Those of `report`.
    frame_files: dict[str, FrameFile] = {}
    # The id that its files still have, if it was renamed.
    former_id: str = ""
    # The digests of the data files whose pins are to be set.
    pins: dict[str, str] = {}
    # For the summary, once it has been stored.
    notes: list[str] = []
    # Whether `report` is the frozen one, in today's form.
    is_upgrade: bool = False
    # Digests of the case and its expectation as they were run, so that a later edit is kept.
    seen_case: str = ""
    seen_expectation: str = ""

    def applied_to(self, frozen: Expectation) -> Expectation:
        stored = frozen.stored if self.report is None else msgspec.Raw(self.report)
        files = frozen.frame_files if self.report is None else self.frame_files
        return Expectation(stored, self.hash, self.fingerprint, form=self.form, frame_files=files)
