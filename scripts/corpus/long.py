"""Long series, simulated when a case needs them: only their manifests are stored."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from scripts.corpus.draft import COMPACT, Draft
from scripts.corpus.strategies import FAMILIES

_BAR_SECONDS = 60


class LongRun(NamedTuple):
    family: str
    preset: str
    bars: int
    seed: int

    @property
    def dataset_ref(self) -> str:
        return f"long-{self.preset}-{self.bars}.sim.json"


_RUNS = (
    LongRun("trend-adx", "clustering", 100_000, 11),
    LongRun("reversion-bollinger", "chop", 100_000, 12),
    LongRun("breakout-turtle", "gaps", 100_000, 13),
    LongRun("momentum-macd", "cycle", 100_000, 14),
    LongRun("trend-ema-cross", "range", 1_000_000, 15),
)


def manifests() -> dict[str, str]:
    return {run.dataset_ref: json.dumps(_manifest(run), indent=2) + "\n" for run in _RUNS}


def drafts() -> Iterator[Draft]:
    for run in _RUNS:
        family = FAMILIES[run.family]
        # A fixed stake and ample capital keep costs from wearing the account down to nothing.
        changes = {"timeframe": "1m", "sizing": {"type": "fixed_cash", "cash": 10_000}}
        yield Draft(
            f"{run.family}-{run.bars}-bars",
            f"Pins {family.phrase}, over {run.bars:,} bars.",
            run.dataset_ref,
            family.strategy | changes,
            COMPACT | {"capital": 1_000_000},
        )


def _manifest(run: LongRun) -> dict[str, object]:
    return {
        "preset": run.preset,
        "symbol": "SIM",
        "seed": run.seed,
        "duration_seconds": run.bars * _BAR_SECONDS,
        # A few quotes and trades make a good candle, and are quick to simulate.
        "book_update_interval_ms": 15_000,
        "trade_intensity_base": 8,
    }
