"""What a case was frozen from, so that a failure can say what has changed since."""

from typing import Any

import msgspec
from msgspec import Struct, field

from pytest_wickra.code.record import Modules
from pytest_wickra.data.outline import CandleOutline, TableOutline, candle_outline, table_outline
from pytest_wickra.data.window import Window
from pytest_wickra.inputs import PARAM_TYPES, Inputs
from pytest_wickra.support.json_text import load_object
from pytest_wickra.support.secrets import without_secrets


class EngineVersion(Struct, frozen=True):
    name: str
    version: str | None

    def __str__(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name


class LockedTable(Struct, frozen=True):
    ref: str
    digest: str
    outline: TableOutline


class Provenance(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A file in `suite.frozen/` stores this as it is, so its keys are fixed."""

    # The test whose call of the fixture this was; empty for a case of a suite.
    test: str = ""
    # None for a report that was handed in rather than run.
    engine: EngineVersion | None
    strategy_text: msgspec.Raw = field(name="strategy")
    capital: float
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
    def of(
        cls, inputs: Inputs, engine: EngineVersion | None, exact: bool, ignore: tuple[str, ...]
    ) -> "Provenance":
        tables = {
            name: LockedTable(
                inputs.table_refs.get(name, ""),
                table.digest,
                table_outline(table, len(inputs.tables)),
            )
            for name, table in inputs.tables.items()
        }
        return cls(
            engine=engine,
            strategy_text=msgspec.Raw(msgspec.json.encode(without_secrets(inputs.strategy))),
            capital=inputs.capital,
            window=inputs.window,
            exact=exact,
            ignore=ignore,
            zone_rules=inputs.zone_rules,
            dataset_ref=inputs.dataset_ref,
            candles_digest=inputs.candles_digest,
            candles=None if inputs.candles is None else candle_outline(inputs.candles),
            tables=tables,
        )

    @property
    def strategy(self) -> dict[str, Any]:
        return load_object(bytes(self.strategy_text), "the strategy that was recorded")

    @property
    def table_digests(self) -> dict[str, str]:
        return {name: table.digest for name, table in self.tables.items()}

    def is_of(self, inputs: Inputs) -> bool:
        """Whether these are the very inputs, down to the order of keys and the names of files."""
        params = without_secrets(inputs.strategy)
        if PARAM_TYPES not in self.strategy:  # An earlier release recorded none.
            params.pop(PARAM_TYPES, None)
        then = self.strategy, self.capital, self.window, self.dataset_ref
        now = params, inputs.capital, inputs.window, inputs.dataset_ref
        tables = [(name, table.ref) for name, table in self.tables.items()]
        is_same_case = msgspec.json.encode(then) == msgspec.json.encode(now)
        return is_same_case and tables == [*inputs.table_refs.items()] and self.has_data_of(inputs)

    def has_data_of(self, other: "Inputs | Provenance") -> bool:
        has_same_candles = self.candles_digest == other.candles_digest
        return has_same_candles and self.table_digests == other.table_digests
