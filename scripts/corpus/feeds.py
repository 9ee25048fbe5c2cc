"""Cases that need a feed beside candles: indicators, costs, and strategies that people trade."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from scripts.corpus.draft import ALWAYS, Draft, Json, held_for, indicator, prev, strategy
from scripts.corpus.indicators import coarse_draft, outputs, value_draft
from scripts.corpus.series import HOUR

MANIFEST = "feeds.sim.json"
_BARS = 200
_FEES: Json = {"maker_bps": 2, "taker_bps": 5}
_SPREAD: Json = {"slippage": {"type": "spread"}}
_FUNDING: Json = {"funding": True}
# For outputs far below 1.
_SCALES = {
    "AmihudIlliquidity": 10**6,
    "DistanceSsd": 10**3,
    "FundingRate": 10**4,
    "FundingRateMean": 10**4,
    "FundingBasis": 10**3,
    "PerpetualPremiumIndex": 10**3,
    "RollingCovariance": 10**3,
}


def manifests() -> dict[str, str]:
    fields = {
        "symbol": "SIM",
        "seed": 18,
        "bar_seconds": HOUR,
        "duration_seconds": _BARS * HOUR,
        "volatility": 0.006,
        "volatility_clustering": 0.4,
        "initial_spread_bps": 6,
        "trade_intensity_base": 12,
        "perpetual": {},
    }
    pair = {"symbol": "PAIR", "correlation": 0.9, "initial_mid": 80, "mean_reversion": 0.1}
    others = [{"symbol": f"M{n}", "correlation": n / 10} for n in range(1, 9)]
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in fields.items()]
    members = ",\n".join(f"    {json.dumps(member)}" for member in (pair, *others))
    lines.append(f'  "members": [\n{members}\n  ]')
    return {MANIFEST: "{\n" + ",\n".join(lines) + "\n}\n"}


def drafts() -> Iterator[Draft]:
    for listed in outputs("feed_indicators.txt"):
        output = listed._replace(dataset_ref=MANIFEST, scale=_SCALES.get(listed.kind, 1))
        draft = coarse_draft(output) if output.uses_platform_math else value_draft(output)
        yield replace(draft, options=_data(listed.dataset_ref) | draft.options)
    yield from _costs()
    yield from _strategies()


def _data(tables: str) -> Json:
    return {"data": {name: f"{MANIFEST}#{name}" for name in tables.split()}}


def _draft(case_id: str, phrase: str, tables: str, **parts: Any) -> Draft:
    return Draft(case_id, f"Pins {phrase}.", MANIFEST, strategy(**parts), _data(tables))


def _costs() -> Iterator[Draft]:
    long: Json = {"entry": ALWAYS, "exit": held_for(20)}
    short: Json = {"short_entry": ALWAYS, "exit": held_for(20)}
    yield _draft("funding-long", "the funding of long positions", "derivs", **long, costs=_FUNDING)
    yield _draft(
        "funding-short", "the funding of short positions", "derivs", **short, costs=_FUNDING
    )
    yield _draft(
        "spread-at-open",
        "half the spread paid on fills at the open",
        "books",
        **long,
        costs=_SPREAD,
    )
    yield _draft(
        "spread-at-close",
        "half the spread paid on short sales and covers at the close",
        "books",
        **short,
        costs=_SPREAD,
        execution={"fill_timing": "close"},
    )


def _strategies() -> Iterator[Draft]:
    yield _draft(
        "pairs-bands",
        "one leg of a pair, traded back from the bands of its spread",
        "reference",
        indicators={"bands": indicator("SpreadBollingerBands", 20, 1.5)},
        entry={"lt": ["bands.percent_b", 0]},
        exit={"gt": ["bands.percent_b", 0.5]},
        short_entry={"gt": ["bands.percent_b", 1]},
        short_exit={"lt": ["bands.percent_b", 0.5]},
        costs=_FEES,
    )
    yield _draft(
        "basis-carry",
        "a perpetual sold at a premium and bought at a discount, with its funding",
        "derivs",
        indicators={"basis": indicator("FundingBasis")},
        entry={"lt": ["basis", -0.0002]},
        exit={"gt": ["basis", 0]},
        short_entry={"gt": ["basis", 0.0002]},
        short_exit={"lt": ["basis", 0]},
        costs=_FEES | _FUNDING,
    )
    yield _draft(
        "order-flow",
        "a purchase when takers buy into a book that leans to the bid, paying the spread",
        "trades books",
        indicators={
            "flow": indicator("TradeImbalance", 30),
            "book": indicator("OrderBookImbalanceTopN", 3),
        },
        entry={"all": [{"gt": ["flow", 0.15]}, {"gt": ["book", 0]}]},
        exit={"lt": ["flow", 0]},
        costs=_FEES | _SPREAD,
        execution={"fill_timing": "close"},
    )
    yield _draft(
        "breadth-momentum",
        "a position held while the advance/decline line is above that of five bars before",
        "sections",
        indicators={"line": indicator("AdvanceDecline")},
        entry={"gt": ["line", prev("line", 5)]},
        exit={"lt": ["line", prev("line", 5)]},
        costs=_FEES,
    )
