"""What a user can say about a file that the file does not say itself."""

import datetime as dt
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import msgspec

from pytest_wickra.data.limits import MAX_ROWS
from pytest_wickra.data.names import FEED_ROLES, PRICES, is_feed_role
from pytest_wickra.errors import DatasetError, did_you_mean
from pytest_wickra.support.validation import check_keys, validate

ROLES = ("date", "time", *PRICES, "volume", "ticker")
_SKIPPED_COLUMN = ("", "-", "_", None)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])([01]?[0-9])(?::?([0-5][0-9]))?")
_UP_TO_A_YEAR = msgspec.Meta(gt=0, le=366 * 86_400, description="is a whole number up to a year's")
_SCALE = msgspec.Meta(ge=1e-30, le=1e30, description="is a positive number such as 1e-4")
_Line = Annotated[int, msgspec.Meta(gt=0, le=MAX_ROWS, description="counts from 1")]
_Lines = Annotated[tuple[_Line, ...], msgspec.Meta(description="counts from 1, like 2 or [2, 5]")]
_Codes = Annotated[tuple[str, ...], msgspec.Meta(description='is a list like ["ND", -99.99]')]
_Vendor = Literal["tardis_trades", "tardis_book_snapshot", "binance_agg_trades", "binance_funding"]


class ReadOptions(msgspec.Struct, frozen=True):
    """`None` leaves a choice to the evidence in the file. `parse_options` makes valid ones."""

    timezone: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    stamp: Literal["open", "close"] | None = None
    # Each role with its column: a name, a position counted from 1, or None for no such column.
    columns: tuple[tuple[str, str | int | None], ...] | None = None
    time_unit: Literal["s", "ms", "us", "ns", "excel", "as_written"] | None = None
    decimal: Literal[".", ","] | None = None
    bar_seconds: Annotated[int, _UP_TO_A_YEAR] | None = None
    repeated_hour: Literal["first", "second"] | None = None
    price_scale: Annotated[float, _SCALE] | None = None
    volume_scale: Annotated[float, _SCALE] | None = None
    encoding: str | None = None
    sheet: str | None = None
    # Lines of a text file or rows of a sheet, counted from 1 as in messages.
    header_rows: _Lines | None = None
    skip_rows: _Lines | None = None
    # Which of several tables that stand one under another, counted from 1.
    block: _Line | None = None
    missing_values: _Codes | None = None
    # In the notation of `strptime`.
    time_format: str | None = None
    # For a table: the columns that are text, by name or by position.
    text_columns: tuple[str | Annotated[int, msgspec.Meta(gt=0)], ...] | None = None
    # For a table: whose file of trades, books or funding it is.
    vendor: _Vendor | None = None

    @property
    def given_columns(self) -> dict[str, str | int | None]:
        return dict(self.columns or ())

    @property
    def has_no_volume(self) -> bool:
        return ("volume", None) in (self.columns or ())


OPTION_NAMES = ReadOptions.__struct_fields__
NO_OPTIONS = ReadOptions()


def parse_options(mapping: Mapping[str, Any]) -> ReadOptions:
    """One entry of a suite's `datasets` key, checked."""
    if not isinstance(mapping, Mapping):
        raise DatasetError(f'reading options are an object, like {{"stamp": "close"}}: {mapping!r}')
    given = {key: value for key, value in mapping.items() if value is not None}
    if "columns" in given:
        given["columns"] = _columns(given["columns"])
    given |= _as_lists(given)
    if "timezone" in given and find_zone(str(zone := given["timezone"])) is None:
        cause = "is neither a name like 'America/New_York' nor an offset like '-05:00'"
        raise DatasetError(f"timezone {zone!r} {cause}{did_you_mean(str(zone), zone_names())}")
    try:
        check_keys(mapping, OPTION_NAMES, noun="reading option")
        options = validate(given, ReadOptions)
    except ValueError as error:
        raise DatasetError(str(error)) from None
    if options.bar_seconds and options.stamp != "close":
        raise DatasetError("bar_seconds has a meaning only with stamp 'close'")
    if options.time_format is not None:
        _check_time_format(options)
    if both := set(options.header_rows or ()).intersection(options.skip_rows or ()):
        raise DatasetError(f"line {min(both)} is in header_rows and in skip_rows; remove one")
    return options


