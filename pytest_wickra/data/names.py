"""The names that columns go by. In each list, an earlier name wins over a later one."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

PRICES = ("open", "high", "low", "close")

# What programs write for no value.
_NULL_WORDS = ("null", "nan", "na", "n/a", "#n/a", "#n/a n/a", "none", "nat", "<na>", "nil", "\\n")
NULLS = ["", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "NaN", "NaT"]
NULLS += [case(word) for word in _NULL_WORDS for case in (str.lower, str.upper, str.title)]

# The roles of the columns of trades, books, derivatives and cross-sections.
TRADE = ("price", "size", "side")
SECTION = ("change", "volume", "new_high", "new_low")
DERIV_PRICES = ("mark_price", "index_price", "futures_price")
# Each holds until the next row that has a value.
DERIV_STATES = ("funding_rate", *DERIV_PRICES, "open_interest", "long_size", "short_size")
# Each counts what happened since the row before.
DERIV_FLOWS = ("taker_buy_volume", "taker_sell_volume", "long_liquidation", "short_liquidation")
SETTLED_RATE = "settled_rate"
BOOK_ROLE = re.compile(r"(bid|ask)_(price|size)_([1-9][0-9]{0,3})")


def book_level(level: int) -> tuple[str, ...]:
    """The best level is 1."""
    return f"bid_price_{level}", f"bid_size_{level}", f"ask_price_{level}", f"ask_size_{level}"


# Deeper levels of a book are roles too.
FEED_ROLES = (*TRADE, *book_level(1), *DERIV_STATES, *DERIV_FLOWS, SETTLED_RATE, *SECTION)


def is_feed_role(role: object) -> bool:
    return role in FEED_ROLES or BOOK_ROLE.fullmatch(str(role)) is not None


def is_feed_price(role: str) -> bool:
    return role in ("price", *DERIV_PRICES) or role.startswith(("bid_price_", "ask_price_"))


def is_feed_size(role: str) -> bool:
    return role == "size" or role.startswith(("bid_size_", "ask_size_"))


@lru_cache(maxsize=1024)
def squashed(name: str) -> str:
    """Without case, accents, spacing, punctuation or numbering: `1. Open` is `open`."""
    unnumbered = re.sub(r"^[0-9]+[a-z]?\. ", "", name[:200])
    return "".join(c for c in unicodedata.normalize("NFKD", unnumbered).casefold() if c.isalnum())


def _aliases(names: str) -> tuple[str, ...]:
    return tuple(map(squashed, names.split()))


ALIASES = {
    "open": _aliases(
        "open openprice priceopen opening openingprice opnpric o first eröffnung eroeffnung "
        "eröffn eröffnungskurs erster ouverture ouv apertura abertura otwarcie 开盘 开盘价 始値 "
        "pxopen"
    ),
    "high": _aliases(
        "high highprice pricehigh highest highestprice hghpric h hi max hoch höchstkurs tageshoch "
        "haut plushaut máximo máxima massimo hoog najwyzszy 最高 最高价 高値 pxhigh"
    ),
    "low": _aliases(
        "low lowprice pricelow lowest lowestprice lwpric l lo min tief tiefstkurs tagestief "
        "bas plusbas mínimo mínima laag najnizszy 最低 最低价 安値 pxlow"
    ),
    "close": _aliases(
        "close closeprice priceclose closing closingprice clspric closelast c schluss schlusskurs "
        "clôture fermeture cierre fechamento chiusura slot zamkniecie 收盘 收盘价 終値 "
        "last lastprice latest ltp price zuletzt letzter dernier último pxlast"
    ),
    "volume": _aliases(
        "volume vol v realvolume basevolume baseassetvolume volumebase totalvolume tradedvolume "
        "volumetraded totaltradedquantity tottrdqty ttltradgvol sharestraded noofshares qty "
        "quantity volumen volumi stück stücke wolumen 成交量 出来高 pxvolume tickvolume tickvol"
    ),
    "time": _aliases(
        "opentime timeopen opentimestamp starttime start startedat windowstart periodstart "
        "timeperiodstart begin beginsat tsevent unix unixtime unixtimestamp epoch timestamp "
        "datetime gmttime utctime localtime time ts t mts date tradedate tradingdate tradingday "
        "traddt dtyyyymmdd dt day datum zeit uhrzeit fecha hora data heure ora czas "
        "日期 时间 日付 dates startdate month week period index"
    ),
    "zone": _aliases("timezone tz zone"),
    "ticker": _aliases(
        "ticker symbol tckrsymb sym pair instrument instrumentname instid productid contract "
        "tscode isin code name instrumentid"
    ),
}
# Single words of a name, as `words_of` gives them: of a price that belongs to no bar, and of a
# number that measures nothing.
QUOTE_WORDS = frozenset({"bid", "ask", "price"})
LABEL_WORDS = frozenset(
    {"id", "level", "split", "splits", "time", "timestamp", "date"}
    | {"year", "month", "weekday", "hour", "minute"}
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+|[^\W_]+")
# MetaTrader's `#US30` starts like a comment.
MARKED_TICKER = r"#[A-Z][\w.&/+-]*"
_UNITS = "utc|gmt|ms|s|sec|us|ns|iso"
_LOCAL_ZONE = re.compile(
    r"\b(?:[ECMP][SD]?T|[CEW]ES?T|BST|IST|JST|KST|HKT|SGT|MSK|AE[SD]T|Eastern|Central|Pacific"
    r"|(?:UTC|GMT) ?[+-] ?0?[1-9][0-9:]*|(?:America|Europe|Asia|Australia|Africa|US)/\w+)\b"
)


def named(names: Sequence[str], role: str) -> list[list[int]]:
    """The columns under each of the role's aliases that is in use, best alias first."""
    keys = [_time_key(name) if role == "time" else squashed(name) for name in names]
    # Where single letters come in both cases, `t` is the time and `T` is something else.
    for at, name in enumerate(names):
        if len(name) == 1 and name.isupper() and name.lower() in names:
            keys[at] = ""
    found = ([at for at, key in enumerate(keys) if key == alias] for alias in ALIASES[role])
    return [columns for columns in found if columns]


