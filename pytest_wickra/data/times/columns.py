"""Which column holds the time, and which the time of day."""

import re
from contextlib import suppress

import numpy as np

from pytest_wickra.data.names import ALIASES, is_header, is_unnamed, named, squashed
from pytest_wickra.data.notes import Notes, first, listed, quoted
from pytest_wickra.data.numbers import is_number
from pytest_wickra.data.options import ReadOptions
from pytest_wickra.data.raw_table import RawTable
from pytest_wickra.data.times import DAY_MICROS, Integers, Stamps, TimeColumns
from pytest_wickra.data.times.dates import is_period
from pytest_wickra.data.times.stamps import has_format, is_clock, is_stamp, read_stamps
from pytest_wickra.errors import DatasetError

# Over numbers, these are as often a ticker or a counter as a time.
_WEAK_NAME = re.compile(".{0,3}|unnamed[0-9]*|data|month|week|period|index|start|begin")
_ROWS_COMPARED = 100
_PRICE_LEVEL = "price", "priceticker", "pricetickerdate"
_PERIOD_NAME = re.compile("time|date|period|y(ea)?r|month|quarter|qtr|yyyy|^ym$|^obs|jahr|monat")
_PART_OF_YEAR = re.compile(
    "(month|mon?|mm?|mn?th|quarter|qtr|q|half|week|wk|day|period)(n[or]|num(ber)?|name|id)?"
    "|monat|quartal|mois|mes|trimestre"
)


def time_of_table(raw: RawTable, stated: dict[str, int], options: ReadOptions) -> TimeColumns:
    """Any column may hold dates, so those that could be the time must agree."""
    if given := _stated_times(stated):
        return given
    free = [at for at in range(len(raw.values)) if at not in stated.values()]
    formatted = _formatted(raw, free, options)
    if not raw.has_names:
        time = _only_one(raw, formatted or _unnamed_candidates(raw, free, options), options)
        return _with_next_clock(raw, time)
    try:
        time = _only_one(raw, formatted or _named_candidates(raw, free, options), options)
        return TimeColumns(time, _only_clock(raw, free, time, options))
    except DatasetError:
        # Beside a date, 170000123 is a time of day to the millisecond, and no epoch.
        keys = {_key(raw, at): at for at in free}
        if {"date", "time"} <= keys.keys() and re.fullmatch("[0-9]{8,9}", raw.sample(keys["time"])):
            return TimeColumns(keys["date"], keys["time"])
        if not is_header(raw.names or ()):
            raise
    return time_of_bars(raw, stated, options)


def time_of_bars(raw: RawTable, stated: dict[str, int], options: ReadOptions) -> TimeColumns:
    """A bar has several times, and the names tell which is its start."""
    if given := _stated_times(stated):
        return given
    if not raw.has_names:
        leading = range(min(len(raw.values), 3))
        return _with_next_clock(raw, next((at for at in leading if is_stamp(raw.sample(at))), 0))
    free = [at for at in range(len(raw.values)) if at not in stated.values()]
    known = _known_columns(raw, free)
    if options.time_unit == "as_written" and not known:
        return TimeColumns(0)
    # An index has no name, or under a header of several rows a name that means something else.
    keys = {at: _key(raw, at) for at in free}
    indexes = [at for at, key in keys.items() if is_unnamed(key) or key in _PRICE_LEVEL]
    stamps = [at for at in known + indexes if is_stamp(raw.sample(at))]
    stamps = _formatted(raw, free, options) or stamps or _leading_dates(raw, free)
    clocks = [at for at in free if at not in stamps and _holds_clocks(raw, at)]
    dates = stamps or _periods(raw, free, options) or [at for at in known if at not in clocks]
    time = _only_one(raw, (dates or known)[:1], options)
    for other in free:
        if other != time and keys[other] == "date":
            _check_dates_agree(raw, time, other, options)
    return TimeColumns(time, clocks[0] if dates and clocks else None)


def _stated_times(stated: dict[str, int]) -> TimeColumns | None:
    if "date" in stated:
        return TimeColumns(stated["date"], stated.get("time"))
    return TimeColumns(stated["time"]) if "time" in stated else None


def _key(raw: RawTable, at: int) -> str:
    return squashed(raw.names[at]) if raw.names else ""


