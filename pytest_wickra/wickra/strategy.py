"""Reads a wickra-backtest strategy, well formed or not: its rules, indicators and feeds.

Any engine may implement this format, as those that run the corpus do. Parameters in another
format have none of these. The tables hold facts about indicators that no probe run can tell.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

RULES = ("entry", "exit", "short_entry", "short_exit")
_LOOKING_BACK = ("prev", "rising", "falling")
# The engine refuses deeper JSON by itself.
_DEEPEST = 140

# An operator's path, its name, its argument, and how many bars back that is read.
Operation: TypeAlias = tuple[str, str, Any, int]

# These call the platform's math library, whose last bit differs between platforms (as of 0.2.0).
_PLATFORM_MATH = """
    AdaptiveCycle Alma AmihudIlliquidity AutocorrelationPeriodogram BandpassFilter
    BipowerVariation ChoppinessIndex Decycler DecyclerOscillator DemandIndex EhlersStochastic
    EmpiricalModeDecomposition EvenBetterSinewave EwmaVolatility Fama FisherRsi FisherTransform
    Frama Garch11 GarmanKlassVolatility GeometricMa HighpassFilter HilbertDominantCycle
    HistoricalVolatility HtDcPhase HtPhasor HtTrendMode HurstExponent InverseFisherTransform
    Jma JumpIndicator LinRegAngle LogReturn Mama PairSpreadZScore PairwiseBeta ParkinsonVolatility
    RealizedVolatility Reflex RegimeLabel RogersSatchellVolatility RoofingFilter SampleEntropy
    ShannonEntropy SineWave SineWeightedMa SpreadHurst SuperSmoother Trendflex
    UniversalOscillator VolatilityCone VolatilityOfVolatility WavePm YangZhangVolatility
"""
PLATFORM_MATH = frozenset(_PLATFORM_MATH.split())

# These take a bar's time for milliseconds, whatever it is.
_TIME_IN_MILLISECONDS = """
    AverageDailyRange OvernightGap OvernightIntradayReturn SeasonalZScore SessionHighLow
    SessionRange SessionVwap TurnOfMonth
"""
TIME_IN_MILLISECONDS = frozenset(_TIME_IN_MILLISECONDS.split())

# The engine takes every column for granted, so only we can tell that one is missing.
DERIV_COLUMNS = {
    "CalendarSpread": ("mark_price", "futures_price"),
    "FundingBasis": ("mark_price", "index_price"),
    "FundingImpliedApr": ("funding_rate",),
    "FundingRate": ("funding_rate",),
    "FundingRateMean": ("funding_rate",),
    "FundingRateZScore": ("funding_rate",),
    "LiquidationFeatures": ("long_liquidation", "short_liquidation"),
    "LongShortRatio": ("long_size", "short_size"),
    "OIPriceDivergence": ("open_interest", "mark_price"),
    "OIWeighted": ("open_interest", "mark_price"),
    "OiToVolumeRatio": ("open_interest", "taker_buy_volume", "taker_sell_volume"),
    "OpenInterestDelta": ("open_interest",),
    "OpenInterestMomentum": ("open_interest",),
    "PerpetualPremiumIndex": ("mark_price", "index_price"),
    "TakerBuySellRatio": ("taker_buy_volume", "taker_sell_volume"),
    "TermStructureBasis": ("index_price", "futures_price"),
}
SECTION_COLUMNS = dict.fromkeys(("HighLowIndex", "NewHighsNewLows"), ("new_high", "new_low"))

# By the engine's name for what an indicator consumes.
TABLES_OF_FEED = {
    "reference": ("reference",),
    "trade": ("trades",),
    "orderbook": ("books",),
    "trade_quote": ("trades", "books"),
    "derivatives": ("derivs",),
    "cross_section": ("sections",),
}


def operations(strategy: dict[str, Any]) -> list[Operation]:
    """Every operator of every rule, each before those inside it."""
    found: list[Operation] = []
    for rule in RULES:
        if isinstance(condition := strategy.get(rule), dict):
            _walk(condition, rule, 0, 0, found)
    return found


def references(strategy: dict[str, Any]) -> list[tuple[str, str]]:
    """The path and the text of every operand that names an indicator."""
    return [
        (f"{path}[{position}]", operand)
        for path, _, argument, _ in operations(strategy)
        if isinstance(argument, list | tuple)
        for position, operand in enumerate(argument)
        if isinstance(operand, str)
    ]


def _walk(node: dict[str, Any], parent: str, back: int, depth: int, found: list[Operation]) -> None:
    if depth > _DEEPEST:
        return
    for name, argument in node.items():
        path, reach = f"{parent}.{name}", back
        items = argument if isinstance(argument, (list, tuple)) else ()
        if name in _LOOKING_BACK and len(items) > 1 and isinstance(items[1], int):
            reach += max(items[1], 0)
        found.append((path, name, argument, reach))
        if isinstance(argument, dict):
            _walk(argument, path, reach, depth + 1, found)
        for position, inner in enumerate(items):
            if isinstance(inner, dict):
                _walk(inner, f"{path}[{position}]", reach, depth + 1, found)


def declared_indicators(strategy: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By name. One that is no object is empty."""
    declared = strategy.get("indicators")
    if not isinstance(declared, dict):
        return {}
    return {name: each if isinstance(each, dict) else {} for name, each in declared.items()}


def indicator_types(strategy: dict[str, Any]) -> list[str]:
    """The types that a strategy declares, sorted; none for a strategy of another shape."""
    types = [entry.get("type") for entry in declared_indicators(strategy).values()]
    return sorted({name for name in types if isinstance(name, str)})


def platform_math_types(strategy: dict[str, Any]) -> list[str]:
    entries = declared_indicators(strategy).values()
    uses = [(each.get("type"), each.get("params")) for each in entries]
    return sorted({str(kind) for kind, params in uses if uses_platform_math(kind, params)})


def uses_platform_math(kind: object, params: object) -> bool:
    # Jma raises a number to the power of its third parameter, and a square is one multiplication.
    if kind == "Jma" and isinstance(params, list | tuple) and list(params[2:3]) in ([1], [2]):
        return False
    return isinstance(kind, str) and kind in PLATFORM_MATH


@dataclass(frozen=True)
class Needs:
    pays_funding: bool
    pays_spread: bool
    fills_at_close: bool
    # Each column of `derivs` that is read, with a type that reads it.
    deriv_readers: dict[str, str]

    @property
    def takes_opening_book(self) -> bool:
        """The engine has one book to a bar, and a fill at the open must not pay a later spread."""
        return self.pays_spread and not self.fills_at_close


def needs_of(strategy: dict[str, Any]) -> Needs:
    return Needs(
        pays_funding=_member(strategy, "costs", "funding") is True,
        pays_spread=_member(strategy, "costs", "slippage", "type") == "spread",
        fills_at_close=_member(strategy, "execution", "fill_timing") == "close",
        deriv_readers={
            column: kind
            for kind in indicator_types(strategy)
            for column in DERIV_COLUMNS.get(kind, ())
        },
    )


def _member(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
