"""What a file says of the zone of its times: in a heading, a column, a title or a footer."""

import datetime as dt
import re
from functools import cache

import pyarrow as pa

from pytest_wickra.data import arrays
from pytest_wickra.data.names import local_zone_in, named
from pytest_wickra.data.options import find_zone, zone_names
from pytest_wickra.data.raw_table import Column, RawTable

_SIGN = "[+\N{MINUS SIGN}\N{EN DASH}-]"
_OFFSET = rf"{_SIGN}(?!00?(?::?00)?\b)[01]?[0-9](?::?[0-9]{{2}})?\b"
# Many a ticker looks like one, so it counts only where a zone is expected.
_ABBREVIATION = r"\b(?!GMT|UCT|DST|LAST|EAST)(?:[A-Z]{2,3}T|MES?Z|WIB)\b"
_PLACE = (
    r"(?i:lo[ck]al|ortszeit|exchange|server|broker|summer|daylight|\b(?:nyc?|hk|uk)\b"
    "|beijing|北京|日本|한국|china|japan|korea|india|mumbai|german|frankfurt)"
)
_NOT_CITIES = {"North", "South", "East", "West", "Center", "General"}

# In headings and in a column of zones.
_LIKE_A_ZONE = re.compile(rf"{_ABBREVIATION}|(?:^|(?<=UTC)|(?<=GMT)){_OFFSET}")
_IN_BRACKETS = re.compile(
    r"[(\[\N{FULLWIDTH LEFT PARENTHESIS}](.*)[)\]\N{FULLWIDTH RIGHT PARENTHESIS}]"
)
_AFTER_MIDNIGHT = re.compile(r"[T ](?:00?|12):?00(?::?00(?:\.0+)?)?(?: ?AM)? ?(.*)")
_WORD_FOR_TIME = re.compile(r"(?i)(?:open|start|trade)?[ _]?(?:date|time(?:stamp)?|\bts)|[()\[\]']")
# Those of a notation or of a bar. Any other name in a heading's brackets may be that of a place.
_OF_NO_ZONE = (
    r"(?i:[aymdhstfzju]+|\w*sec(?:ond)?s?|min(?:ute)?s?|hour(?:s|ly)?|unix|epoch|iso|rfc|format|pm"
    r"|posix|excel|毫?秒"
    r"|date|time(?:stamp)?|utc|gmt|bar|candle|period|interval|bid|ask"
    r"|(?:open|start|begin|clos|end)(?:e|n?ing)?|daily)"
)
_MOST_ZONES = 100

# In prose.
_STATES_UTC = re.compile(
    r"""(?ix)
    (?: \b (?:time[ -]?zone|tz|zeitzone)                                 # The time zone
        (?: [ -] (?:used|is|set|to|naive|aware|timestamps|in|of|for|all|the|data|always) )*
        \W*                                                              #   is set to
      | \b (?:(?:exchange|server)[ ])? time(?:stamp)?s?                  # Times
        (?: [ ] (?:are|is|in) )* \W* )?                                  #   are in
    (?: \b (?:Etc/)? (?:UTC|GMT|Zulu|Coordinated[ ]Universal|Greenwich[ ]Mean) \b | \B \+00:?00 \b )
    (?: (?:[ ]?[+-]|[ ]?offset\W+) 00? (?::?00)? (?![:.]?[0-9]) )?       #   +00:00
    (?: [ ] time (?:[ ]?zone|stamp)? s? \b )?                            #   time
    (?: \W+ (?:no|not|without|converted[ ]from) (?:[ ][\w/]+){1,3} )?    #   (no DST)
    """
)
_UTC_MARK = "\0"
_SURELY_A_ZONE = re.compile(
    r"(?i:\b(?:time[ -]?zone|tz|(?:gmt|utc)offset|summer ?time|daylight|dst)\b"
    r"|zeitzone|sommerzeit|ortszeit)|(?:北京|日本)[时時]"
    r"|\b(?:America|Europe|Asia|Africa|Australia|US)/[A-Z][a-z]"
    r"|\b(?:[ECMP][SD]T|[CEW]ES?T|MES?Z|[BIJK]ST|AE[SD]T|HKT|SGT|MSK)\b"
    # These are words and tickers too, but not in brackets or after a time of day.
    r"|(?:\(|:[0-9]{2} ?(?i:[ap]m)? )(?:[ECP]T|Eastern|Central|Pacific)\b(?! \w)"
)
_NO_BAR_LENGTH = r"(?![ -]?(?i:min|m\b|sec|day))"
_SHIFT = re.compile(
    rf"(?<![\w.:]){_OFFSET}|{_UTC_MARK} ?{_SIGN} ?[0-9]{{1,2}}\b{_NO_BAR_LENGTH}"
    r"|(?i:\b(?:offset\b(?!\W+0\b)|ahead of|behind|plus|minus|summer|winter|local)\b)"
)
_TIMES = (
    r"(?i:(?:(?<!real.)|(?=time \())\b(?:date)?time(?:stamp)?s?\b"
    r"(?![ -](?:series|frame|interval|period|range|bars|(?:and|&) (?:sales|price)(?!s? are))))"
)