def _known_columns(raw: RawTable, free: list[int]) -> list[int]:
    return [at for columns in named(raw.names or (), "time") for at in columns if at in free]


def _unnamed_candidates(raw: RawTable, free: list[int], options: ReadOptions) -> list[int]:
    stamps = [at for at in free if is_stamp(raw.sample(at))]
    spelled = [at for at in stamps if _is_spelled(raw, at)]
    if 0 in stamps or (not stamps and (options.time_unit or is_period(raw.sample(0)))):
        return [0]
    return spelled or stamps


def _named_candidates(raw: RawTable, free: list[int], options: ReadOptions) -> list[int]:
    """Those for which the evidence is best."""
    known = _known_columns(raw, free)
    indexes = [at for at in free if is_unnamed(_key(raw, at))]
    stamps = [at for at in known + indexes if is_stamp(raw.sample(at))]
    strong = [at for at in known if not _WEAK_NAME.fullmatch(_key(raw, at))]
    if sure := [at for at in stamps if at in strong or _is_spelled(raw, at)]:
        return sure
    # Small numbers need the option time_unit, and reading them says so.
    counts = [at for at in strong if is_number(raw.sample(at))]
    counts = [at for at in counts if not _holds_clocks(raw, at)] or counts
    dates = [at for at in free if _is_spelled(raw, at)]
    if counts and (options.time_unit or not dates):
        return counts
    timely = [at for at in free if re.search("time|date|stamp", _key(raw, at))]
    epochs = [at for at in timely if is_stamp(raw.sample(at))]
    # Where the first time is damaged, reading the column says so.
    damaged = [at for at in free[:1] if _is_spelled(raw, at, last=True)]
    return dates or stamps or epochs or _periods(raw, free, options) or known[:1] or damaged


def _formatted(raw: RawTable, free: list[int], options: ReadOptions) -> list[int]:
    if not options.time_format:
        return []
    ranked = dict.fromkeys([*_known_columns(raw, free), *free])
    return [at for at in ranked if has_format(raw.sample(at), options.time_format)][:1]


def _periods(raw: RawTable, free: list[int], options: ReadOptions) -> list[int]:
    """The columns of years, quarters or months, but for a year that another one spells out."""
    if options.time_unit or options.date_order:
        return []
    samples = {at: raw.sample(at).removesuffix(".0") for at in free if _holds_periods(raw, at)}
    years = [at for at in samples if len(samples[at]) == 4]
    finer = [at for at in samples if at not in years]
    years = [at for at in years if not any(samples[at] in samples[other] for other in finer)]
    parts = [at for at in free if at not in years and _PART_OF_YEAR.fullmatch(_key(raw, at))]
    if finer or not (years and parts):
        return finer + years
    if len(parts) > 1:
        return []
    cause = f"the time may be in two columns, {raw.label(years[0])} and {raw.label(parts[0])}"
    fix = f'set the option columns to {{"date": {years[0] + 1}, "time": {parts[0] + 1}}} and '
    fix += "time_format to their notation, like '%Y %m' or '%Y %q'"
    raise raw.refusal(f'{cause}; {fix}, or to {{"time": {years[0] + 1}}} for the year alone')


def _holds_periods(raw: RawTable, at: int) -> bool:
    """1998 and 199811 are ordinary numbers too, so their name must speak for them."""
    key, sample = _key(raw, at), raw.sample(at)
    is_clear = is_unnamed(key) or _PERIOD_NAME.search(key) or not is_number(sample)
    is_fiscal = re.match("f[yq]|fisc", key)  # Its year may start in any month.
    return key == "yyyyq" or bool(is_period(sample) and is_clear and not is_fiscal)


def _leading_dates(raw: RawTable, free: list[int]) -> list[int]:
    """In the first column or after row numbers."""
    return [
        at
        for at in free
        if at < 3
        and _is_spelled(raw, at)
        and all(raw.sample(before).isdigit() for before in range(at))
        and not re.search("close|end", _key(raw, at))
    ]


def _is_spelled(raw: RawTable, at: int, *, last: bool = False) -> bool:
    return not is_number(cell := raw.sample(at, last=last)) and is_stamp(cell)


def _with_next_clock(raw: RawTable, time: int) -> TimeColumns:
    has_clock = time + 1 < len(raw.values) and is_clock(raw.sample(time + 1))
    return TimeColumns(time, time + 1 if has_clock else None)


