"""The JSON that carries candles and feeds to the engine, which takes feeds in no other way."""

from collections.abc import Iterator

import msgspec

from pytest_wickra.engines.wickra.feeds.align import Alignment
from pytest_wickra.engines.wickra.feeds.reference import as_candles

_STEP_KEYS = {"books": "orderbook", "derivs": "deriv", "sections": "cross_section"}


class _Candle(msgspec.Struct, gc=False):
    time: int
    open: float
    high: float
    low: float
    close: float
    volume: float


def batch_request(alignment: Alignment, spec: str, capital: float) -> str:
    feeds = {name: alignment.feed(name).items for name in alignment.sources}
    if "reference" in feeds:
        feeds["reference"] = as_candles(feeds["reference"])
    request = {"spec": msgspec.Raw(spec), "capital": capital, "candles": _candles(alignment)}
    return msgspec.json.encode(request | feeds).decode()


def step_requests(alignment: Alignment) -> Iterator[str]:
    feeds = {_STEP_KEYS.get(name, name): alignment.feed(name).items for name in alignment.sources}
    for bar, candle in enumerate(_candles(alignment)):
        step = {"candle": candle, "feeds": {key: items[bar] for key, items in feeds.items()}}
        yield msgspec.json.encode(step).decode()


def _candles(alignment: Alignment) -> list[_Candle]:
    return list(map(_Candle, *(column.tolist() for column in alignment.candles.columns())))
