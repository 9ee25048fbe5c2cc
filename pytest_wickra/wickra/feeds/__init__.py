"""A case's tables as the JSON that carries wickra-backtest's side feeds. See docs/suites.md.

The engine takes one item for each bar and checks no time, so all alignment is done here.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from pytest_wickra.data.candles import Candles
from pytest_wickra.errors import EngineError, did_you_mean
from pytest_wickra.model import Inputs
from pytest_wickra.wickra.feeds.derivs import derivs_feed
from pytest_wickra.wickra.feeds.other_markets import reference_feed, sections_feed
from pytest_wickra.wickra.feeds.source import BarTimes, Feed, Floats, Source, bar_times
from pytest_wickra.wickra.feeds.ticks import books_feed, trades_feed
from pytest_wickra.wickra.strategy import Needs, needs_of

TABLES = ("reference", "trades", "books", "derivs", "sections")

_STEP_KEYS = {"books": "orderbook", "derivs": "deriv", "sections": "cross_section"}
_BARS_AT_A_TIME = 256

_LARGEST_POWER = 308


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
            bar_times(candles, inputs.params.get("timeframe")),
            needs_of(inputs.params),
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


class _Candle(msgspec.Struct, gc=False):
    time: int
    open: float
    high: float
    low: float
    close: float
    volume: float


def batch_request(alignment: Alignment, spec: str, capital: float) -> str:
    arrays = {name: alignment.feed(name).items for name in alignment.sources}
    if "reference" in arrays:
        # A step takes a number. A batch takes a candle, of which it reads the close alone.
        arrays["reference"] = [_Candle(0, c, c, c, c, 0.0) for c in arrays["reference"]]
    pieces = [f'{{"spec":{spec},"capital":{_json(capital)}']
    for name, items in {"candles": _candles(alignment), **arrays}.items():
        pieces += f',"{name}":[', *_in_pieces(items), "]"
    return "".join([*pieces, "}"])


def step_requests(alignment: Alignment) -> Iterator[str]:
    keys = [_STEP_KEYS.get(name, name) for name in alignment.sources]
    feeds = [alignment.feed(name).items for name in alignment.sources]
    for candle, *items in zip(_candles(alignment), *feeds, strict=True):
        yield _json({"candle": candle, "feeds": dict(zip(keys, items, strict=True))})


def _in_pieces(items: Iterable[Any]) -> Iterator[str]:
    """The inside of a JSON array. To write it whole would hold its text three times over."""
    rest, separator = iter(items), ""
    while some := list(islice(rest, _BARS_AT_A_TIME)):
        yield separator
        yield str(memoryview(msgspec.json.encode(some))[1:-1], "utf-8")
        separator = ","


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _candles(alignment: Alignment) -> Iterator[_Candle]:
    return map(_Candle, *(column.tolist() for column in alignment.candles.columns()))


def as_parsed(value: float) -> float:
    """What the engine's JSON parser makes of a number, which is not always the nearest float.

    It takes the digits for a whole number, and multiplies or divides once by a power of ten.
    """
    _, digits, exponent = Decimal(msgspec.json.encode(abs(value)).decode()).as_tuple()
    number, power = float(int("".join(map(str, digits)))), int(exponent)
    if power < -_LARGEST_POWER:
        number, power = number / 1e308, power + _LARGEST_POWER
    scale = float(10 ** abs(power))
    return math.copysign(number * scale if power >= 0 else number / scale, value)


def first_misread(values: Floats) -> float | None:
    values = values[np.isfinite(values)]
    # Up to 15 digits always pass, and nearly all market data is that short.
    small = np.where(np.abs(values) < 1e7, values, np.nan)
    long = values[np.rint(small * 1e8) / 1e8 != values]
    return next((each for each in dict.fromkeys(long.tolist()) if as_parsed(each) != each), None)
