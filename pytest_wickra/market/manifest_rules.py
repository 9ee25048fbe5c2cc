"""What a manifest must keep to, and the words in which one that does not is refused."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_origin

from pytest_wickra.errors import ManifestError
from pytest_wickra.market.grid import FLOOR_TICKS, Grid
from pytest_wickra.support.paths import child_path
from pytest_wickra.support.validation import check_keys, shown, validate

if TYPE_CHECKING:
    from pytest_wickra.market.manifest import SimulationManifest

MAX_BARS = 10_000_000
MAX_EVENTS = 500_000_000
MAX_TRADES_PER_BOOK = 100_000
MAX_SYMBOL_LENGTH = 64
END_OF_YEAR_9999 = 253_402_300_800

_MAX_STEP_DIGITS = 6
_EXAMPLES = {
    "Regime": '{"bars": 100}',
    "Perpetual": '{"funding_rate": 0.0001}',
    "Member": '{"symbol": "ETH", "correlation": 0.8}',
}
_Part = TypeVar("_Part")


@contextmanager
def as_manifest_error(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ManifestError(f"{prefix}{error}") from None


def check_names(given: Any, kind: type, path: str = "", also: tuple[str, ...] = ()) -> None:
    fields = dataclasses.fields(kind)
    required = [field.name for field in fields if field.default is dataclasses.MISSING]
    with as_manifest_error():
        check_keys(given, [*(field.name for field in fields), *also], required, path, "field")


def check_ranges(instance: Any, path: str = "") -> None:
    for field in dataclasses.fields(instance):
        if get_origin(field.type) is Annotated:
            check_number(instance, field.name, field.type, path)


def check_number(instance: Any, name: str, kind: Any, path: str = "") -> None:
    """Stores a plain int or float, so that equal manifests are written alike."""
    value = getattr(instance, name)
    if isinstance(value, Real) and not isinstance(value, bool):
        is_whole = isinstance(value, Integral) or (value % 1 == 0 and value < 2**53)
        value = int(value) if is_whole else float(value)  # type: ignore[call-overload]
    object.__setattr__(instance, name, validate(value, kind, child_path(path, name)))


def check_version(version: object) -> None:
    if type(version) is not int or version != 1:
        hint = "; upgrade pytest-wickra" if type(version) is int and version > 1 else ""
        raise ManifestError(
            f"generator_version is {shown(version)}, and this release has only version 1{hint}"
        )


def check_symbol(symbol: object, path: str = "symbol") -> None:
    fits = isinstance(symbol, str) and symbol.strip() and len(symbol) <= MAX_SYMBOL_LENGTH
    # Not `isprintable`, whose answer depends on the Unicode tables of the Python version.
    if not fits or any(c < " " or "\ud800" <= c <= "\udfff" for c in str(symbol)):
        raise ManifestError(
            f"{path} must be text of 1 to {MAX_SYMBOL_LENGTH} characters, not {shown(symbol)}"
        )


def checked_list(items: object, kind: type[_Part], path: str, most: int) -> tuple[_Part, ...]:
    if not isinstance(items, list | tuple) or len(items) > most:
        raise ManifestError(f"{path} must be a list of at most {most} objects, not {shown(items)}")
    return tuple(checked_part(item, kind, f"{path}[{at}]") for at, item in enumerate(items))


def checked_part(item: object, kind: type[_Part], path: str) -> _Part:
    fields = vars(item) if isinstance(item, kind) else item
    if not isinstance(fields, Mapping):
        example = _EXAMPLES[kind.__name__]
        raise ManifestError(f"{path} must be an object such as {example}, not {shown(item)}")
    check_names(fields, kind, path)
    part = kind(**fields)
    check_ranges(part, path)
    return part


def check_grids(manifest: "SimulationManifest") -> None:
    for name, step in (("tick_size", manifest.tick_size), ("lot_size", manifest.lot_size)):
        if Grid.of(step).units > 10**_MAX_STEP_DIGITS:
            raise ManifestError(
                f"{name} must have at most {_MAX_STEP_DIGITS} significant digits, not {step!r}"
            )
    _check_mid("initial_mid", manifest.initial_mid, manifest.tick_size)
    for at, member in enumerate(manifest.members):
        if member.initial_mid is not None:
            _check_mid(f"members[{at}].initial_mid", member.initial_mid, manifest.tick_size)


def _check_mid(path: str, mid: float, tick_size: float) -> None:
    grid = Grid.of(tick_size)
    ticks = grid.steps(mid)
    if not FLOOR_TICKS <= ticks <= grid.ceiling:
        raise ManifestError(
            f"{path} must be {FLOOR_TICKS} to {grid.ceiling:,} times tick_size, and "
            f"{mid!r} is {ticks:g} times {tick_size!r}: "
            f"use a {'smaller' if ticks < FLOOR_TICKS else 'larger'} tick_size"
        )


def check_size(
    manifest: "SimulationManifest", books_per_bar: float, trades_per_book: float
) -> None:
    if manifest.start_time + manifest.duration_seconds > END_OF_YEAR_9999:
        raise ManifestError("start_time plus duration_seconds lies beyond the year 9999")
    bars = manifest.duration_seconds // manifest.bar_seconds
    if bars > MAX_BARS:
        raise ManifestError(
            f"duration_seconds makes {bars:,} bars and the limit is {MAX_BARS:,}: "
            "shorten it or raise bar_seconds"
        )
    books = manifest.duration_seconds * 1000 / manifest.book_update_interval_ms
    trades = books * trades_per_book
    if bars + books + trades > MAX_EVENTS:
        raise ManifestError(
            f"duration_seconds makes about {books:,.0f} book updates and {trades:,.0f} trades, "
            f"and the limit is {MAX_EVENTS:,} events: shorten it, raise book_update_interval_ms "
            "or lower trade_intensity_base"
        )
    if books * len(manifest.members) > MAX_EVENTS:
        raise ManifestError(
            f"members take {books * len(manifest.members):,.0f} steps, one each at every book "
            f"update, and the limit is {MAX_EVENTS:,}: shorten duration_seconds or raise "
            "book_update_interval_ms"
        )
    burst = manifest.burst_intensity_factor if manifest.burst_probability else 1.0
    most = manifest.trade_intensity_base * burst / books_per_bar
    if most > MAX_TRADES_PER_BOOK:
        raise ManifestError(
            f"trade_intensity_base and burst_intensity_factor put up to {most:,.0f} trades between "
            f"two book updates and the limit is {MAX_TRADES_PER_BOOK:,}: lower them, or "
            "book_update_interval_ms"
        )
