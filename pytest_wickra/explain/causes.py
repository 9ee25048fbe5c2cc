"""What has changed since the bless: the strategy, the data or the engine."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.compare import Comparison, compare
from pytest_wickra.dates import show_time
from pytest_wickra.engines import Engine
from pytest_wickra.errors import WickraError
from pytest_wickra.expectation import CandleBlocks, Expectation, block_digest
from pytest_wickra.explain.diff import differences
from pytest_wickra.finding import MOST_LISTED, Causes, Change
from pytest_wickra.inputs import Inputs
from pytest_wickra.paths import child_path


def candles_changed(expectation: Expectation, inputs: Inputs) -> bool:
    recorded = expectation.provenance
    return recorded is not None and recorded.candles_digest != inputs.candles.digest


def find_causes(
    comparison: Comparison, inputs: Inputs | None, engine: Engine | None
) -> tuple[Causes | None, bytes | None]:
    """The causes, if both inputs are known; and the full frozen report, if a rerun gave it."""
    recorded = comparison.expectation.provenance
    if recorded is None or inputs is None:
        return None, None
    old = replace(inputs, strategy=recorded.strategy, capital=recorded.capital)
    found = [
        *(each.as_change() for each in differences(old.strategy, inputs.strategy)),
        *(each.as_change() for each in differences(old.capital, inputs.capital, ("capital",))),
    ]
    found = found or list(_respellings(old.strategy, inputs.strategy, ""))
    gives, frozen = None, None
    if found and engine and not comparison.passed and recorded.exact == comparison.rules.exact:
        gives, frozen = _rerun(comparison, old, engine)
    data = []
    if candles_changed(comparison.expectation, inputs):
        data = _data_changes(recorded.candles, inputs.candles)
        if inputs.zone_rules not in (None, recorded.zone_rules):
            then = recorded.zone_rules or "(not recorded)"
            data.append(f"tzdata {then} → {inputs.zone_rules}, whose zone rules can move times")
    causes = Causes(
        strategy=found[:MOST_LISTED],
        old_strategy_gives=gives,
        dataset=inputs.dataset_ref,
        old_dataset=recorded.dataset_ref,
        bars=len(inputs.candles),
        data=data,
        # Empty unless it is known for both reports.
        old_engine=str(recorded.engine) if engine and recorded.engine else "",
        engine=str(engine.name_and_version()) if engine and recorded.engine else "",
        has_engine_version=bool(engine and engine.version()),
    )
    return causes, frozen


def _respellings(old: Any, new: Any, path: str) -> Iterator[Change]:
    """What an engine can tell apart in two equal values: the order of keys, and 5 from 5.0."""
    if type(old) is dict:
        if list(old) != list(new):
            yield Change(path or "the strategy", "reordered", list(old), list(new))
        for key in old:
            yield from _respellings(old[key], new[key], child_path(path, key))
    elif type(old) is list:
        for row, pair in enumerate(zip(old, new, strict=True)):
            yield from _respellings(*pair, child_path(path, row))
    elif type(old) is not type(new):
        yield Change(path, "retyped", repr(old), repr(new))


def _rerun(
    comparison: Comparison, old: Inputs, engine: Engine
) -> tuple[Literal["frozen", "new", "other", "error"], bytes | None]:
    """What the old strategy gives on today's data and engine."""
    try:
        again = compare(comparison.expectation, engine.run(old), comparison.rules)
    except WickraError:
        return "error", None
    if again.hash == comparison.expectation.hash:
        return "frozen", again.canonical
    if again.passed and comparison.rules.tolerance:
        return "frozen", None
    return "new" if again.hash == comparison.hash else "other", None


def _data_changes(locked: CandleBlocks, candles: Candles) -> list[str]:
    """Blocks are matched by time, so bars added in one place leave the others unchanged."""
    changed = np.zeros(len(candles), dtype=bool)
    added = np.ones(len(candles), dtype=bool)
    gone = []
    for block in locked.blocks:
        start = int(np.searchsorted(candles.time, block.first_time))
        stop = int(np.searchsorted(candles.time, block.last_time, side="right"))
        added[start:stop] = False
        if start == stop:
            gone.append(block)
        elif block_digest(candles, start, stop) != block.digest:
            changed[start:stop] = True
    sentences = [f"{locked.bars:,} → {len(candles):,} bars"] if locked.bars != len(candles) else []
    sentences += _where("within", changed, candles) + _where("added", added, candles)
    if gone:
        sentences.append(f"bars gone from {_span(gone[0].first_time, gone[-1].last_time)}")
    return sentences or ["somewhere"]


def _where(verb: str, marked: NDArray[np.bool_], candles: Candles) -> list[str]:
    bars = marked.nonzero()[0]
    if not len(bars):
        return []
    first, last = int(bars[0]), int(bars[-1])
    places = 1 + int((np.diff(bars) > 1).sum())
    which = f"bar {first}" if first == last else f"bars {first}-{last}"
    span = _span(int(candles.time[first]), int(candles.time[last]))
    return [f"{verb} {which} ({span})" + (f", in {places} places" if places > 1 else "")]


def _span(first: int, last: int) -> str:
    if first == last:
        return show_time(first)
    return f"{show_time(first).removesuffix(' UTC')} to {show_time(last)}"
