"""Simulated markets, saved as CSV so that any tool can read them."""

from typing import NamedTuple

from pytest_wickra.data.candles import Candles
from pytest_wickra.market import SimulationManifest
from pytest_wickra.market.reactor import candle_blocks, join_candles
from scripts.corpus.series import HOUR

_BARS = 500


class Market(NamedTuple):
    preset: str
    seed: int
    # Completes "... in".
    phrase: str

    @property
    def name(self) -> str:
        return self.preset.replace("_", "-")

    @property
    def dataset_ref(self) -> str:
        return f"market-{self.name}.csv"


MARKETS = (
    Market("bull", 1, "a rising market"),
    Market("bear", 2, "a falling market"),
    Market("range", 3, "a trading range"),
    Market("chop", 4, "a choppy market"),
    Market("clustering", 5, "calm and stormy spells"),
    Market("flash_crash", 6, "a flash crash"),
    Market("gaps", 7, "a market that jumps"),
    Market("illiquid", 8, "a thin market"),
    Market("cycle", 9, "a boom and bust"),
)


def datasets() -> dict[str, Candles]:
    return {market.dataset_ref: _simulate(market) for market in MARKETS}


def _simulate(market: Market) -> Candles:
    manifest = SimulationManifest.from_preset(
        market.preset,
        symbol="SIM",
        seed=market.seed,
        bar_seconds=HOUR,
        duration_seconds=_BARS * HOUR,
    )
    return join_candles(candle_blocks(manifest))
