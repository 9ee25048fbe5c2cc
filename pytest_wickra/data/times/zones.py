"""Zones: those that a file mentions, and clocks that change. All times here are whole seconds."""

import datetime as dt
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import filterfalse

import numpy as np
import pyarrow as pa
from tzdata import IANA_VERSION

from pytest_wickra.data import arrays
from pytest_wickra.data.names import local_zone_in, named
from pytest_wickra.data.options import find_zone, zone_names
from pytest_wickra.data.raw_table import Column, RawTable
from pytest_wickra.data.times import DAY, Integers

_SIGN = "[+\N{MINUS SIGN}\N{EN DASH}-]"
_ABBREVIATION = r"\b(?!GMT|UCT|DST|LAST|EAST)(?:[A-Z]{2,3}T|MES?Z|WIB)\b"
_OFFSET = rf"{_SIGN}(?!00?(?::?00)?\b)[01]?[0-9](?::?[0-9]{{2}})?\b"
_LIKE_A_ZONE = re.compile(rf"{_ABBREVIATION}|(?:^|(?<=UTC)|(?<=GMT)){_OFFSET}")
# Not `GMT+1`, `GMT/local` or `GMT Summer Time`.
_PLAIN_UTC = re.compile(rf"\(?(?:UTC|GMT)\b(?! ?(?:{_SIGN}|/|summer|daylight))", re.I)
_SAYS_UTC = re.compile(r"(?i)\b(?:UTC|GMT)\b|\+00:?00")
_IN_BRACKETS = re.compile(r"[(\[](.*)[)\]]")
_AFTER_MIDNIGHT = re.compile(r"[T ](?:00?|12):?00(?::?00(?:\.0+)?)?(?: ?AM)? ?(.*)")
_WORD_FOR_TIME = re.compile(r"(?i)(?:open|start|trade)?[ _]?(?:date|time(?:stamp)?|\bts)|[()\[\]']")
_LOCAL_HEADING = re.compile(
    r"(?i)lo[ck]al|ortszeit|exchange|server|broker|summer|daylight|\b(?:nyc?|hk|uk)\b"
    "|beijing|北京|china|japan|korea|india|mumbai|german|frankfurt"
)
_MOST_ZONES = 100
_START = dt.datetime(1970, 1, 1)


@dataclass(frozen=True)
class Series:
    """For each row of a table, its exact wall-clock time and a number for its ticker."""

    nanos: Integers
    ticker: Integers


def zone_of_heading(heading: str) -> str | None:
    """Where it leaves no choice, as `Time (UTC+8)` does. `CST` stands for three zones."""
    zone = _beside_time(heading)
    is_exact = re.fullmatch("(?:UTC|GMT) ?[+-].+|[+-][0-9]{2}:[0-9]{2}|.+/.+", zone)
    return zone if is_exact and find_zone(zone) not in (None, dt.UTC) else None


def mentioned_zone(table: RawTable, date: Column, clock: Column | None) -> str | None:
    """What a heading, a title or a column says that may be the zone of the times, if not UTC."""
    heading, zone_column = (clock or date).label, _zone_column(table)
    if zone := table.zone_remark or local_zone_in(heading, heading.upper(), *zone_column[:1]):
        return zone
    # From the nearest to the time of day outwards. The first that says anything counts.
    places = [_remarks(heading), zone_column, _remarks(date.label), list(table.zone_titles)]
    if clock and len(date.values):
        places.append(_AFTER_MIDNIGHT.findall(date.cell(0)))
    for texts in places:
        if zone := next(filter(None, map(_possible_zone, texts)), None):
            return zone
        if any(map(_PLAIN_UTC.match, texts)):
            return None
    labels = heading, date.label, *filterfalse(_SAYS_UTC.search, table.zone_titles)
    local = (each for each in labels if _LOCAL_HEADING.search(_beside_time(each)))
    return next(local, "").strip("' ") or None


def _beside_time(heading: str) -> str:
    """`New York` in `New York Time`, and `utc` in `timestamp_utc`."""
    return _WORD_FOR_TIME.sub("", heading).strip(" _/,")


def _remarks(heading: str) -> list[str]:
    rest = _beside_time(heading)
    # Among capitals, `EXIT` looks like the abbreviation of a zone.
    rest = rest.lower() if heading.isupper() else rest
    utc = re.findall(r"(?i)(?:utc|gmt)$", rest)
    return [*_IN_BRACKETS.findall(heading), local_zone_in(heading) or rest, *utc]


def _possible_zone(text: str) -> str | None:
    if _PLAIN_UTC.match(text):
        return None
    place = re.sub(r"^(?:\w+ )?in | \(.*", "", text.strip())  # As in `shown in Chicago (CME)`.
    city = "/" + place.title().removesuffix(" Time").replace(" ", "_")
    if city not in ("/North", "/South", "/West") and any(n.endswith(city) for n in zone_names()):
        return place
    like = _LIKE_A_ZONE.search(text) or _LIKE_A_ZONE.search(place)
    return local_zone_in(text) or (like[0] if like else None)