def _holds_clocks(raw: RawTable, at: int) -> bool:
    """Under a clock's own name anything counts: better refused than left out of the time."""
    key = _key(raw, at)
    if key in ("time", "hour", "zeit", "uhrzeit", "hora", "heure", "ora", "czas"):
        return bool(raw.sample(at))
    is_of_the_bar = "time" in key and not re.search("close|end|high|low|last|update", key)
    return (is_of_the_bar or key in ALIASES["time"]) and is_clock(raw.sample(at))


def _only_clock(raw: RawTable, free: list[int], date: int, options: ReadOptions) -> int | None:
    clocks = [at for at in free if at != date and _is_clock_column(raw, at, date)]
    if not clocks or _has_times_of_day(raw, date, options):
        return None
    if len(clocks) > 1:
        labels = ", ".join(map(raw.label, clocks))
        fix = 'say which with the option columns, like {"date": "NAME", "time": "NAME"}'
        raise DatasetError(f"the time of day may be any of the columns {labels}; {fix}")
    return clocks[0]


def _is_clock_column(raw: RawTable, at: int, date: int) -> bool:
    """`ORA` is the time of day in Italian, and a ticker in a panel."""
    if not _holds_clocks(raw, at) or is_stamp(sample := raw.sample(at)):
        return False
    return _key(raw, at) == "time" or is_clock(sample) or (at == date + 1 and sample.isdigit())


def _has_times_of_day(raw: RawTable, at: int, options: ReadOptions) -> bool:
    column = raw.column(at, _ROWS_COMPARED)
    try:
        stamps = read_stamps(column.pick(~column.missing()), None, options, Notes())
    except DatasetError:
        return ":" in raw.sample(at)  # The top rows alone may not show the order of the dates.
    return bool((stamps.micros % DAY_MICROS).any())


def _only_one(raw: RawTable, candidates: list[int], options: ReadOptions) -> int:
    example = '{"time": "NAME"}' if raw.names else '{"time": 2}'
    fix = f"say which it is with the option columns, like {example}"
    if not candidates:
        among = f" among {listed(list(raw.names))}" if raw.names else ""
        raise raw.refusal(f"no time column{among}; if there is one, {fix}")
    best, *others = candidates
    if not all(_repeats(raw, other, best, options) for other in others):
        labels = ", ".join(map(raw.label, sorted(candidates)[:12]))
        raise raw.refusal(f"the time may be any of the columns {labels}; {fix}")
    return best


def _repeats(raw: RawTable, other: int, best: int, options: ReadOptions) -> bool:
    """Whether the other column has only the same times, or their dates, in another notation."""
    if (pair := _read_pair(raw, best, other, None, options)) is None:
        return False
    time, copy, _ = pair
    same = (copy.micros == time.micros) | (copy.instants() == time.instants())
    return bool(same.all() or (copy.micros == time.micros // DAY_MICROS * DAY_MICROS).all())


def _check_dates_agree(raw: RawTable, time_at: int, date_at: int, options: ReadOptions) -> None:
    """A `timestamp` beside a `date` may be when the row was fetched."""
    if (pair := _read_pair(raw, time_at, date_at, _ROWS_COMPARED, options)) is None:
        return
    time, date, rows = pair
    # Zones, and sessions that open the evening before, account for a few days.
    if (apart := np.abs(time.micros - date.micros) > 4 * DAY_MICROS).any():
        row, dates = int(rows[first(apart)]), raw.column(date_at)
        cause = f"is far from {quoted(dates.cell(row))} in column {dates.label}"
        fix = 'say which is the time of the bar with the option columns, like {"time": "NAME"}'
        raise raw.column(time_at).refusal(row, f"{cause}; {fix}")


def _read_pair(
    raw: RawTable, one: int, other: int, rows: int | None, options: ReadOptions
) -> tuple[Stamps, Stamps, Integers] | None:
    """The times of the rows that have both, and those rows. None if either cannot be read."""
    with suppress(DatasetError):
        columns = raw.column(one, rows), raw.column(other, rows)
        if (both := ~columns[0].missing() & ~columns[1].missing()).any():
            ones, others = (read_stamps(c.pick(both), None, options, Notes()) for c in columns)
            return ones, others, np.flatnonzero(both)
    return None
