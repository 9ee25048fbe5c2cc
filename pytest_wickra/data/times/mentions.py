"""Zones that a file mentions apart from its times of day: in a heading, a title or a column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from pytest_wickra.data import arrays
from pytest_wickra.data.columns.names import local_zone_in, named
from pytest_wickra.data.raw_table import Column, RawTable

_LOCAL_OFFSET = re.compile("[+-](?!00:00)[0-9]{2}:[0-9]{2}")
_ABBREVIATION = r"\b(?!GMT|UCT|DST|LAST|EAST)(?:[A-Z]{2,3}T|MES?Z|WIB)\b"
_OFFSET = r"[+\N{MINUS SIGN}-](?!00?(?::?00)?\b)[01]?[0-9](?::?[0-9]{2})?\b"
_LIKE_A_ZONE = re.compile(rf"{_ABBREVIATION}|(?:^|(?<=UTC)|(?<=GMT)){_OFFSET}")
_IN_BRACKETS = re.compile(r"[(\[](.*)[)\]]")
_AFTER_MIDNIGHT = re.compile(r"[T ](?:00?|12):?00(?::?00(?:\.0+)?)?(?: ?AM)? ?(.*)")
_PLAIN_UTC = re.compile(r"\(?(?:UTC|GMT)\b(?! ?[+\N{MINUS SIGN}/-])", re.I)
# As in `UTC Time`, `timestamp_utc` and `Time (GMT)`, but not `Time (GMT Summer Time)`.
_UTC_HEADING = re.compile(r"^\W?(?:utc|gmt)[ _]?[a-z]+\W?$|(?:utc|gmt)[)\]]?\W?$", re.I)
_MOST_ZONES = 100


@dataclass(frozen=True)
class Mention:
    text: str
    # False for what only may be the zone of the times.
    is_certain: bool = True


def mentioned_zone(table: RawTable, date: Column, clock: Column | None) -> Mention | None:
    """A zone other than UTC."""
    if table.zone_remark:
        return Mention(table.zone_remark)
    heading, zone_column = (clock or date).label, _zone_column(table)
    if zone := local_zone_in(heading):
        return Mention(zone)
    first = zone_column[0] if zone_column else ""
    if zone := local_zone_in(first):
        return Mention(zone)
    if _UTC_HEADING.search(heading):
        return None  # A column of offsets then gives those of the exchange.
    if _LOCAL_OFFSET.fullmatch(first):
        return Mention(first, is_certain=not _UTC_HEADING.search(date.label))
    for texts in _places_of_a_zone(table, date, clock, zone_column):
        if zone := next(filter(None, map(_possible_zone, texts)), None):
            return Mention(zone, is_certain=False)
        if any(map(_PLAIN_UTC.match, texts)):
            break
    return None


def _places_of_a_zone(
    table: RawTable, date: Column, clock: Column | None, zone_column: list[str]
) -> Iterator[list[str]]:
    """What stands in each, from the nearest to the time of day outwards."""
    yield _IN_BRACKETS.findall((clock or date).label)
    yield zone_column
    if clock:
        yield [*_IN_BRACKETS.findall(date.label), local_zone_in(date.label) or ""]
    yield list(table.zone_titles)
    if clock and len(date.values):
        yield _AFTER_MIDNIGHT.findall(date.cell(0))


def _possible_zone(text: str) -> str | None:
    if _PLAIN_UTC.match(text):
        return None
    like = _LIKE_A_ZONE.search(text)
    return local_zone_in(text) or (like[0] if like else None)


def _zone_column(table: RawTable) -> list[str]:
    """Its different values, the first one first: a file from London says GMT until the spring."""
    found = named(table.names or (), "zone")
    if not found or not table.sample(found[0][0]):
        return []
    column = table.column(found[0][0])
    values = column.pick(~column.missing()).values.cast(pa.string())
    return arrays.distinct(values)[0][:_MOST_ZONES]
