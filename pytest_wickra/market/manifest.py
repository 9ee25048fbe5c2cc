"""Everything that decides a simulation, and its limits. docs/simulator.md explains each field."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, Self, TypeVar, get_origin

import msgspec
from blake3 import blake3

from pytest_wickra.errors import ManifestError
from pytest_wickra.market.portable import FLOOR_TICKS, Grid
from pytest_wickra.market.presets import preset_fields
from pytest_wickra.support.json_text import load_json
from pytest_wickra.support.paths import child_path
from pytest_wickra.support.validation import check_keys, shown, validate

MAX_REGIMES = 200
MAX_MEMBERS = 100
MAX_MEAN_REVERSION = 10.0
MAX_JSON_BYTES = 65_536
# However wild the volatility, the spread and the trade rate rise at most this many times.
MAX_ACTIVITY = 8.0

_LONGEST_BAR_SECONDS = 31 * 86_400
_TWELFTH_OF_A_BAR: Any = object()
_SD = "standard deviation of"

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


def _range(low: float, high: float, unit: str = "") -> msgspec.Meta:
    """What a numeric field may hold. Integer bounds ask for a whole number."""
    rule = f"must be a number from {low:g} to {high:g}"
    if isinstance(low, int):
        rule = f"must be a whole number from {low} to {high}"
    # msgspec takes no bound beyond 63 bits.
    most = high if high < 2**63 else None
    return msgspec.Meta(ge=low, le=most, description=f"{rule} ({unit})" if unit else rule)


_SEED = _range(0, 2**64 - 1)
_Drift = Annotated[float, _range(-1.0, 1.0, "mean log return of one bar")]
_Mid = Annotated[float, _range(1e-10, 1e14)]
_Reversion = Annotated[float, _range(0.0, MAX_MEAN_REVERSION, "rate per bar")]


@dataclass(frozen=True)
class Regime:
    """A stretch of bars that adds to the manifest's drift and multiplies its volatility."""

    bars: Annotated[int, _range(1, MAX_BARS)]
    drift: _Drift = 0.0
    volatility_factor: Annotated[float, _range(0.0, 100.0)] = 1.0


@dataclass(frozen=True)
class Perpetual:
    """Makes the main instrument a perpetual future."""

    funding_interval_seconds: Annotated[int, _range(1, _LONGEST_BAR_SECONDS)] = 28_800
    funding_rate: Annotated[float, _range(-0.1, 0.1, "mean rate of one settlement")] = 0.0001
    premium_volatility: Annotated[float, _range(0.0, 0.1, f"{_SD} log mark over index")] = 0.0005
    futures_basis: Annotated[float, _range(-0.5, 0.5, "mean log future over index")] = 0.005
    memory_bars: Annotated[float, _range(1.0, 1e4)] = 20.0
    open_interest_lots: Annotated[float, _range(10.0, 1e12)] = 1e6
    liquidation_intensity: Annotated[float, _range(0.0, 100.0)] = 0.1


@dataclass(frozen=True)
class Member:
    """A further instrument, on the main one's clock and grids."""

    symbol: str
    correlation: Annotated[float, _range(-1.0, 1.0, "with the main instrument's returns")]
    # None stands for the main instrument's.
    initial_mid: float | None = None
    volatility_factor: Annotated[float, _range(0.0, 100.0)] = 1.0
    drift: _Drift = 0.0
    mean_reversion: _Reversion = 0.0


