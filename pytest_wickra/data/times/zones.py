"""Clocks that change. All times here are whole seconds."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from tzdata import IANA_VERSION

from pytest_wickra.data.raw_table import Column
from pytest_wickra.data.times import DAY, Integers

_START = dt.datetime(1970, 1, 1)


@dataclass(frozen=True)
class Series:
    """For each row of a table, its exact wall-clock time and a number for its ticker."""

    nanos: Integers
    ticker: Integers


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
