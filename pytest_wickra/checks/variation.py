"""A small change to a series of candles, with a text form that can be given on a command line."""

import re
from dataclasses import dataclass

import numpy as np

from pytest_wickra.candles import Candles
from pytest_wickra.errors import WickraError

_BASIS_POINT = 1e-4
_SEED = re.compile(r"seed=\+(\d{1,9})")
_JITTER = re.compile(r"jitter=(\d{1,4})bp@(\d{1,9})")
_DROP = re.compile(r"drop=(\d{1,9})(?:-(\d{1,9}))?")
_GAP = re.compile(r"gap=([+-]?\d{1,4})bp@(\d{1,9})")


@dataclass(frozen=True)
class Variation:
    """Bars are numbered as in the unchanged series."""

    # Every price moves by up to this many basis points.
    jitter: int = 0
    jitter_seed: int = 0
    # The first and the last bar of each run that is left out.
    drops: tuple[tuple[int, int], ...] = ()
    # A bar, and the basis points by which all prices jump at its open.
    gaps: tuple[tuple[int, int], ...] = ()
    # Added to the seed of every manifest that the case reads, before any other change.
    seed_step: int = 0

    def __str__(self) -> str:
        parts = [f"seed=+{self.seed_step}"] if self.seed_step else []
        parts += [f"jitter={self.jitter}bp@{self.jitter_seed}"] if self.jitter else []
        parts += [f"drop={a}" if a == b else f"drop={a}-{b}" for a, b in self.drops]
        parts += [f"gap={size:+}bp@{bar}" for bar, size in self.gaps]
        return ",".join(parts) or "none"

    @classmethod
    def parse(cls, text: str) -> "Variation":
        jitter, seed, drops, gaps, seed_step = 0, 0, [], [], 0
        for part in [] if text == "none" else text.split(","):
            if match := _SEED.fullmatch(part):
                seed_step = int(match[1])
            elif match := _JITTER.fullmatch(part):
                jitter, seed = int(match[1]), int(match[2])
            elif match := _DROP.fullmatch(part):
                drops.append((int(match[1]), int(match[2] or match[1])))
            elif match := _GAP.fullmatch(part):
                gaps.append((int(match[2]), int(match[1])))
            else:
                raise WickraError(
                    f"{part!r} is no variation; one reads like jitter=25bp@7,drop=3-5,gap=-500bp@12"
                )
        return cls(jitter, seed, tuple(drops), tuple(gaps), seed_step)

    @property
    def changes_candles(self) -> bool:
        return bool(self.jitter or self.drops or self.gaps)

    def fits(self, bars: int) -> bool:
        """Whether each of its parts changes a series of this length."""
        spans = [*self.drops, *((bar, bar) for bar, _ in self.gaps)]
        has_its_bars = all(first <= last and first < bars for first, last in spans)
        return has_its_bars and (bars > 0 or not self.jitter)

    def apply(self, candles: Candles) -> Candles:
        """Made with + and * from raw random bits, so it is the same on every platform."""
        prices = np.stack([candles.open, candles.high, candles.low, candles.close])
        if self.jitter:
            bits = np.random.PCG64(self.jitter_seed).random_raw(prices.size) >> np.uint64(11)
            moves = bits.reshape(-1, 4).T * 2.0**-52 - 1
            prices *= 1 + moves * (self.jitter * _BASIS_POINT)
            prices[1], prices[2] = prices.max(axis=0), prices.min(axis=0)
        for bar, size in self.gaps:
            prices[:, bar:] *= 1 + size * _BASIS_POINT
        is_kept = np.ones(len(candles), dtype=bool)
        for first, last in self.drops:
            is_kept[first : last + 1] = False
        is_kept[0] |= not is_kept.any()
        varied = Candles(candles.time, prices[0], prices[1], prices[2], prices[3], candles.volume)
        return varied[is_kept]
