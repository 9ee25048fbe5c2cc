"""What has changed since the bless: the strategy, the data or the engine."""

from typing import Literal

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from pytest_wickra.candles import Candles
from pytest_wickra.canonical import hash_bytes
from pytest_wickra.dates import show_time
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.diff import differences
from pytest_wickra.explain.finding import MOST_LISTED, Causes
from pytest_wickra.runner import Run, evaluate
from pytest_wickra.suite.lock import Entry, LockedCandles, LockedEngine, block_digest


def find_causes(run: Run) -> tuple[Causes | None, bytes | None]:
    """The causes, if the lock knows the case; and the full frozen report, if a rerun gave it."""
    case, lock, candles = run.case, run.workspace.lock, run.dataset.candles
    if lock is None or (entry := lock.entry_for(case)) is None:
        return None, None
    found = [
        *differences(entry.frozen_strategy(), case.strategy),
        *differences(entry.capital, case.capital, ("capital",)),
    ]
    gives, frozen = _rerun(run, entry) if found and not run.evaluation.passed else (None, None)
    causes = Causes(
        strategy=[difference.as_change() for difference in found[:MOST_LISTED]],
        old_strategy_gives=gives,
        dataset=case.dataset_ref,
        old_dataset=entry.dataset_ref,
        bars=len(candles),
        data=_data_changes(lock.candles[entry.candles], candles) if run.candles_changed else [],
        old_engine=str(entry.engine),
        engine=str(LockedEngine(run.engine.spec.name, run.engine.version)),
    )
    return causes, frozen


def _rerun(
    run: Run, entry: Entry
) -> tuple[Literal["frozen", "new", "other", "error"], bytes | None]:
    """What the old strategy gives on today's data and engine."""
    old = replace(run.case, strategy=entry.frozen_strategy(), capital=entry.capital, limits={})
    try:
        canonical = run.engine.canonical_report(old.strategy, run.dataset.candles, old.capital)
        if hash_bytes(canonical) == entry.expected_hash:
            return "frozen", canonical
        if old.tolerance and evaluate(old, run.dataset.candles, run.engine).passed:
            return "frozen", None
    except WickraError:
        return "error", None
    return "new" if canonical == run.evaluation.canonical else "other", None


def _data_changes(locked: LockedCandles, candles: Candles) -> list[str]:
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
