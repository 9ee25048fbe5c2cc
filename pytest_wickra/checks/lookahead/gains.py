"""Finds the account among a run's series by what it does, whatever it is called.

A strategy's gain is what it holds times the market's move. So a series is such a gain, or their
running total, if another series times the move explains it, and the move alone does not.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.series import Steps
from pytest_wickra.data.names import squashed
from pytest_wickra.report.conventions import Floats

# Each by instrument.
_Frames: TypeAlias = dict[Steps, dict[str, Floats]]

_MOST_BARS, _MOST_SERIES = 2000, 100
# Fewer gains or losses than this may fit by chance.
_FEWEST_SIZES = 5
# A fit with more terms per bar would explain anything.
_BARS_PER_TERM = 20
# A position may be stated as it earns, as it is decided, or a bar before it is traded.
_LAGS = (0, 1, 2)
# Of what the market leaves unexplained, costs and the like may still account for this share.
_COSTS = 0.2
# The market's own logarithmic returns differ from its simple ones by less than this share.
_MARKET = 0.002


class Gain(NamedTuple):
    is_total: bool
    # The series or frames that may be its position, each with the bars by which it is shifted.
    # The best fit comes first, and among equals the later series.
    positions: dict[Steps, int]


@np.errstate(all="ignore")
def find_gains(series: Mapping[Steps, Floats], data: Data) -> dict[Steps, Gain]:
    if len(series) < 2 or not data.tradable:
        return {}
    kinds_of_move = list(_moves(data))
    lone, frames = _lone_and_frames(series, kinds_of_move[0].keys())
    forms = [(steps, *form) for steps, values in lone.items() for form in _forms(steps, values)]
    if not (forms := [form for form in forms if goes_both_ways(form[2])]):
        return {}
    gains = _finite(np.array([gain / np.linalg.norm(_finite(gain)) for *_, gain in forms]).T)
    beyond_market = np.min([_unexplained(gains, [*m.values()]) for m in kinds_of_move], axis=0)
    fits = []
    for moves, lag in product(kinds_of_move, _LAGS):
        for order, (position, terms) in enumerate(_terms(lone, frames, moves, lag)):
            left = _unexplained(gains, terms).round(9)
            is_fit = (beyond_market > _MARKET) & (left < _COSTS * beyond_market)
            fits += [(left[at], -order, at, position, lag) for at in np.flatnonzero(is_fit)]
    found: dict[Steps, Gain] = {}
    for *_, at, position, lag in sorted(fits):
        steps, is_total, _ = forms[at]
        if position != steps:
            found.setdefault(steps, Gain(is_total, {})).positions.setdefault(position, lag)
    return found


def _moves(data: Data) -> Iterator[dict[str, Floats]]:
    """By instrument: since the last close and since the open, each in money and as a share."""
    closes, opens = {}, {}
    for prices in data.tradable:
        name = squashed(prices.instrument)
        closes[name] = prices.main.by_bar(len(data), {})[-_MOST_BARS:]
        if "open" in prices.series:
            opens[name] = prices.series["open"].by_bar(len(data), {})[-_MOST_BARS:]
    for starts in filter(None, ({name: _lagged(closes[name], 1) for name in closes}, opens)):
        yield {name: closes[name] - start for name, start in starts.items()}
        yield {name: closes[name] / start - 1 for name, start in starts.items()}


def _forms(steps: Steps, values: Floats) -> Iterator[tuple[bool, Floats]]:
    """Whether the series is taken for a running total, and the gains that it then has."""
    yield False, values
    # A drawdown moves with the equity too, but only below its peak, where it is back at zero.
    is_drawdown = any("drawdown" in name or name == "dd" for name in map(squashed, steps))
    if not is_drawdown and np.trim_zeros(values[np.isfinite(values)]).all():
        before = _lagged(values, 1)
        yield True, values - before
        yield True, values / before - 1


def goes_both_ways(gains: Floats) -> bool:
    return all(len(np.unique(gains[side * gains > 0])) >= _FEWEST_SIZES for side in (1, -1))


def _lone_and_frames(
    series: Mapping[Steps, Floats], instruments: Collection[str]
) -> tuple[dict[Steps, Floats], _Frames]:
    lone: list[tuple[Steps, Floats]] = []
    frames: _Frames = {}
    for steps, values in series.items():
        # As in `AAPL`, `weight_AAPL` or `AAPL_weight`.
        before, _, after = steps[-1].rpartition("_")
        owners = {steps[-1]: (), after: (before,), before: (after,)}
        owner = next((each for each in owners if squashed(each) in instruments), None)
        if len(instruments) > 1 and owner:
            frame = frames.setdefault((*steps[:-1], *filter(None, owners[owner])), {})
            frame[squashed(owner)] = values[-_MOST_BARS:]
        else:
            lone.append((steps, values[-_MOST_BARS:]))
    # A frame of working columns ends with the position and the account.
    return dict(lone[-_MOST_SERIES:]), frames


def _terms(
    lone: dict[Steps, Floats], frames: _Frames, moves: dict[str, Floats], lag: int
) -> Iterator[tuple[Steps, list[Floats]]]:
    """For each series or frame that may be the position, the gains that it would bring."""
    for steps, held in lone.items():
        # The volume times the move is an indicator.
        if not squashed(steps[-1]).endswith(("volume", "vol")):
            # One position in a basket or a spread has a share of its own in each instrument.
            yield steps, [_lagged(held, lag) * move for move in moves.values()]
    for steps, frame in frames.items():
        parts = [_lagged(held, lag) * moves.get(name, 0) for name, held in frame.items()]
        yield steps, [np.nansum(parts, axis=0)]


def _unexplained(gains: Floats, terms: list[Floats]) -> Floats:
    """For each column, whose squares add up to 1, what the best sum of the terms leaves of that."""
    matrix = _finite(np.array(terms))
    if len(terms) * _BARS_PER_TERM > len(gains):
        matrix = matrix.sum(axis=0, keepdims=True)
    products = matrix @ gains
    return np.asarray(1 - (products * (np.linalg.pinv(matrix @ matrix.T) @ products)).sum(axis=0))


def _lagged(values: Floats, bars: int) -> Floats:
    return np.append(np.full(bars, np.nan), values)[: len(values)]


def _finite(values: Floats) -> Floats:
    """Also when they are squared."""
    return np.where(np.abs(values) < 1e100, values, 0.0)
