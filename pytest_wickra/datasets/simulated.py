"""The candles and tables of a simulation, from its manifest or from its event file."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from pytest_wickra.data.bars import Bars
from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.data.limits import OUT_OF_RANGE, check_shape, check_size
from pytest_wickra.data.names import PRICES, book_level
from pytest_wickra.data.notes import Notes, Places
from pytest_wickra.data.options import NO_OPTIONS, ReadOptions
from pytest_wickra.data.table import FileRows
from pytest_wickra.datasets.shared_run import SharedRun
from pytest_wickra.errors import DatasetError, ManifestError, did_you_mean
from pytest_wickra.market.events import ASK, BID, SIDES, Columns
from pytest_wickra.market.manifest import SimulationManifest, trades_per_book
from pytest_wickra.market.reactor import simulate_kinds

# A new high is a close above this many closes before it.
_EXTREME_BARS = 20
_LARGEST_MS = 2**63 // 10**6


def simulated_rows(
    path: Path, data: bytes, fragment: str, options: ReadOptions, notes: Notes, run: SharedRun
) -> FileRows:
    columns = _columns(path, data, fragment, options, notes, run)
    times = columns.pop("time_ms")
    if len(times) and times[-1] > _LARGEST_MS:
        raise DatasetError(f"the time {times[-1] // 1000} {OUT_OF_RANGE}")
    if (times[1:] < times[:-1]).any():
        raise DatasetError("the simulated events are not in the order of time")
    bars = Bars(PRICES, "volume") if fragment in ("", "candles", "reference") else None
    places = Places.counting("row", 1, len(times))
    return FileRows.in_order(times * 10**6, columns, bars, places, notes)


def require_candles(fragment: str) -> None:
    if fragment in _TABLES.keys() - {"candles", "reference"}:
        raise DatasetError(f"#{fragment} is a table for a case's `data`, and not candles")


def _columns(
    path: Path, data: bytes, fragment: str, options: ReadOptions, notes: Notes, run: SharedRun
) -> Columns:
    """Those of the table, and its times as `time_ms`."""
    name = fragment or "candles"
    if name not in _TABLES:
        known = ", ".join(f"#{each}" for each in _TABLES)
        raise DatasetError(f"no table #{name}{did_you_mean(name, _TABLES)}; there are {known}")
    if options != NO_OPTIONS:
        raise DatasetError(f"simulated {name} take no reading options; remove them")
    kind, to_table = _TABLES[name]
    which = f"#{fragment}, " if fragment else ""
    if path.name.endswith(".sim.json"):
        notes.inferred.append(f"{which}simulated from a manifest")
        events = _simulated(path, data, name, run)
    else:
        # These import pyarrow.
        from pytest_wickra.market.parquet import kind_from_events
        from pytest_wickra.support.arrow import arrow_file

        notes.inferred.append(f"{which}from a simulator's events")
        events = kind_from_events(arrow_file(data), kind)
    if not len(events["timestamp_ms"]):
        raise DatasetError(f"#{name} is empty: the simulation has no {kind} events")
    return to_table(events)


def _simulated(path: Path, data: bytes, name: str, run: SharedRun) -> Columns:
    """The events of one table. Those of the tables that are expected next are made with them."""
    try:
        manifest = SimulationManifest.from_json(data)
    except ManifestError as error:
        raise DatasetError(str(error)) from None
    kind = _checked_kind(manifest, name)
    if (data, kind) not in run.ready:
        kinds = {kind}
        for other in run.expected.pop(path, set()) & _TABLES.keys():
            with suppress(DatasetError):  # It is raised again when that table is read.
                kinds.add(_checked_kind(manifest, other))
        made = simulate_kinds(manifest, kinds)
        run.ready.update({(data, each): events for each, events in made.items()})
    return run.ready.pop((data, kind))


def _checked_kind(manifest: SimulationManifest, name: str) -> str:
    """The table's kind of event, or a DatasetError if the manifest cannot give that table."""
    kind, _ = _TABLES[name]
    if kind == "deriv" and not manifest.perpetual:
        raise DatasetError(f'#{name} needs "perpetual": {{}} in the manifest')
    if kind == "member" and not manifest.members:
        example = '[{"symbol": "ETH", "correlation": 0.8}]'
        raise DatasetError(f'#{name} needs "members" in the manifest, such as {example}')
    bars = manifest.duration_seconds // manifest.bar_seconds
    if not bars and kind not in ("book", "trade"):
        raise DatasetError(f"no {name}: duration_seconds is shorter than bar_seconds")
    # A table is held in memory, which a batch or a stream of the same manifest is not.
    books = manifest.duration_seconds * 1000 // manifest.book_update_interval_ms
    shapes = {
        "book": (books, 4 * manifest.book_depth),
        "trade": (int(books * trades_per_book(manifest)), 4),
        "member": (bars * len(manifest.members), 7),
    }
    if kind in shapes:
        rows, columns = shapes[kind]
        check_shape(rows, columns)
        check_size(8 * rows * columns, f"#{name}")
    return kind


def _bars(events: Columns) -> Columns:
    """Stamped with their opens, as in a candle file."""
    names = [name for name in ("symbol", *COLUMNS[1:]) if name in events]
    return {"time_ms": events["time"] * 1000} | {name: events[name] for name in names}


def _as_they_are(events: Columns) -> Columns:
    return {"time_ms" if name == "timestamp_ms" else name: each for name, each in events.items()}


def _trades(events: Columns) -> Columns:
    return _as_they_are(events) | {"side": np.array(SIDES, dtype=object).take(events["side"])}


def _books(events: Columns) -> Columns:
    columns = {"time_ms": events["timestamp_ms"]}
    for level in range(events["price"].shape[-1]):
        values = [events[part][:, side, level] for side in (BID, ASK) for part in ("price", "size")]
        columns |= zip(book_level(level + 1), values, strict=True)
    return columns


def _reference(events: Columns) -> Columns:
    """The first member."""
    bars = _bars(events)
    is_first = bars.pop("symbol") == events["symbol"][0]
    return {name: column[is_first] for name, column in bars.items()}


def _sections(events: Columns) -> Columns:
    members = int(np.count_nonzero(events["time"] == events["time"][0]))
    if len(events["time"]) % members:
        raise DatasetError("some members' bars are missing")
    # By bar and member. The first open stands in for the close before the first bar.
    closes = np.concatenate((events["open"][:members], events["close"])).reshape(-1, members)
    highest, lowest = closes[:-1].copy(), closes[:-1].copy()
    for back in range(1, _EXTREME_BARS):
        highest[back:] = np.maximum(highest[back:], closes[: -back - 1])
        lowest[back:] = np.minimum(lowest[back:], closes[: -back - 1])
    return {
        "time_ms": events["time"] * 1000,
        "symbol": events["symbol"],
        "change": np.rint((closes[1:] / closes[:-1] - 1) * 1e8).ravel() / 1e8,
        "volume": events["volume"],
        "new_high": (closes[1:] > highest).ravel(),
        "new_low": (closes[1:] < lowest).ravel(),
    }


# Each table's kind of event, and what makes the table of those.
_TABLES: dict[str, tuple[str, Callable[[Columns], Columns]]] = {
    "candles": ("candle", _bars),
    "trades": ("trade", _trades),
    "books": ("book", _books),
    "derivs": ("deriv", _as_they_are),
    "members": ("member", _bars),
    "reference": ("member", _reference),
    "sections": ("member", _sections),
}
