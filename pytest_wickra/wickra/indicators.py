"""What a wickra-backtest strategy uses, and facts about indicators that no probe run can tell."""

from typing import Any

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
