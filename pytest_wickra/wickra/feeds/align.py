"""From a case's tables to one item of each feed for each bar."""

from dataclasses import dataclass

from pytest_wickra.candles import Candles
from pytest_wickra.errors import EngineError, did_you_mean
from pytest_wickra.inputs import Inputs
from pytest_wickra.wickra.feeds.bar_times import BarTimes, bar_times
from pytest_wickra.wickra.feeds.books import books_feed
from pytest_wickra.wickra.feeds.derivs import derivs_feed
from pytest_wickra.wickra.feeds.needs import Needs, needs_of
from pytest_wickra.wickra.feeds.reference import reference_feed
from pytest_wickra.wickra.feeds.sections import sections_feed
from pytest_wickra.wickra.feeds.source import Feed, Source
from pytest_wickra.wickra.feeds.trades import trades_feed

TABLES = ("reference", "trades", "books", "derivs", "sections")


@dataclass(frozen=True)
class Alignment:
    candles: Candles
    bars: BarTimes
    needs: Needs
    sources: dict[str, Source]

    @classmethod
    def of(cls, inputs: Inputs) -> "Alignment":
        candles = required_candles(inputs)
        return cls(
            candles,
            bar_times(candles, inputs.strategy.get("timeframe")),
            needs_of(inputs.strategy),
            {name: Source(name, table) for name, table in inputs.tables.items()},
        )

    def feed(self, name: str) -> Feed:
        source = self.sources[name]
        match name:
            case "reference":
                return reference_feed(source, self.bars)
            case "trades":
                return trades_feed(source, self.bars, self.candles)
            case "books":
                return books_feed(source, self.bars, self.needs)
            case "derivs":
                return derivs_feed(source, self.bars, self.candles, self.needs)
            case _:
                return sections_feed(source, self.bars)


def required_candles(inputs: Inputs) -> Candles:
    """Raises EngineError for inputs of a kind that the engine does not take."""
    for name in inputs.tables:
        if name not in TABLES:
            raise EngineError(
                f"wickra-backtest takes the feeds {', '.join(TABLES)}, and not the table "
                f"{name!r}{did_you_mean(name, TABLES)}; other tables need an engine of your own"
            )
    if inputs.candles is None:
        raise EngineError('wickra-backtest needs the candles of "dataset_ref" beside its feeds')
    if inputs.tables and not len(inputs.candles):
        raise EngineError("there are no candles to align the feeds to")
    return inputs.candles