def zone_of_heading(heading: str) -> str | None:
    """Where it leaves no choice, as `Time (UTC+8)` does. `CST` stands for three zones."""
    zone = _beside_time(heading)
    is_exact = re.fullmatch("(?:UTC|GMT) ?[+-].+|[+-][0-9]{2}:[0-9]{2}|.+/.+", zone)
    return zone if is_exact and find_zone(zone) not in (None, dt.UTC) else None


def mentioned_zone(table: RawTable, date: Column, clock: Column | None) -> str | None:
    """What may give the times another zone than UTC."""
    heading, zone_column = (clock or date).label, _zone_column(table)
    if zone := table.zone_remark or local_zone_in(heading, heading.upper(), *zone_column[:1]):
        return zone
    # From the nearest to the time of day outwards. The first place that says anything counts.
    places = [
        (_zone_in_label, _parts_of(heading)),
        (_zone_in_label, zone_column),
        (_zone_in_label, _parts_of(date.label)),
        (_zone_in_prose, list(table.remarks)),
        (_zone_in_label, _AFTER_MIDNIGHT.findall(date.cell(0)) if clock and date.values else []),
    ]
    for zone_in, texts in places:
        if zone := next(filter(None, map(zone_in, texts)), None):
            return zone
        if any(map(_is_only_utc, texts)):
            return None
    return next(filter(_may_name_a_place, (heading, date.label)), "").strip("' ") or None


def _may_name_a_place(heading: str) -> bool:
    # A name from a header of several rows is all in brackets: `('Date', 'Ticker')`.
    remarks = _IN_BRACKETS.findall(heading.lstrip("'\"("))
    words = re.findall(r"[^\W\d_]+", " ".join(remarks))
    names = [word for word in words if not (word.isascii() and word.islower())]
    is_unknown = not all(re.fullmatch(_OF_NO_ZONE, name) for name in names)
    return is_unknown or bool(re.search(_PLACE, _beside_time(heading)))


def _is_only_utc(text: str) -> bool:
    return bool(_STATES_UTC.fullmatch(text.strip('#()",;. \t')))


def _zone_in_prose(text: str) -> str | None:
    """Any sign of another zone counts, whatever else is said of UTC: `GMT (BST in summer)`."""
    rest = _STATES_UTC.sub(_UTC_MARK, text.replace("_", " "))
    is_of_times = _UTC_MARK in rest or re.search(_TIMES, rest)
    has_sign = _SURELY_A_ZONE.search(rest) or (
        is_of_times
        and (local_zone_in(rest) or _SHIFT.search(rest) or _time_of_place().search(rest))
    )
    return text.strip('#,;"\t ') if has_sign else None


def _zone_in_label(text: str) -> str | None:
    """In a cell of a column of zones, or in a part of a heading."""
    if _STATES_UTC.search(text) and (zone := _zone_in_prose(text)):
        return zone
    found = re.search(_city(), text.replace("_", " ")) or _LIKE_A_ZONE.search(text)
    return local_zone_in(text) or (found[0] if found else None)


@cache
def _city() -> str:
    zones = (name for name in zone_names() if "/" in name and not name.startswith("Etc/"))
    cities = {name.rpartition("/")[2].replace("_", " ") for name in zones} - _NOT_CITIES
    return rf"(?i:\b(?:{'|'.join(map(re.escape, sorted(cities)))})\b)"


@cache
def _time_of_place() -> re.Pattern[str]:
    """`Berlin time`, `times are the exchange's`, `(GMT) London` and `times are Swiss time`."""
    place = f"(?:{_PLACE}|{_ABBREVIATION}|{_city()})"
    return re.compile(
        rf"{place}\w*(?:'s)?[ -]{_TIMES}|{_TIMES}(?:(?: are| in)+\W)?[^,;|\t]{{0,60}}{place}"
        rf"|{_UTC_MARK}\W{{0,4}}{_city()}|{_TIMES} (?:are |in )+(?!{_OF_NO_ZONE} )[A-Z]\w+ time"
    )


def _beside_time(heading: str) -> str:
    """`New York` in `New York Time`, and `utc` in `timestamp_utc`."""
    return _WORD_FOR_TIME.sub("", heading).strip(" _/,")


def _parts_of(heading: str) -> list[str]:
    rest = _beside_time(heading)
    # Among capitals, `EXIT` looks like the abbreviation of a zone.
    rest = rest.lower() if heading.isupper() else rest
    utc = re.findall(r"(?i)(?:utc|gmt)$", rest)
    return [*_IN_BRACKETS.findall(heading), local_zone_in(heading) or rest, *utc]


def _zone_column(table: RawTable) -> list[str]:
    """Its different values, the first one first: a file from London says GMT until the spring."""
    found = named(table.names or (), "zone")
    if not found or not table.sample(found[0][0]):
        return []
    column = table.column(found[0][0])
    values = column.pick(~column.missing()).values.cast(pa.string())
    return arrays.distinct(values)[0][:_MOST_ZONES]
