"""From stamps to the second, in UTC, at which each bar opens."""

import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import tzdata

from pytest_wickra.data.notes import Notes, first, listed, quoted
from pytest_wickra.data.options import ReadOptions, find_zone
from pytest_wickra.data.raw_table import Column
from pytest_wickra.data.times import DAY, DAY_MICROS, MICROS, NO_OFFSET, Integers, Stamps
from pytest_wickra.data.times.daylight_saving import Series, local_midnights, utc_offsets
from pytest_wickra.data.times.mentions import Mention
from pytest_wickra.errors import DatasetError
from pytest_wickra.support.dates import ticks_per_second


def seconds_in_utc(
    wall: Integers,
    stamps: Stamps,
    column: Column,
    mention: Mention | None,
    options: ReadOptions,
    notes: Notes,
    series: Series | None = None,
) -> Integers:
    """From the stamps' whole seconds. `series` is for a table, whose rows may share a time."""
    zoneless = stamps.offsets == NO_OFFSET
    if not (stamps.micros % DAY_MICROS).any():
        if not zoneless.all() and stamps.offsets.any():
            notes.inferred.append("daily bars at local midnight keep their date")
        return wall
    zone = _zone(stamps, options)
    offsets = stamps.offsets.copy()
    if zone is not None and zoneless.any():
        local = column.pick(zoneless)
        if series is not None:
            series = Series(series.nanos[zoneless], series.ticker[zoneless])
        offsets[zoneless] = utc_offsets(wall[zoneless], zone, local, options.repeated_hour, series)
    elif zoneless.any():
        # They are UTC by default, but not against what the file itself says.
        fix = "set the option timezone to a name like 'America/New_York' or an offset like '-05:00'"
        mention = Mention(min(stamps.zone_names)) if stamps.zone_names else mention
        if mention and mention.is_certain:
            cause = f"is a local time, as the file mentions {quoted(mention.text)}"
            raise column.refusal(first(zoneless), f"{cause}; {fix}")
        if stamps.offsets[~zoneless].any():
            raise column.refusal(first(zoneless), f"has no offset, though other times do; {fix}")
        if mention:
            cause = f"the file mentions {quoted(mention.text)}, which may be their zone"
            notes.doubts.append(f"the times have no zone, but {cause}; {fix}, or to 'UTC'")
        notes.inferred.append("times have no zone: read as UTC (the option timezone sets another)")
        offsets[:] = 0
    instants = wall - offsets
    dates = local_midnights(instants, zone) if zone else None
    if isinstance(zone, ZoneInfo) and (zoneless.any() or dates is not None):
        notes.zone_rules = tzdata.IANA_VERSION
        notes.inferred.append(f"times are in {zone}, by the rules of tzdata {notes.zone_rules}")
    if dates is not None:
        notes.inferred.append(f"daily bars at midnight in {zone} keep their date")
        return dates
    if len(instants) > 1 and np.abs(np.diff(instants)).min() >= DAY - 3600:
        hint = "if it is a local midnight, the option timezone makes it the date"
        notes.inferred.append(f"daily bars keep their time of day ({hint})")
    return instants


def opening_times(closes: Integers, column: Column, seconds: int | None, notes: Notes) -> Integers:
    """For a file that stamps each bar when it ends. Times kept as written may be in any unit."""
    ticks = ticks_per_second(int(closes.max()))
    if ticks > 1 and (closes % ticks >= 0.999 * ticks).all():
        closes = (closes // ticks + 1) * ticks  # The bar's last instant stands for its end.
    ends, position = np.unique(closes, return_inverse=True)
    gaps = np.diff(ends)
    bar_length = (seconds or 0) * ticks
    if not bar_length:
        lengths, counts = np.unique(gaps, return_counts=True)
        if not len(gaps) or counts.argmax() != 0 or (lengths % lengths[0]).any():
            row = first(position == gaps.argmin() + 1) if len(gaps) else 0
            cause = "ends a bar whose length the spacing of the file does not show"
            raise column.refusal(row, f"{cause}; set the option bar_seconds")
        bar_length = int(lengths[0])
        notes.inferred.append(f"stamps move back by one bar of {bar_length / ticks:,.9g} seconds")
    opens = ends - bar_length
    # A bar cut short by the end of a session opens when the one before it closes.
    opens[1:] = np.maximum(opens[1:], ends[:-1])
    return opens[position]


def whole_seconds(stamps: Stamps, column: Column, options: ReadOptions, notes: Notes) -> Integers:
    seconds, fraction = stamps.micros // MICROS, stamps.micros % MICROS
    # Some vendors stamp a bar's last millisecond or last second instead of its end.
    last_instant = fraction >= 999_000
    if options.stamp == "close":
        return np.where(last_instant | (seconds % 60 == 59).all(), seconds + 1, seconds)
    # The last nanosecond has been rounded up to the next second.
    if options.stamp is None and (last_instant | (fraction == 0) & (stamps.nanos == -1)).all():
        raise column.refusal(0, "looks like the end of a bar; set the option stamp to 'close'")
    if fraction.any():
        where = column.places.of_all(fraction > 0)
        notes.warnings.append(f"{where}: the time's fraction of a second is dropped")
    return seconds


def _zone(stamps: Stamps, options: ReadOptions) -> dt.tzinfo | None:
    names = sorted(stamps.zone_names)
    regions = [name for name in names if "/" in name]
    if regions and len(names) > 1:
        raise DatasetError(f"the times are in several zones ({listed(names)}); export them in one")
    if (stamps.offsets != NO_OFFSET).all():
        return find_zone(options.timezone or (names[0] if names else "UTC"))
    # Abbreviations are not looked up: CST and IST each stand for three zones.
    written = find_zone(regions[0]) if regions else None
    return written or (find_zone(options.timezone) if options.timezone else None)
