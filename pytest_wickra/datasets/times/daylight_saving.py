"""Wall-clock times in a zone whose clocks change. All times here are whole seconds."""

import datetime as dt

import numpy as np
from tzdata import IANA_VERSION

from pytest_wickra.datasets.raw_table import Column
from pytest_wickra.datasets.times import DAY, Integers

_START = dt.datetime(1970, 1, 1)


def utc_offsets(
    wall: Integers, zone: dt.tzinfo, column: Column, repeated_hour: str | None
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
        oldest_first = rows[::-1] if wall[0] > wall[-1] else rows
        for row in _second_pass(oldest_first, wall, column, repeated_hour):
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


def _second_pass(
    rows: list[int], wall: Integers, column: Column, repeated_hour: str | None
) -> list[int]:
    """Of the rows in an hour that occurs twice, those after the clock was put back."""
    steps_back = np.flatnonzero(np.diff(wall[rows]) <= 0)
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
