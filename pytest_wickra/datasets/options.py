"""What a user can say about a file that the file does not say itself."""

import datetime as dt
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from pytest_wickra.candles import COLUMNS
from pytest_wickra.errors import DatasetError, did_you_mean

ROLES = ("date", *COLUMNS, "ticker")
_OPTIONAL_ROLES = ("volume", "ticker")
CHOICES = {
    "date_order": ("dmy", "mdy", "ymd"),
    "stamp": ("open", "close"),
    "time_unit": ("s", "ms", "us", "ns", "excel"),
    "decimal": (".", ","),
    "repeated_hour": ("first", "second"),
}
_SKIPPED_COLUMN = ("", "-", "_", None)
_MAX_BAR_SECONDS = 366 * 86_400
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])([01]?[0-9])(?::?([0-5][0-9]))?")


@dataclass(frozen=True)
class ReadOptions:
    """`None` leaves a choice to the evidence in the file. `parse_options` makes valid ones."""

    timezone: str | None = None
    date_order: str | None = None
    stamp: str | None = None
    # Each role with its column: a name, a position counted from 1, or None for no such column.
    columns: tuple[tuple[str, str | int | None], ...] | None = None
    time_unit: str | None = None
    decimal: str | None = None
    bar_seconds: int | None = None
    repeated_hour: str | None = None


OPTION_NAMES = tuple(field.name for field in fields(ReadOptions))


def parse_options(mapping: Mapping[str, Any]) -> ReadOptions:
    """One entry of a suite's `datasets` key, checked."""
    if not isinstance(mapping, Mapping):
        raise DatasetError(f'reading options are an object, like {{"stamp": "close"}}: {mapping!r}')
    for key in mapping:
        if key not in OPTION_NAMES:
            hint = did_you_mean(str(key), OPTION_NAMES) or f" (known: {', '.join(OPTION_NAMES)})"
            raise DatasetError(f"unknown reading option {key!r}{hint}")
    options = ReadOptions(**{k: _checked(k, v) for k, v in mapping.items() if v is not None})
    if options.bar_seconds and options.stamp != "close":
        raise DatasetError("bar_seconds has a meaning only with stamp 'close'")
    return options


def find_zone(name: str) -> dt.tzinfo | None:
    """The zone of an IANA name or of a fixed offset such as `-05:00`."""
    if name.upper() in ("UTC", "GMT", "Z"):
        return dt.UTC
    if offset := _OFFSET.fullmatch(name):
        span = dt.timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return dt.timezone(-span if offset[1] == "-" else span)
    from zoneinfo import ZoneInfo

    if not re.fullmatch(r"[\w+-]{1,30}(/[\w+-]{1,30}){0,2}", name, re.ASCII):
        return None
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def _checked(key: str, value: Any) -> Any:
    if key == "columns":
        return _columns(value)
    if key == "timezone":
        if not isinstance(value, str) or find_zone(value) is None:
            from zoneinfo import available_timezones

            hint = did_you_mean(str(value), sorted(available_timezones()))
            raise DatasetError(
                f"timezone {value!r} is neither a name like 'America/New_York' "
                f"nor an offset like '-05:00'{hint}"
            )
    elif key == "bar_seconds":
        if type(value) is not int or not 0 < value <= _MAX_BAR_SECONDS:
            raise DatasetError(f"bar_seconds is a whole number from 1 to a year's, not {value!r}")
    elif value not in CHOICES[key]:
        allowed = ", ".join(map(repr, CHOICES[key]))
        hint = did_you_mean(str(value), CHOICES[key])
        raise DatasetError(f"{key} is one of {allowed}, not {value!r}{hint}")
    return value


def _columns(value: Any) -> tuple[tuple[str, str | int | None], ...]:
    pairs: list[tuple[Any, Any]]
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif isinstance(value, list | tuple):
        pairs = [(role, at) for at, role in enumerate(value, 1) if role not in _SKIPPED_COLUMN]
        if all(role != "volume" for role, _ in pairs):
            pairs.append(("volume", None))
    else:
        raise DatasetError(
            'columns is a list like ["time", "low", "high", "open", "close"] '
            f'or an object like {{"close": "Last"}}, not {value!r}'
        )
    for role, column in pairs:
        if role not in ROLES:
            hint = did_you_mean(str(role), ROLES) or " ('-' in a list skips a column)"
            raise DatasetError(f"columns: {role!r} is none of {', '.join(ROLES)}{hint}")
        if sum(role == other for other, _ in pairs) > 1:
            raise DatasetError(f"columns: {role!r} is listed twice")
        is_position = type(column) is int and column > 0
        is_absent = column is None and role in _OPTIONAL_ROLES
        if not (isinstance(column, str) or is_position or is_absent):
            raise DatasetError(
                f"columns: {role} takes a name or a position counted from 1, not {column!r}"
            )
    return tuple(sorted(pairs, key=lambda pair: ROLES.index(pair[0])))
