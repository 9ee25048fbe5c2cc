"""What reports call their parts. No other module guesses the meaning of a key."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

# Bare names. In each list an earlier name wins over a later one.
TRADES = ("trades",)
FILLS = ("fills", "transactions")
ORDERS = ("orders",)
POSITIONS = ("positions", "position", "weights")
METRICS = ("metrics", "stats")
INITIAL_CAPITAL = ("initialcapital",)
EQUITY = ("equity", "equitycurve")
EQUITY_VALUE = ("equity", "value")
ROW_TIME = ("time", "timestamp", "datetime", "date", "entrytime", "exittime", "index")
SIZE = ("qty", "size", "quantity", "shares", "units", "contracts", "lots")
FILL_TIME = ("time", "timestamp", "datetime", "date", "dt", "index")
FILL_PRICE = ("price", "fillprice")
ENTRY = ("entrytime", "entrybar", "entrydate", "opentime")
EXIT = ("exittime", "exitbar", "exitdate", "closetime")
KNOWN_AT_ENTRY = ("entryprice", *SIZE)
SIDE = ("side", "direction", "dir", "sign")
FILL_SIDE = (*SIDE, "orderside", "action")
IS_LONG, IS_SHORT = ("islong", "long", "isbuy"), ("isshort", "short")
FEE = ("commission", "fees", "fee")
ENTRY_FEE, EXIT_FEE = ("entryfees", "entryfee"), ("exitfees", "exitfee")
STATUS = ("status",)
INSTRUMENT = ("instrument", "symbol", "ticker", "asset", "security")

# Under any other key, a column is the side if it holds nothing but these words.
SIDE_WORDS = {"long", "short", "buy", "sell"}
# In a list of fills, "long" may be the side of the position that a sale closes.
FILL_SIDE_WORDS = {"buy", "sell"}
SIDE_OF_WORD = {"long": "long", "buy": "long", "1": "long", "1.0": "long"}
SIDE_OF_WORD |= {"short": "short", "sell": "short", "-1": "short", "-1.0": "short"}
# Reasons for an exit: a resting order within the bar, and the end of the data.
PROTECTIVE_EXITS = ("stop_loss", "trailing_stop", "take_profit", "liquidation")
FINAL_EXIT = "end"

# The figures that sum a backtest up, the most important first, each with its usual names, the best
# first. These are patterns for a name's letters alone, as `maxdrawdown` for `Max. Drawdown [%]`.
_HEADLINES = (
    (
        "(total|net|cum|cumulative)?returns?",
        "(total|net)?(pnl|pl|profit|profitloss)|profittotal",
        "(final|end|ending)(equity|value|balance|capital)|equityfinal",
        "cagr|(ann|annual|annuali[sz]ed)returns?|returnann",
    ),
    ("sharpe(ratio)?", "(ann|annual|annuali[sz]ed)sharpe(ratio)?"),
    ("max(imum)?(drawdown|dd)|mdd", "drawdown"),
    ("(n|num|numberof|total)?trades|tradescount|tradecount",),
)
PROFIT_RANK, TRADES_RANK = 0, 3
_NOT_THE_NAME = re.compile(r"[\W_]|pct|percent(age)?")

_TIME_AND_COUNT_WORDS = {"time", "times", "timestamp", "timestamps", "ts", "date", "dates"}
_TIME_AND_COUNT_WORDS |= {"datetime", "at", "count", "counts", "bar", "bars"}
_COUNTED = {"trades", "orders", "fills", "wins", "losses", "days", "index"}
_DECISION_WORDS = {*POSITIONS, "pos", "weight", "signal", "signals", "score", "exposure", "held"}
_DECISION_WORDS |= {"holding", "holdings", "shares", "units", "allocation"}
_MONEY = re.compile("price|pnl|profit|gain|fee|comm|cost|slip|return|cash|equity|capital|balance")
_RETURNS = re.compile(r"(strategy|strat|portfolio|port|daily|net|log)?(returns?|rets?)|strategy")
_RESULT_OF_TRADING = re.compile(
    r".*(equity|cash|balance|capital|wealth|drawdown|pnl|profit|turnover)(curve|pct|usd|value|index)?"
    r"|nav|fees?|costs?|commissions?|(portfolio|account|total)value"
    r"|(cum|total|compound).*(returns?|rets?|fees?|costs?|strategy)"
    r"|c(returns?|strategy)|buy(and|&)?hold|benchmark"
)
_WORTH = (
    "(strategy|portfolio|account|total)?(equity|wealth|nav)(curve)?|(portfolio|account|total)value"
)
# What a column with the account's curve is called, the surest first.
_CURVES = (
    _WORTH,
    "(c|cum|cumulative)strat(egy)?(returns?|rets?|pnl)?|strat(egy)?cum(ulative)?(returns?|rets?)?",
    "(c|cum|cumulative)(returns?|rets?|pnl)|cum|cumulative|capital|balance",
)
_PROFIT = "(strategy|strat|portfolio|daily|net|total)?(pnl|p&l|profit)"
# Running sums of returns, the market's too. One of volume may well be a signal.
_RUNNING_RETURN = re.compile(
    r"(cum|cumulative)(market|benchmark|asset|stock|buy(and|&)?hold|growth|gain|performance)"
    r"|(market|benchmark|strategy|returns?|rets?)(cum|cumulative)(returns?|rets?)?"
)
_SMALLEST_EPOCH = 10**8
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|#")
_ROW_LABEL = re.compile(r"-?[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}.*")


@lru_cache(maxsize=256)
def bare(key: str) -> str:
    """`entry_time`, `EntryTime` and `entry time` are one name."""
    return key.replace("_", "").replace(" ", "").lower()


def find_key(keys: Iterable[str], names: Sequence[str]) -> str | None:
    """The key that spells the first of these bare names."""
    spelling = {bare(key): key for key in sorted(keys)}
    return next((spelling[name] for name in names if name in spelling), None)


def is_returns(key: str) -> bool:
    return _RETURNS.fullmatch(bare(key)) is not None


def is_result_of_trading(key: str) -> bool:
    """The account, its returns and its costs, as opposed to what was decided."""
    name = bare(key)
    if name.endswith(("takeprofit", "rebalance")):
        return False
    patterns = _RETURNS, _RESULT_OF_TRADING, _RUNNING_RETURN, *_CURVES
    return any(re.fullmatch(pattern, name) for pattern in patterns)


def is_worth(key: str) -> bool:
    """The equity under any of its names, such as `Portfolio Value`."""
    return re.fullmatch(_WORTH, bare(key)) is not None


def is_gain(key: str) -> bool:
    """The account's curve or its profit, under any name that means nothing else."""
    patterns = () if bare(key) in ("balance", "capital") else (*_CURVES, _PROFIT)  # May be cash.
    return any(re.fullmatch(pattern, bare(key)) for pattern in patterns)


