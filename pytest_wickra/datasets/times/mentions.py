"""Zones that a file mentions apart from its times: in a heading, a title or a column."""

import re
from dataclasses import dataclass

import pyarrow as pa

from pytest_wickra.datasets import arrays
from pytest_wickra.datasets.columns.names import local_zone_in, named
from pytest_wickra.datasets.raw_table import Column, RawTable

# These count only where a zone is expected, as some are tickers too.
_FURTHER_ZONE = re.compile(
    r"\b(?:NZ[SD]?T|A[CKW][SD]T|AET|[AHN][SD]T|BRS?T|MES?Z|SAST|IDT|TRT|GST|PKT|ICT|MYT|PHT|WIB)\b"
    r"|(?<![\w:-])[+-](?!00:?00)[01][0-9]:?(?:00|30|45)(?![\w.:])"
)
_LIKE_A_ZONE = re.compile(r"\b(?!GMT|UCT)[A-Z]{2,4}T\b|^[+-](?:[1-9]|1[0-4])$")
_UTC = re.compile("(?<![a-z])(?:utc|gmt)", re.I)
_MOST_ZONES = 100


@dataclass(frozen=True)
class Mention:
    text: str
    # False for what only looks like a zone.
    is_certain: bool = True


def says_utc(text: str) -> bool:
    return bool(_UTC.search(text)) and not _zone_in(text)


def mentioned_zone(table: RawTable, date: Column, clock: Column | None) -> Mention | None:
    """A zone other than UTC. What is said nearest to the time of day decides."""
    if table.zone_remark:
        return Mention(table.zone_remark)
    headings = (clock or date).label, date.label
    stated = *_zone_column(table), *table.zone_titles
    for text in (headings[0], *stated, headings[1]):
        if zone := _zone_in(text):
            return Mention(zone)
        if text in headings and says_utc(text):
            return None
    # A heading in capitals, such as PERIOD_START, is no abbreviation.
    remarks = [re.sub(r"^[^a-z(\[]*", "", heading) for heading in headings]
    for text in (*remarks, *stated):
        words = re.findall("[A-Za-z]+", text)
        if like := _LIKE_A_ZONE.search(text.replace("_", " ")):
            return Mention(like[0], is_certain=False)
        if words and _zone_in(words[-1].upper()):  # The `est` of `time_est` may be an estimate.
            return Mention(words[-1], is_certain=False)
    return None


def _zone_in(text: str) -> str | None:
    further = _FURTHER_ZONE.search(text.replace("_", " "))
    return local_zone_in(text) or (further[0] if further else None)


def _zone_column(table: RawTable) -> list[str]:
    """Its different values: a file from London says GMT until the spring."""
    for at, *_ in named(table.names or (), "zone"):
        if table.sample(at):
            column = table.column(at)
            values = column.pick(~column.missing()).values.cast(pa.string())
            return arrays.distinct(values)[0][:_MOST_ZONES]
    return []
