"""A hypothesis strategy for wickra-backtest's strategy specs."""

from typing import Any

from hypothesis import strategies as st

from pytest_wickra.support.sampling import record, sampled, some_of

_Json = dict[str, Any]

_PERIOD = st.integers(2, 12)
_PRICE = record(price=sampled("close", "open", "high", "low", "hlc3", "ohlc4"))
_COMPARISONS = ("cross_above", "cross_below", "gt", "lt", "ge", "le")
_PERCENT = sampled(2.0, 0.25, 1.0, 5.0)
_SIZINGS = st.one_of(
    record(type=st.just("fixed_fraction"), fraction=sampled(0.95, 0.1, 0.5, 1.0, 2.0)),
    record(type=st.just("fixed_qty"), qty=sampled(1.0, 0.5, 25.0)),
    record(type=st.just("fixed_cash"), cash=sampled(1000.0, 250.0, 9000.0)),
    record(type=st.just("vol_target"), target_vol=sampled(0.01, 0.002, 0.05), lookback=_PERIOD),
    record(type=st.just("risk_per_trade"), risk_pct=sampled(1.0, 0.25, 3.0)),
)
_COSTS = some_of(
    taker_bps=sampled(5.0, 0.0, 25.0),
    maker_bps=sampled(2.0, 0.0, 10.0),
    slippage=record(type=st.just("fixed_bps"), bps=sampled(2.0, 15.0))
    | record(type=st.just("volume_impact"), coef=sampled(0.001, 0.05)),
)
_RISK = some_of(
    stop_loss_pct=_PERCENT,
    take_profit_pct=_PERCENT,
    trailing_stop_pct=_PERCENT,
    max_leverage=sampled(1.0, 2.0, 10.0),
    max_position_pct=sampled(50.0, 10.0, 100.0),
    liquidation=st.booleans(),
)


@st.composite
def strategy_specs(draw: st.DrawFn) -> _Json:
    """Valid wickra-backtest specs that need candles alone and no platform math.

    Rules compare like with like, so most specs trade within 100 bars at any level of price.
    """
    rules = _Rules(draw)
    spec: _Json = {"symbol": "TEST", "timeframe": "1h", "indicators": rules.indicators}
    spec |= {"entry": rules.entry(), "exit": rules.exit()}
    if draw(st.booleans()):
        spec["short_entry"] = rules.entry()
        if draw(st.booleans()):
            spec["short_exit"] = rules.exit()
    spec["sizing"] = draw(_SIZINGS)
    spec |= draw(some_of(costs=_COSTS, risk=_RISK, execution=_executions(), warmup=_PERIOD))
    if spec["sizing"]["type"] == "risk_per_trade":
        spec["risk"] = {"stop_loss_pct": draw(_PERCENT), **spec.get("risk", {})}
    return spec


@st.composite
def _executions(draw: st.DrawFn) -> _Json:
    order_type = draw(sampled("market", "limit", "stop", "stop_limit"))
    execution: _Json = {"order_type": order_type}
    for kind in ("limit", "stop"):
        if kind in order_type:
            execution[f"{kind}_offset_pct"] = draw(sampled(0.0, -0.1, 0.1, -0.5, 0.5))
    if order_type == "market" and draw(st.booleans()):
        execution["fill_timing"] = "close"
    else:
        execution |= draw(some_of(fill_timing=st.just("next_open"), latency_bars=sampled(1, 0, 3)))
    if draw(st.booleans()):
        execution |= {"partial_fills": True, "max_participation": draw(sampled(0.1, 0.01, 1.0))}
    return execution


class _Rules:
    """Draws conditions, and declares each indicator as a condition comes to use it."""

    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw
        self.indicators: _Json = {}

    def entry(self) -> _Json:
        signal = self._signal()
        match self._pick("plain", "any", "not", "all", "flat"):
            case "any":
                return {"any": [signal, self._signal()]}
            case "not":
                return {"not": signal}
            case "all":
                return {"all": [signal, {"ne": [{"price": "close"}, {"price": "open"}]}]}
            case "flat":
                return {"all": [{"in_position": False}, signal]}
        return signal

    def exit(self) -> _Json:
        age = {"bars_since_entry": {self._pick("ge", "gt", "eq"): self._pick(3, 1, 8)}}
        young = {"bars_since_entry": {self._pick("lt", "le"): 2}}
        match self._pick("plain", "age", "either", "held", "tie"):
            case "age":
                return age
            case "either":
                return {"any": [self._signal(), age]}
            case "held":
                return {"all": [{"in_position": True}, {"not": young}, self._signal()]}
            case "tie":
                return {"any": [{"eq": [{"price": "close"}, {"price": "low"}]}, age]}
        return self._signal()

    def _signal(self) -> _Json:
        comparison = self._pick(*_COMPARISONS)
        match self._pick("price", "oscillator", "slope", "between", "momentum", "volume"):
            case "price":
                return {comparison: [self._draw(_PRICE), self._price_line()]}
            case "oscillator":
                return {comparison: [self._oscillator(), self._pick(50.0, 40.0, 60.0)]}
            case "slope":
                return {self._pick("rising", "falling"): [self._price_line(), self._pick(1, 3)]}
            case "between":
                return {"between": [self._oscillator(), *self._pick((30.0, 70.0), (50.0, 100.0))]}
            case "momentum":
                return {comparison: self._momentum()}
        return {comparison: [{"price": "volume"}, {"prev": [{"price": "volume"}, 1]}]}

    def _price_line(self) -> Any:
        """An operand that follows the price."""
        match self._pick("average", "earlier", "band", "scaled", "offset"):
            case "earlier":
                return {"prev": [self._draw(_PRICE), self._pick(1, 2, 5)]}
            case "band":
                field = self._pick("upper", "middle", "lower")
                return f"{self._declare('Bollinger', self._draw(st.integers(5, 20)), 1.0)}.{field}"
            case "scaled":
                return {self._pick("mul", "div"): [self._average(), 1.001]}
            case "offset":
                part_of_range = {"mul": [self._declare("Atr", self._draw(_PERIOD)), 0.25]}
                return {self._pick("add", "sub"): [self._average(), part_of_range]}
        return self._average()

    def _average(self) -> str:
        return self._declare(self._pick("Sma", "Ema", "Wma"), self._draw(_PERIOD))

    def _oscillator(self) -> str:
        """An operand from 0 to 100."""
        kind, period = self._pick("Rsi", "Mfi", "Stochastic"), self._draw(_PERIOD)
        if kind == "Stochastic":
            return f"{self._declare(kind, period, 3)}.{self._pick('k', 'd')}"
        return self._declare(kind, period)

    def _momentum(self) -> list[Any]:
        period = self._draw(_PERIOD)
        if self._draw(st.booleans()):
            macd = self._declare("Macd", period, 2 * period, 4)
            return [f"{macd}.macd", f"{macd}.signal"]
        return [self._declare(self._pick("Roc", "Mom"), period), 0.0]

    def _declare(self, kind: str, *params: float) -> str:
        name = f"{kind.lower()}{params[0]}"
        self.indicators[name] = {"type": kind, "params": list(params)}
        return name

    def _pick(self, *values: Any) -> Any:
        return self._draw(sampled(*values))