def _zone_column(table: RawTable) -> list[str]:
    """Its different values, the first one first: a file from London says GMT until the spring."""
    found = named(table.names or (), "zone")
    if not found or not table.sample(found[0][0]):
        return []
    column = table.column(found[0][0])
    values = column.pick(~column.missing()).values.cast(pa.string())
    return arrays.distinct(values)[0][:_MOST_ZONES]


def utc_offsets(
    wall: Integers,
    zone: dt.tzinfo,
    column: Column,
    repeated_hour: str | None,
    series: Series | None,
) -> Integers:
    """The zone's offset at each wall-clock time, which come in file order."""
    days, day_of_row = np.unique(wall // DAY, return_inverse=True)
    at_start = np.array([_offset(zone, day * DAY, fold=0) for day in days.tolist()], np.int64)
    at_end = np.array([_offset(zone, (day + 1) * DAY, fold=1) for day in days.tolist()], np.int64)
    offsets: Integers = at_start[day_of_row]
    repeated: dict[int, list[int]] = {}
    for row in np.flatnonzero((at_start != at_end)[day_of_row]).tolist():
        before, after = (_offset(zone, int(wall[row]), fold) for fold in (0, 1))
        if before < after:
            cause = f"does not exist in {zone} (clocks went forward, by tzdata {IANA_VERSION})"
            fix = "check the option timezone, which also takes a fixed offset such as '-05:00'"
            raise column.refusal(row, f"{cause}; {fix}")
        if before > after:
            repeated.setdefault(int(day_of_row[row]), []).append(row)
        offsets[row] = before
    for rows in repeated.values():
        if series is None:
            oldest_first = rows[::-1] if wall[0] > wall[-1] else rows
            runs = [(oldest_first, np.flatnonzero(np.diff(wall[oldest_first]) <= 0))]
        else:
            runs = list(_runs_of_tickers(rows, series))
        for run, steps_back in runs:
            for row in _second_pass(run, steps_back, column, repeated_hour):
                offsets[row] = _offset(zone, int(wall[row]), fold=1)
    return offsets


def local_midnights(instants: Integers, zone: dt.tzinfo) -> Integers | None:
    """The local dates, if each instant is the start of a day in the zone."""
    midnights = []
    for instant in map(int, instants):
        moment = (_START + dt.timedelta(seconds=instant)).replace(tzinfo=dt.UTC)
        day = (moment.astimezone(zone).date() - _START.date()).days * DAY
        # Where the clocks skip midnight, this is also the day's first instant.
        if day - _offset(zone, day, fold=0) != instant:
            return None
        midnights.append(day)
    return np.array(midnights, np.int64)


def _runs_of_tickers(rows: list[int], series: Series) -> Iterator[tuple[list[int], Integers]]:
    """Each ticker's rows in the hour, oldest first, and where among them the clock steps back."""
    for ticker in np.unique(series.ticker[rows]):
        own = np.flatnonzero(series.ticker == ticker)
        if series.nanos[own[0]] > series.nanos[own[-1]]:
            own = own[::-1]
        in_hour = np.isin(own, rows)
        steps = np.diff(series.nanos[own[in_hour]])
        # Among ticks, an equal time is only the next trade.
        has_ties = (np.diff(series.nanos[own[~in_hour]]) == 0).any()
        steps_back = np.flatnonzero(steps < 0 if has_ties or (steps < 0).any() else steps <= 0)
        if (np.diff(np.flatnonzero(in_hour)) > 1).any():
            steps_back = np.arange(2)  # Series that no ticker column tells apart, or no order.
        yield own[in_hour].tolist(), steps_back


def _second_pass(
    rows: list[int], steps_back: Integers, column: Column, repeated_hour: str | None
) -> list[int]:
    """Of the rows in an hour that occurs twice, those after the clock was put back."""
    if len(steps_back) == 1:
        return rows[steps_back[0] + 1 :]
    twice = "occurs twice (clocks went back)"
    if len(steps_back):
        cause = f"{twice}, and the order of the rows does not tell the two hours apart"
        raise column.refusal(rows[0], f"{cause}; export the times in UTC or with their offsets")
    if repeated_hour is None:
        fix = "set the option repeated_hour to 'first' or 'second'"
        raise column.refusal(rows[0], f"{twice}, and the file has only one of the two; {fix}")
    return rows if repeated_hour == "second" else []


def _offset(zone: dt.tzinfo, wall: int, fold: int) -> int:
    offset = zone.utcoffset((_START + dt.timedelta(seconds=wall)).replace(fold=fold))
    return int(offset.total_seconds()) if offset else 0
