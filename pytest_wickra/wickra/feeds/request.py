"""The JSON that carries candles and feeds to the engine, which takes feeds in no other way."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from pytest_wickra.wickra.feeds.align import Alignment
from pytest_wickra.wickra.feeds.reference import as_candles

_STEP_KEYS = {"books": "orderbook", "derivs": "deriv", "sections": "cross_section"}
_BARS_AT_A_TIME = 256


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
        arrays["reference"] = as_candles(arrays["reference"])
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