@dataclass(frozen=True, kw_only=True)
class SimulationManifest:
    """A simulated market. Rates are per bar, so a market keeps its character at any bar length.

    Saved manifests leave defaults out, so a default is part of generator version 1 for good.
    """

    symbol: str
    seed: Annotated[int, _SEED]
    duration_seconds: Annotated[int, _range(1, END_OF_YEAR_9999)]
    generator_version: int = 1

    start_time: Annotated[int, _range(0, END_OF_YEAR_9999, "Unix seconds")] = 1_704_067_200
    bar_seconds: Annotated[int, _range(1, _LONGEST_BAR_SECONDS)] = 60
    book_update_interval_ms: int = _TWELFTH_OF_A_BAR

    tick_size: Annotated[float, _range(1e-12, 1e6)] = 0.01
    lot_size: Annotated[float, _range(1e-12, 1e6)] = 0.01
    initial_mid: _Mid = 100.0
    initial_spread_bps: Annotated[float, _range(0.0, 1000.0)] = 2.0
    book_depth: Annotated[int, _range(1, FLOOR_TICKS, "levels on each side")] = 5

    volatility: Annotated[float, _range(0.0, 1.0, f"{_SD} one bar's log return")] = 0.002
    drift: _Drift = 0.0
    mean_reversion: _Reversion = 0.0
    volatility_clustering: Annotated[float, _range(0.0, 1.5, f"{_SD} log volatility")] = 0.0
    volatility_memory_bars: Annotated[float, _range(1.0, 1e4)] = 200.0
    leverage_effect: Annotated[float, _range(-1.0, 1.0, "a correlation")] = 0.6
    jump_probability: Annotated[float, _range(0.0, 1.0, "per bar")] = 0.0
    jump_size: Annotated[float, _range(0.0, 1.0, f"{_SD} a jump's log return")] = 0.01
    regimes: tuple[Regime, ...] = ()

    trade_intensity_base: Annotated[float, _range(0.0, 1e7, "trades per bar")] = 30.0
    mean_trade_lots: Annotated[float, _range(1.0, 1e9)] = 100.0
    burst_probability: Annotated[float, _range(0.0, 1.0, "per book update")] = 0.01
    burst_intensity_factor: Annotated[float, _range(1.0, 1000.0)] = 5.0

    perpetual: Perpetual | None = None
    members: tuple[Member, ...] = ()

    def __post_init__(self) -> None:
        _check_version(self.generator_version)
        _check_symbol(self.symbol)
        with _as_manifest_error():
            _check_ranges(self)
            if self.book_update_interval_ms is _TWELFTH_OF_A_BAR:
                object.__setattr__(self, "book_update_interval_ms", self.bar_seconds * 1000 // 12)
            within_a_bar = Annotated[int, _range(1, self.bar_seconds * 1000, "at most one bar")]
            _check_number(self, "book_update_interval_ms", within_a_bar)
            _check_parts(self)
        if self.seed >= 2**64:
            raise ManifestError(f"seed {_SEED.description}, not {shown(self.seed)}")
        _check_grids(self)
        _check_size(self)

    @classmethod
    def from_preset(cls, preset: str, /, **fields: Any) -> Self:
        """A named market. `fields` gives the required fields, and may override any other."""
        return cls._from_fields({**fields, "preset": preset})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """A JSON object of fields, which may start from a `"preset"`."""
        if len(text) > MAX_JSON_BYTES:
            raise ManifestError(f"a manifest is at most {MAX_JSON_BYTES:,} bytes long")
        with _as_manifest_error("not valid JSON: "):
            source = text if isinstance(text, str) else text.decode(json.detect_encoding(text))
            fields = load_json(source.removeprefix("\ufeff").encode(), lenient=True)
        if not isinstance(fields, dict):
            raise ManifestError(f"a manifest is a JSON object, not {shown(fields)}")
        return cls._from_fields(fields)

    def to_json(self) -> str:
        """Every field, defaults included; `perpetual` and `members` only where they are used."""
        return json.dumps(_stored_fields(self), indent=2) + "\n"

    @property
    def content_hash(self) -> str:
        """The blake3 of all fields, however the manifest was written."""
        # The canonical form of reports would not do: it cannot tell ticks below 1e-8 apart.
        text = json.dumps(_stored_fields(self), sort_keys=True, separators=(",", ":"))
        return blake3(text.encode()).hexdigest()

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        # A later version may have fields and presets unknown here; its number is the real cause.
        _check_version(fields.get("generator_version", 1))
        _check_names(fields, cls, also=("preset",))
        preset = preset_fields(fields.pop("preset")) if "preset" in fields else {}
        return cls(**{**preset, **fields})


def books_per_bar(manifest: SimulationManifest) -> float:
    return manifest.bar_seconds * 1000 / manifest.book_update_interval_ms


def trades_per_book(manifest: SimulationManifest) -> float:
    """The mean number of trades after a book update, in the busiest regime."""
    busiest = max((regime.volatility_factor for regime in manifest.regimes), default=1.0)
    bursts = 1 + manifest.burst_probability * (manifest.burst_intensity_factor - 1)
    per_bar = manifest.trade_intensity_base * bursts * min(busiest, MAX_ACTIVITY)
    return per_bar / books_per_bar(manifest)


def _stored_fields(manifest: SimulationManifest) -> dict[str, Any]:
    """A manifest without these two keeps the text and the hash that it had before they existed."""
    fields = dataclasses.asdict(manifest)
    for name in ("perpetual", "members"):
        if not fields[name]:
            del fields[name]
    return fields


def _check_parts(manifest: SimulationManifest) -> None:
    """Stores each part as its own class, whether it came as that or as a mapping."""
    regimes = _checked_list(manifest.regimes, Regime, "regimes", MAX_REGIMES)
    object.__setattr__(manifest, "regimes", regimes)
    if manifest.perpetual is not None:
        perpetual = _checked_part(manifest.perpetual, Perpetual, "perpetual")
        object.__setattr__(manifest, "perpetual", perpetual)
    members = _checked_list(manifest.members, Member, "members", MAX_MEMBERS)
    object.__setattr__(manifest, "members", members)
    symbols = {manifest.symbol}
    for at, member in enumerate(members):
        _check_symbol(member.symbol, f"members[{at}].symbol")
        if member.symbol in symbols:
            raise ManifestError(f"members[{at}].symbol repeats {shown(member.symbol)}")
        symbols.add(member.symbol)
        if member.initial_mid is not None:
            _check_number(member, "initial_mid", _Mid, f"members[{at}]")


@contextmanager
def _as_manifest_error(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ManifestError(f"{prefix}{error}") from None


def _check_names(given: Any, kind: type, path: str = "", also: tuple[str, ...] = ()) -> None:
    fields = dataclasses.fields(kind)
    required = [field.name for field in fields if field.default is dataclasses.MISSING]
    with _as_manifest_error():
        check_keys(given, [*(field.name for field in fields), *also], required, path, "field")


def _check_ranges(instance: Any, path: str = "") -> None:
    for field in dataclasses.fields(instance):
        if get_origin(field.type) is Annotated:
            _check_number(instance, field.name, field.type, path)


def _check_number(instance: Any, name: str, kind: Any, path: str = "") -> None:
    """Stores a plain int or float, so that equal manifests are written alike."""
    value = getattr(instance, name)
    if isinstance(value, Real) and not isinstance(value, bool):
        is_whole = isinstance(value, Integral) or (value % 1 == 0 and value < 2**53)
        value = int(value) if is_whole else float(value)  # type: ignore[call-overload]
    object.__setattr__(instance, name, validate(value, kind, child_path(path, name)))


def _check_version(version: object) -> None:
    if type(version) is not int or version != 1:
        hint = "; upgrade pytest-wickra" if type(version) is int and version > 1 else ""
        raise ManifestError(
            f"generator_version is {shown(version)}, and this release has only version 1{hint}"
        )


def _check_symbol(symbol: object, path: str = "symbol") -> None:
    fits = isinstance(symbol, str) and symbol.strip() and len(symbol) <= MAX_SYMBOL_LENGTH
    # Not `isprintable`, whose answer depends on the Unicode tables of the Python version.
    if not fits or any(c < " " or "\ud800" <= c <= "\udfff" for c in str(symbol)):
        raise ManifestError(
            f"{path} must be text of 1 to {MAX_SYMBOL_LENGTH} characters, not {shown(symbol)}"
        )


def _checked_list(items: object, kind: type[_Part], path: str, most: int) -> tuple[_Part, ...]:
    if not isinstance(items, list | tuple) or len(items) > most:
        raise ManifestError(f"{path} must be a list of at most {most} objects, not {shown(items)}")
    return tuple(_checked_part(item, kind, f"{path}[{at}]") for at, item in enumerate(items))


def _checked_part(item: object, kind: type[_Part], path: str) -> _Part:
    fields = vars(item) if isinstance(item, kind) else item
    if not isinstance(fields, Mapping):
        example = _EXAMPLES[kind.__name__]
        raise ManifestError(f"{path} must be an object such as {example}, not {shown(item)}")
    _check_names(fields, kind, path)
    part = kind(**fields)
    _check_ranges(part, path)
    return part


def _check_grids(manifest: SimulationManifest) -> None:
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


def _check_size(manifest: SimulationManifest) -> None:
    if manifest.start_time + manifest.duration_seconds > END_OF_YEAR_9999:
        raise ManifestError("start_time plus duration_seconds lies beyond the year 9999")
    bars = manifest.duration_seconds // manifest.bar_seconds
    if bars > MAX_BARS:
        raise ManifestError(
            f"duration_seconds makes {bars:,} bars and the limit is {MAX_BARS:,}: "
            "shorten it or raise bar_seconds"
        )
    books = manifest.duration_seconds * 1000 / manifest.book_update_interval_ms
    trades = books * trades_per_book(manifest)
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
    most = manifest.trade_intensity_base * burst / books_per_bar(manifest)
    if most > MAX_TRADES_PER_BOOK:
        raise ManifestError(
            f"trade_intensity_base and burst_intensity_factor put up to {most:,.0f} trades between "
            f"two book updates and the limit is {MAX_TRADES_PER_BOOK:,}: lower them, or "
            "book_update_interval_ms"
        )
