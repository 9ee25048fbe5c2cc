"""Times of day as people write them, with the zone that may follow."""

import re

import numpy as np

from pytest_wickra.data import arrays
from pytest_wickra.data.notes import first
from pytest_wickra.data.options import find_zone
from pytest_wickra.data.raw_table import Column
from pytest_wickra.data.times import DAY, MICROS, NO_OFFSET, Stamps

_CLOCK = re.compile(
    r"(?:(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}))?)?"
    r"|(?P<digits>[0-9]{4}|[0-9]{6}))"
    r"(?:[.,](?P<fraction>[0-9]{1,12}))?"
    r"(?:[\s-]?(?P<half>[AaPp])\.?[Mm]\.?)?"
    r"\s*(?P<zone>Z|z|(?:UTC|GMT)?\s?[+-][0-9]{1,2}(?::?[0-9]{2})?|[A-Z]{2,5}|[A-Z][\w/+-]*/[\w+-]+)?"
    # JavaScript and Java repeat the zone in words after an offset.
    r"(?P<repeat>\s?(?:\([\w ]+\)|\[[\w/+-]+\]|UTC))?"
)


def is_clock(text: str) -> bool:
    """A bare number is none: `100700.0` is far more often a price than 10:07."""
    return not re.fullmatch(r"[0-9.,]*", text) and _parse(text) is not None


def read_clocks(column: Column, *, alone: bool = False) -> Stamps:
    """An empty cell is midnight. `alone` is for a column with nothing but the time of day."""
    texts, index = arrays.distinct(column.values)
    if alone and all(text.isdigit() for text in texts):
        longest = max(map(len, texts))
        if longest <= 2 and any(text.strip("0") for text in texts):
            raise column.refusal(0, "may count hours or minutes; write times of day as HH:MM")
        # A clock that was kept as a number has lost its zeros: 930 is 09:30, and so is 93000.
        texts = [text.zfill(4 if longest <= 4 else 6) for text in texts]
    parsed = []
    for at, text in enumerate(texts):
        clock = _parse(text) if text else (0, NO_OFFSET, "")
        if clock is None:
            raise column.refusal(first(index == at), "is not a time of day that can be read")
        parsed.append(clock)
    micros, offsets, names = zip(*parsed, strict=True)
    row_micros, row_offsets = np.array([micros, offsets], np.int64)[:, index]
    return Stamps(row_micros, row_offsets, frozenset(names) - {""})


def _parse(text: str) -> tuple[int, int, str] | None:
    clock = _CLOCK.fullmatch(text) if len(text) < 100 else None
    if not clock or (clock["repeat"] and not clock["zone"]):
        return None
    if digits := clock["digits"]:
        fields = digits[:2], digits[2:4], digits[4:]
    else:
        fields = clock["hour"], clock["minute"], clock["second"]
    if not (fields[1] or clock["half"]) or (clock["fraction"] and not fields[2]):
        return None
    hour, minute, second = (int(field or 0) for field in fields)
    if clock["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if clock["half"] in "Pp" else 0)
    seconds = hour * 3600 + minute * 60 + second
    if minute > 59 or second > 59 or seconds > DAY:
        return None
    micros = seconds * MICROS + int((clock["fraction"] or "").ljust(6, "0")[:6])
    name = clock["zone"] or ""
    if not name or "/" in name or (name.isalpha() and name.upper() not in ("Z", "UTC", "GMT")):
        return micros, NO_OFFSET, name
    zone = find_zone(name)
    offset = zone.utcoffset(None) if zone else None
    return None if offset is None else (micros, int(offset.total_seconds()), "")
