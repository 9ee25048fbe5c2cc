"""Named markets, as changes to the manifest's defaults. A released preset never changes."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from pytest_wickra.errors import ManifestError, did_you_mean
from pytest_wickra.support.validation import shown


def _fixed(**fields: Any) -> Mapping[str, Any]:
    return MappingProxyType(fields)


PRESETS: Mapping[str, Mapping[str, Any]] = _fixed(
    gbm=_fixed(burst_probability=0.0),
    bull=_fixed(drift=0.0002),
    # A high start leaves room to fall before the tick becomes coarse.
    bear=_fixed(drift=-0.0002, initial_mid=10_000.0),
    range=_fixed(mean_reversion=0.02),
    chop=_fixed(volatility=0.004, mean_reversion=0.3),
    clustering=_fixed(volatility_clustering=0.6, jump_probability=0.002),
    flash_crash=_fixed(
        regimes=(
            _fixed(bars=150),
            _fixed(bars=3, drift=-0.04, volatility_factor=6.0),
            _fixed(bars=12, drift=0.01, volatility_factor=3.0),
            _fixed(bars=335),
        ),
    ),
    gaps=_fixed(jump_probability=0.03, jump_size=0.015),
    illiquid=_fixed(
        initial_spread_bps=60.0,
        trade_intensity_base=1.0,
        lot_size=1.0,
        mean_trade_lots=5.0,
        book_depth=3,
    ),
    tiny_price=_fixed(
        initial_mid=1.2e-5,
        tick_size=1e-10,
        lot_size=1000.0,
        mean_trade_lots=10_000.0,
        volatility=0.004,
    ),
    cycle=_fixed(
        regimes=(
            _fixed(bars=200, drift=0.0005),
            _fixed(bars=100, volatility_factor=0.5),
            _fixed(bars=100, drift=-0.001, volatility_factor=2.0),
            _fixed(bars=100),
        ),
    ),
)


def preset_fields(name: object) -> Mapping[str, Any]:
    if isinstance(name, str) and name in PRESETS:
        return PRESETS[name]
    hint = did_you_mean(name, PRESETS) if isinstance(name, str) else ""
    raise ManifestError(f"unknown preset {shown(name)}{hint}; there are {', '.join(PRESETS)}")