def words_of(name: str) -> list[str]:
    """`BidPrice_1` has `bid`, `price` and `1`."""
    return [word.lower() for word in _WORD.findall(name)]


def spells_out_a_close(names: Sequence[str]) -> bool:
    """Without one, the short aliases may be tickers, as `C` and `V` are."""
    return any(squashed(name) in ("close", "price") for name in names)


def price_families(names: Sequence[str]) -> dict[str, dict[str, int]]:
    """Sets of four prices that share a qualifier, such as `bid` in `BidOpen` or `Open (Bid)`."""
    families: dict[str, dict[str, int]] = {}
    for at, name in enumerate(names):
        key = squashed(name)
        for role in (*PRICES, "volume"):
            if role in key:
                families.setdefault(key.replace(role, "", 1), {})[role] = at
            elif name.endswith(f".{role[0]}"):
                families.setdefault(key[:-1], {})[role] = at
    return {
        qualifier: family
        for qualifier, family in families.items()
        if all(role in family for role in PRICES) and len(set(family.values())) == len(family)
    }


def is_header(cells: Sequence[str]) -> bool:
    keys = set(map(squashed, cells))
    known = sum(not keys.isdisjoint(ALIASES[role]) for role in PRICES)
    return known >= 3 or bool(price_families(cells))


def is_numbering(cells: Sequence[str]) -> bool:
    """pandas numbers the columns that have no names, but for the index."""
    numbers = list(cells[1:] if cells and not cells[0] else cells)
    return len(numbers) >= len(PRICES) and numbers == [str(at) for at in range(len(numbers))]


def is_unnamed(key: str) -> bool:
    """pandas reads a column without a name as `Unnamed: 0`, and may have saved it so."""
    return bool(re.fullmatch("|unnamed[0-9]*", key))


def is_ticker_name(name: str) -> bool:
    return squashed(name) in (*ALIASES["ticker"], "cusip", "sedol", "wkn")


def local_zone_in(*texts: str) -> str | None:
    """The first zone other than UTC that headings such as `Time (EET)` mention."""
    zones = (_LOCAL_ZONE.search(text if "/" in text else text.replace("_", " ")) for text in texts)
    return next((zone[0] for zone in zones if zone), None)


def _time_key(name: str) -> str:
    """`Time (EET)`, `timestamp_ms`, `hd.ts_event` and `('Date', '')` without their remarks."""
    bare = re.sub(r"^\w+\.(?=\w)|(?<=.)[(\[].*", "", name[:200])
    key = squashed(_LOCAL_ZONE.sub("", bare))
    keys = squashed(name), key, re.sub(f"({_UNITS})$", "", key)
    return next((key for key in keys if key in ALIASES["time"]), "")
