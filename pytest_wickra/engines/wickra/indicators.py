"""What a wickra-backtest strategy uses, and facts about indicators that no probe run can tell."""

from typing import Any

# These call the platform's math library, whose last bit differs between platforms (as of 0.2.0).
_PLATFORM_MATH = """
    AdaptiveCycle Alma AmihudIlliquidity AutocorrelationPeriodogram BandpassFilter
    BipowerVariation ChoppinessIndex Decycler DecyclerOscillator DemandIndex EhlersStochastic
    EmpiricalModeDecomposition EvenBetterSinewave EwmaVolatility Fama FisherRsi FisherTransform
    Frama Garch11 GarmanKlassVolatility GeometricMa HighpassFilter HilbertDominantCycle
    HistoricalVolatility HtDcPhase HtPhasor HtTrendMode HurstExponent InverseFisherTransform
    JumpIndicator LinRegAngle LogReturn Mama PairSpreadZScore PairwiseBeta ParkinsonVolatility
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


def indicator_types(strategy: dict[str, Any]) -> list[str]:
    """The types that a strategy declares, sorted; none for a strategy of another shape."""
    declared = strategy.get("indicators")
    if not isinstance(declared, dict):
        return []
    types = [entry.get("type") for entry in declared.values() if isinstance(entry, dict)]
    return sorted({name for name in types if isinstance(name, str)})


def platform_math_types(strategy: dict[str, Any]) -> list[str]:
    return [name for name in indicator_types(strategy) if name in PLATFORM_MATH]
