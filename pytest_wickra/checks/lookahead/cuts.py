"""Where to cut: at the run's own decisions, beside them, and where it decided nothing."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.lookahead.reruns import Baseline
from pytest_wickra.checks.lookahead.scenarios import Cut
from pytest_wickra.report.conventions import Floats
from pytest_wickra.report.names import FINAL_EXIT
from pytest_wickra.report.timeline import Bars
from pytest_wickra.support.dates import ticks_per_second

_Item = TypeVar("_Item")
# A smaller change of the position behind a curve may be its drift, or a fee.
_SMALLEST_CHANGE = 0.25
# The first cut that lies anywhere: within a warm-up that is filled backwards, yet with a past.
_EARLY_BAR = 3


def decision_cuts(real: Baseline) -> list[list[Cut]]:
    """For each kind of decision, the cuts that come right after those of that kind."""
    history, kinds = real.history, dict[object, list[Cut]]()
    for decision, fill in sorted(history.fills.items()):
        if fill.reason != FINAL_EXIT:
            is_early = real.timing.is_usually_early(decision)
            cut = Cut(decision.bar, True) if is_early else Cut(decision.bar + 1, False)
            kinds.setdefault((decision.event, decision.is_long, fill.reason), []).append(cut)
    if not kinds:
        for positions in history.positions.values():
            for bar, is_more in _changes_of_position(positions):
                kinds.setdefault(is_more, []).append(Cut(bar + 1, False))
    if not kinds:
        for name in history.curves:
            for bar, kind in _changes_of_exposure(*history.gains(name), real.data):
                kinds.setdefault(kind, []).append(Cut(bar, True))
    possible = (sorted({cut for cut in cuts if _fits(cut, real.data)}) for cuts in kinds.values())
    return [cuts for cuts in possible if cuts]


def choose_cuts(kinds: list[list[Cut]], data: Data, most: int | None) -> list[Cut]:
    """In the order of time, so that the first decision affected is found first."""

    def at_decisions() -> Iterator[Cut]:
        return _in_turn(*map(_spread, kinds))

    # Decisions take turns in which of the three cuts beside them comes first.
    beside = (
        _beside(cut)[(number + turn) % 3]
        for turn in range(3)
        for number, cut in enumerate(at_decisions())
    )
    # A peek can also hold a decision back, and there the run has none to cut at.
    bars = chain(_spread(range(_EARLY_BAR, len(data))), range(1, _EARLY_BAR))
    anywhere = (Cut(bar, keeps_open=True) for bar in bars)
    # A gap that was interpolated has used the bar that ends it.
    after_gaps = (Cut(bar, keeps_open=True) for bar in _spread(sorted(data.resuming)))
    # Three cuts in five are at decisions, for as long as there are any.
    first = at_decisions()
    wanted = _in_turn(first, first, beside, first, anywhere, after_gaps)
    return sorted(islice(_unique(cut for cut in wanted if _fits(cut, data)), most))


def _fits(cut: Cut, data: Data) -> bool:
    """In the last bar engines close what is open, at whatever price they choose."""
    return 1 <= cut.bar < len(data) - 1


def _beside(cut: Cut) -> list[Cut]:
    """Half a bar earlier, a bar earlier and a bar later."""
    half = Cut(cut.bar, keeps_open=False) if cut.keeps_open else Cut(cut.bar - 1, keeps_open=True)
    return [half, cut._replace(bar=cut.bar - 1), cut._replace(bar=cut.bar + 1)]


def _changes_of_position(positions: Floats) -> Iterator[tuple[int, bool]]:
    """Each bar, and whether more is held from then on."""
    bars = np.flatnonzero(np.isfinite(positions))
    steps = np.diff(positions[bars], prepend=0)
    return zip(bars[steps != 0].tolist(), (steps[steps != 0] > 0).tolist(), strict=True)


def _changes_of_exposure(bars: Bars, gains: Floats, data: Data) -> Iterable[tuple[int, object]]:
    """The same from a curve, by its gain over the move of the one instrument.

    Where that does not work, any bar with a gain may follow a decision, and is counted as one.
    """
    if len(data.tradable) != 1 or len(bars) < len(data) / 2:
        # Portfolios are mostly rebalanced at the turn of a month, so its two bars are kinds apart.
        is_first = _starts_a_month(data)
        kinds = is_first + 2 * np.append(is_first[1:], False)
        return [(bar, kinds[bar]) for bar in bars[1:][gains != 0].tolist()]
    closes, bars = data.tradable[0].main.by_bar(len(data), {}), bars[1:]
    with np.errstate(all="ignore"):
        exposure = gains / (closes[bars] / closes[bars - 1] - 1)
    bars, exposure = bars[np.isfinite(exposure)], exposure[np.isfinite(exposure)]
    before = np.append(0.0, exposure)[:-1]
    is_change = np.abs(exposure - before) > _SMALLEST_CHANGE * np.fmax(abs(exposure), abs(before))
    return zip(bars[is_change].tolist(), (exposure > before)[is_change].tolist(), strict=True)


def _starts_a_month(data: Data) -> NDArray[np.bool_]:
    seconds = data.times // ticks_per_second(int(np.abs(data.times).max()))
    months = seconds.astype("M8[s]").astype("M8[M]")
    return np.append(False, months[1:] != months[:-1])


def _spread(items: Sequence[_Item]) -> Iterator[_Item]:
    """All of them, in an order of which any start is spread evenly: first, middle, quarters..."""
    digits = max(len(items) - 1, 1).bit_length()
    fractions = (int(f"{count:0{digits}b}"[::-1], 2) for count in range(2**digits))
    places = _unique(fraction * len(items) >> digits for fraction in fractions)
    return (items[place] for place in places if items)


def _in_turn(*sources: Iterable[Cut]) -> Iterator[Cut]:
    return (cut for cut in chain.from_iterable(zip_longest(*sources)) if cut is not None)


def _unique(items: Iterable[_Item]) -> Iterator[_Item]:
    seen: set[_Item] = set()
    for item in items:
        if item not in seen:
            seen.add(item)
            yield item
