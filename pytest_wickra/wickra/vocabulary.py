"""Words to suggest for a misspelt one.

They decide nothing: whether a word is valid is asked of the installed engine, so one that is
missing here costs a hint and no more.
"""

_KEYS = """
    spec_version symbol ref_symbol timeframe indicators entry exit short_entry short_exit sizing
    costs risk execution warmup type params feed fraction qty cash target_vol lookback risk_pct
    maker_bps taker_bps funding slippage bps coef stop_loss_pct take_profit_pct trailing_stop_pct
    max_leverage max_position_pct liquidation order_type fill_timing limit_offset_pct
    stop_offset_pct latency_bars partial_fills max_participation
"""
KEYS = tuple(_KEYS.split())

_OPERATORS = """
    gt lt ge le eq ne cross_above cross_below between rising falling all any not in_position
    bars_since_entry price prev add sub mul div
"""
OPERATORS = tuple(_OPERATORS.split())

PRICES = ("open", "high", "low", "close", "volume", "hlc3", "ohlc4")

_OUTPUTS = """
    adf_stat adx arc_382 arc_500 arc_618 asia bars_to_next base bc bear_power body
    breakout_distance bull_power buy_risk close correlation countdown current d direction down eu
    fama fan_382 fan_500 fan_618 fast hedge_ratio height high histogram hvn imbalance inphase
    intercept intraday jaw k kst level_0 level_1000 level_1272 level_1414 level_1618 level_2000
    level_236 level_2618 level_382 level_500 level_618 level_786 lips long long_stop low lower
    lower_inner lower_outer lvn macd mama max median mid middle min minus minus_di mm0_8 mm1_8
    mm2_8 mm3_8 mm4_8 mm5_8 mm6_8 mm7_8 mm8_8 momentum net on_zone open overnight percent_b
    percentile pivot plus plus_di poc pp price price_high price_low quadrature r1 r2 r3 r4 ratio
    ratio_ma ratio_rsi resistance rsi_ma s1 s2 s3 s4 sell_risk setup short short_stop signal slow
    spread squeeze st1 st2 stddev stop_long stop_short strength support swing tc teeth total
    trailing_line up upper upper_inner upper_outer us vah val value width wt1 wt2
"""
OUTPUTS = tuple(_OUTPUTS.split())