def is_of_strategy(key: str) -> bool:
    return not {"strategy", "strat"}.isdisjoint(_words(key))


def is_decision(key: str) -> bool:
    return not _DECISION_WORDS.isdisjoint(_words(key)[-1:])


def is_drawdown(key: str) -> bool:
    return not {"drawdown", "drawdowns", "dd", "underwater"}.isdisjoint(_words(key))


def find_curve(keys: Sequence[str]) -> str | None:
    """The key of the equity, or of the compounded returns that stand for it."""
    found = (key for pattern in _CURVES for key in keys if re.fullmatch(pattern, bare(key)))
    return next(found, None)


def is_money(key: str) -> bool:
    return _MONEY.search(bare(key)) is not None


@lru_cache(maxsize=1024)
def headline_place(key: str) -> tuple[int, int] | None:
    """The figure's rank in `_HEADLINES`, and the name's place among those of that rank."""
    letters = _NOT_THE_NAME.sub("", key.lower())
    for rank, patterns in enumerate(_HEADLINES):
        for place, pattern in enumerate(patterns):
            if re.fullmatch(pattern, letters):
                return rank, place
    return None


def row_order(label: str) -> tuple[int, str]:
    """Sorts numbers by their value and dates by their text."""
    is_number = len(label) < 20 and label.removeprefix("-").isdecimal()
    return int(label) if is_number else 0, label


def is_row_label(key: str) -> bool:
    """A date or a whole number, as a pandas Series has for keys."""
    return _ROW_LABEL.fullmatch(key) is not None


def is_time_or_count(key: str, old: Any, new: Any) -> Any:
    """Of two numbers or two arrays: whether they stay exact, even as floats."""
    is_counted = not _COUNTED.isdisjoint(_words(key))
    is_epoch = (abs(old) >= _SMALLEST_EPOCH) & (abs(old) < 2**53)
    return names_time_or_count(key) | ((old % 1 == 0) & (new % 1 == 0) & (is_counted | is_epoch))


def names_time_or_count(key: str) -> bool:
    words = _words(key)
    return bool(words) and (words[-1] in _TIME_AND_COUNT_WORDS or words[0] in ("num", "n", "#"))


@lru_cache(maxsize=1024)
def _words(key: str) -> list[str]:
    words = [word.lower() for word in _WORD.findall(key)]
    return words[:-1] if len(words) > 1 and words[-1] in ("s", "ms", "us", "ns", "utc") else words
