"""Everything that decides a simulation. docs/simulator.md explains each field."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import msgspec
from blake3 import blake3

from pytest_wickra.errors import ManifestError, did_you_mean
from pytest_wickra.market import manifest_rules as rules
from pytest_wickra.market.grid import FLOOR_TICKS
from pytest_wickra.market.presets import PRESETS
from pytest_wickra.support.json_text import load_json
from pytest_wickra.support.validation import shown

MAX_REGIMES = 200
MAX_MEMBERS = 100
MAX_MEAN_REVERSION = 10.0
MAX_JSON_BYTES = 65_536
# However wild the volatility, the spread and the trade rate rise at most this many times.
MAX_ACTIVITY = 8.0

_LONGEST_BAR_SECONDS = 31 * 86_400
_TWELFTH_OF_A_BAR: Any = object()
_SD = "standard deviation of"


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

    bars: Annotated[int, _range(1, rules.MAX_BARS)]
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
    duration_seconds: Annotated[int, _range(1, rules.END_OF_YEAR_9999)]
    generator_version: int = 1

    start_time: Annotated[int, _range(0, rules.END_OF_YEAR_9999, "Unix seconds")] = 1_704_067_200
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
        rules.check_version(self.generator_version)
        rules.check_symbol(self.symbol)
        with rules.as_manifest_error():
            rules.check_ranges(self)
            if self.book_update_interval_ms is _TWELFTH_OF_A_BAR:
                object.__setattr__(self, "book_update_interval_ms", self.bar_seconds * 1000 // 12)
            within_a_bar = Annotated[int, _range(1, self.bar_seconds * 1000, "at most one bar")]
            rules.check_number(self, "book_update_interval_ms", within_a_bar)
            _check_parts(self)
        if self.seed >= 2**64:
            raise ManifestError(f"seed {_SEED.description}, not {shown(self.seed)}")
        rules.check_grids(self)
        rules.check_size(self, books_per_bar(self), trades_per_book(self))

    @classmethod
    def from_preset(cls, preset: str, /, **fields: Any) -> Self:
        """A named market. `fields` gives the required fields, and may override any other."""
        return cls._from_fields({**fields, "preset": preset})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """A JSON object of fields, which may start from a `"preset"`."""
        if len(text) > MAX_JSON_BYTES:
            raise ManifestError(f"a manifest is at most {MAX_JSON_BYTES:,} bytes long")
        with rules.as_manifest_error("not valid JSON: "):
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
        rules.check_version(fields.get("generator_version", 1))
        rules.check_names(fields, cls, also=("preset",))
        preset = _preset(fields.pop("preset")) if "preset" in fields else {}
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


def _preset(name: object) -> Mapping[str, Any]:
    if isinstance(name, str) and name in PRESETS:
        return PRESETS[name]
    hint = did_you_mean(name, PRESETS) if isinstance(name, str) else ""
    raise ManifestError(f"unknown preset {shown(name)}{hint}; there are {', '.join(PRESETS)}")


def _check_parts(manifest: SimulationManifest) -> None:
    """Stores each part as its own class, whether it came as that or as a mapping."""
    regimes = rules.checked_list(manifest.regimes, Regime, "regimes", MAX_REGIMES)
    object.__setattr__(manifest, "regimes", regimes)
    if manifest.perpetual is not None:
        perpetual = rules.checked_part(manifest.perpetual, Perpetual, "perpetual")
        object.__setattr__(manifest, "perpetual", perpetual)
    members = rules.checked_list(manifest.members, Member, "members", MAX_MEMBERS)
    object.__setattr__(manifest, "members", members)
    symbols = {manifest.symbol}
    for at, member in enumerate(members):
        rules.check_symbol(member.symbol, f"members[{at}].symbol")
        if member.symbol in symbols:
            raise ManifestError(f"members[{at}].symbol repeats {shown(member.symbol)}")
        symbols.add(member.symbol)
        if member.initial_mid is not None:
            rules.check_number(member, "initial_mid", _Mid, f"members[{at}]")