def _as_lists(given: dict[str, Any]) -> dict[str, Any]:
    """As in pandas, a lone number is the line of the header, or how many lines to skip."""
    lists: dict[str, Any] = {}
    if type(line := given.get("header_rows")) is int:
        lists["header_rows"] = [line]
    if type(count := given.get("skip_rows")) is int and 0 <= count <= MAX_ROWS:
        lists["skip_rows"] = list(range(1, count + 1))
    if (values := given.get("missing_values")) is not None:
        values = values if isinstance(values, list | tuple) else [values]
        lists["missing_values"] = [str(v) if type(v) in (int, float) else v for v in values]
    return lists


def _check_time_format(options: ReadOptions) -> None:
    if options.time_unit or options.date_order:
        raise DatasetError("time_format takes the place of time_unit and date_order; remove them")
    notation = str(options.time_format)
    try:
        example = dt.datetime(2001, 2, 3, tzinfo=dt.UTC).strftime(notation.replace("%q", "1"))
        parse_time(example, notation)
    except (ValueError, re.error) as error:
        raise DatasetError(f"time_format {notation!r} is none of strptime's: {error}") from None
    if not re.search("%[YyG]", notation):
        raise DatasetError(f"time_format {notation!r} lacks the year; an example is '%d.%m.%Y'")


def parse_time(text: str, notation: str) -> dt.datetime:
    """`strptime`, with `%q` for a quarter, and without the liberties by which it misreads."""
    if re.search("%[UVW]", notation) and not re.search("%[aAuwdj]", notation):
        first_day = " 0" if "%U" in notation else " 1"
        return dt.datetime.strptime(text + first_day, f"{notation} %w")
    moment = dt.datetime.strptime(text, notation.replace("%q", "%m"))
    if "%q" in notation:
        moment = moment.replace(month=3 * moment.month - 2)
    elif text.isdigit() and "%f" not in notation and moment.strftime(notation) != text:
        raise ValueError("a digit is lacking")
    if "%y" in notation and moment.year >= 2050:
        moment = moment.replace(year=moment.year - 100)
    if not moment.tzinfo and re.search(r"(?<![A-Z])(Z|UTC|GMT)\b", text, re.I):
        return moment.replace(tzinfo=dt.UTC)
    if not moment.tzinfo and "%Z" in notation:
        raise ValueError("the zone is known only to this machine")
    return moment


@cache
def find_zone(name: str) -> dt.tzinfo | None:
    """The zone of an IANA name or of a fixed offset such as `-05:00`."""
    if name.upper() in ("UTC", "GMT", "Z"):
        return dt.UTC
    if offset := _OFFSET.fullmatch(name):
        span = dt.timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return dt.timezone(-span if offset[1] == "-" else span)
    if name not in zone_names():
        return None
    # ZoneInfo(name) would prefer the machine's own rules, which differ between machines.
    with files("tzdata").joinpath(f"zoneinfo/{name}").open("rb") as rules:
        return ZoneInfo.from_file(rules, key=name)


@cache
def zone_names() -> list[str]:
    return files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()


def _columns(value: Any) -> tuple[tuple[str, str | int | None], ...]:
    pairs: list[tuple[Any, Any]]
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif isinstance(value, list | tuple):
        pairs = [(role, at) for at, role in enumerate(value, 1) if role not in _SKIPPED_COLUMN]
        if all(role != "volume" for role, _ in pairs):
            pairs.append(("volume", None))
    else:
        forms = 'a list like ["time", "low", "high", ...] or an object like {"close": "Last"}'
        raise DatasetError(f"columns is {forms}, not {value!r}")
    for role, column in pairs:
        if role not in ROLES and not is_feed_role(role):
            hint = did_you_mean(str(role), (*ROLES, *FEED_ROLES))
            hint = hint or " ('-' in a list skips a column)"
            cause = f"is none of {', '.join(ROLES)}{hint}, nor a column of a feed"
            raise DatasetError(f"columns: {role!r} {cause}")
        if sum(role == other for other, _ in pairs) > 1:
            raise DatasetError(f"columns: {role!r} is listed twice")
        is_position = type(column) is int and column > 0
        is_absent = column is None and role in ("volume", "ticker")
        if not (isinstance(column, str) or is_position or is_absent):
            cause = f"takes a name or a position counted from 1, not {column!r}"
            raise DatasetError(f"columns: {role} {cause}")
    of_candles = [pair for role in ROLES for pair in pairs if pair[0] == role]
    return (*of_candles, *sorted(pair for pair in pairs if pair[0] not in ROLES))
