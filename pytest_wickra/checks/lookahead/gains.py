"""Finds the account among a run's series by what it does, whatever it is called.

A strategy's gain is what it holds times the market's move. So a series is such a gain, or their
running total, if a position times the move explains it, and the move alone does not.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from pytest_wickra.checks.lookahead.data import Data
from pytest_wickra.checks.series import IsTotal, Steps
from pytest_wickra.data.names import squashed
from pytest_wickra.report import names
from pytest_wickra.report.conventions import Floats

ByInstrument: TypeAlias = dict[str, Floats]

_MOST_BARS, _MOST_SERIES = 2000, 100
# A fit with more terms per bar would explain anything.
_BARS_PER_TERM = 20
# A position may be stated as it earns, as it is decided, or a bar before it is traded.
_LAGS = (0, 1, 2)
# Of what the market leaves unexplained, costs and the like may still account for this share.
_COSTS = 0.2
# What differs from the market's moves by less than this share is the market's own.
_MARKET = 0.002
# A position may have so few values, and a gain has more on either side of zero.
_FEW_VALUES = 5
_LARGEST_RETURN = 0.5


class Fit(NamedTuple):
    gain: Steps
    is_total: bool
    # A series, or a frame with a column for each instrument.
    position: Steps
    lag: int


class _Form(NamedTuple):
    """One way to read a series: as gains, or as their sum or their product."""

    steps: Steps
    is_total: bool
    gains: Floats


def account_in(series: Mapping[Steps, Floats], data: Data) -> IsTotal:
    """The gains among a report's series.

    Indicators have the same form, such as the volume times the move, or the move over its usual
    size. So the position has to pass for one, and the gain must not.
    """

    def may_be_position(steps: Steps) -> bool:
        return any(map(names.is_decision, steps)) or len(np.unique(series[steps])) <= _FEW_VALUES

    candidates = set(filter(may_be_position, series))
    found: IsTotal = {}
    for gain, is_total, _, _ in fits(series, data, candidates):
        is_plausible = is_total or is_like_returns(series[gain]) or names.is_gain(gain[-1])
        if is_plausible and not names.is_decision(gain[-1]):
            found.setdefault(gain, is_total)
    return found


@np.errstate(all="ignore")
def fits(series: Mapping[Steps, Floats], data: Data, positions: Collection[Steps]) -> list[Fit]:
    """The best first, and among equals the later position. Any frame may be a position."""
    if len(series) < 2 or not (kinds_of_move := list(_moves(data, _MOST_BARS))):
        return []
    lone, frames = _lone_and_frames(series, kinds_of_move[0].keys())
    held = {steps: values for steps, values in lone.items() if steps in positions}
    forms = [form for steps in lone for form in _forms(steps, lone[steps])]
    if not forms or not (held or frames):
        return []
    gains = _columns_of(forms)
    beyond_market = _beyond_market(forms, kinds_of_move)
    ranked = []
    for moves, lag in product(kinds_of_move, _LAGS):
        for order, (position, terms) in enumerate(_terms(held, frames, moves, lag)):
            left = _unexplained(gains, terms).round(9)  # Rounding must not rank two copies.
            for at in np.flatnonzero((beyond_market > _MARKET) & (left < _COSTS * beyond_market)):
                fit = Fit(forms[at].steps, forms[at].is_total, position, lag)
                ranked.append((left[at], -order, fit))
    return [fit for _, _, fit in sorted(ranked) if fit.gain != fit.position]


@np.errstate(all="ignore")
def is_market(values: Floats, data: Data) -> bool:
    """A price, its returns, or what holding it would have brought."""
    forms = list(_forms((), values))
    if not forms or not (kinds_of_move := list(_moves(data, len(values)))):
        return False
    return bool(_beyond_market(forms, kinds_of_move).min() <= _MARKET)


def is_like_returns(values: Floats) -> bool:
    return bool(np.abs(values[np.isfinite(values)]).max(initial=0) < _LARGEST_RETURN)


def comes_back(known: Floats) -> bool:
    """To zero or to a round bound, as a drawdown or an open profit does, and no account."""
    bounds = {0} | ({known.min(initial=np.inf), known.max(initial=0)} & {1, 100})
    return any((np.diff(np.flatnonzero(known == bound)) > 1).any() for bound in bounds)


def goes_both_ways(gains: Floats) -> bool:
    return all(len(np.unique(gains[side * gains > 0])) >= _FEW_VALUES for side in (1, -1))


def _moves(data: Data, bars: int) -> Iterator[ByInstrument]:
    """Of the last bars: from each close or open to the next two, in money and as a share."""
    if not data.tradable and data.signals:  # The data may be returns.
        moves = {squashed(each.meaning.instrument): each for each in data.signals}
        yield {name: each.by_bar(len(data), {})[-bars:] for name, each in moves.items()}
    closes, opens = {}, {}
    for prices in data.tradable:
        name = squashed(prices.instrument)
        closes[name] = prices.main.by_bar(len(data), {})[-bars:]
        if "open" in prices.series:
            opens[name] = prices.series["open"].by_bar(len(data), {})[-bars:]
    last_closes, last_opens = ({n: lagged(each[n], 1) for n in each} for each in (closes, opens))
    spans = (last_closes, closes), (opens, closes), (last_opens, opens), (last_closes, opens)
    for starts, ends in spans:
        if both := [name for name in starts if name in ends]:
            yield {name: ends[name] - starts[name] for name in both}
            yield {name: ends[name] / starts[name] - 1 for name in both}


def _forms(steps: Steps, values: Floats) -> Iterator[_Form]:
    forms = [_Form(steps, False, values)]
    if not any(map(names.is_drawdown, steps)) and not comes_back(values[np.isfinite(values)]):
        before = lagged(values, 1)
        forms += [_Form(steps, True, values - before), _Form(steps, True, values / before - 1)]
    return (form for form in forms if goes_both_ways(form.gains))


def _lone_and_frames(
    series: Mapping[Steps, Floats], instruments: Collection[str]
) -> tuple[dict[Steps, Floats], dict[Steps, ByInstrument]]:
    lone, frames = [], dict[Steps, ByInstrument]()
    for steps, values in series.items():
        if len(instruments) > 1 and (column := _frame_and_instrument(steps, instruments)):
            frames.setdefault(column[0], {})[column[1]] = values[-_MOST_BARS:]
        else:
            lone.append((steps, values[-_MOST_BARS:]))
    # A frame of working columns ends with the position and the account.
    return dict(lone[-_MOST_SERIES:]), frames


def _frame_and_instrument(steps: Steps, instruments: Collection[str]) -> tuple[Steps, str] | None:
    """Of a column such as `AAPL`, `weight_AAPL` or `AAPL_weight`."""
    *frame, name = steps
    before, _, after = name.rpartition("_")
    for instrument, rest in ((name, ()), (after, (before,)), (before, (after,))):
        if squashed(instrument) in instruments:
            return (*frame, *rest), squashed(instrument)
    return None


def _terms(
    lone: dict[Steps, Floats], frames: dict[Steps, ByInstrument], moves: ByInstrument, lag: int
) -> Iterator[tuple[Steps, list[Floats]]]:
    """For each position, the gains that it would bring."""
    for steps, held in lone.items():
        # One position in a basket or a spread has a share of its own in each instrument.
        yield steps, [lagged(held, lag) * move for move in moves.values()]
    for steps, frame in frames.items():
        parts = [lagged(held, lag) * moves.get(name, 0) for name, held in frame.items()]
        yield steps, [np.nansum(parts, axis=0)]


def _columns_of(forms: list[_Form]) -> Floats:
    """The squares of each add up to 1."""
    return _finite(np.array([f.gains / np.linalg.norm(_finite(f.gains)) for f in forms]).T)


def _beyond_market(forms: list[_Form], kinds_of_move: list[ByInstrument]) -> Floats:
    """What the market leaves unexplained of each, over the bars that it has."""
    alike: dict[bytes, list[int]] = {}
    for at, form in enumerate(forms):
        has_begun = np.logical_or.accumulate(_finite(form.gains) != 0)
        alike.setdefault((np.isfinite(form.gains) & has_begun).tobytes(), []).append(at)
    left = np.ones(len(forms))
    for bars, places in alike.items():
        gains, is_stated = _columns_of([forms[at] for at in places]), np.frombuffer(bars, bool)
        for moves in kinds_of_move:
            terms = [move * is_stated for move in moves.values()]
            left[places] = np.fmin(left[places], _unexplained(gains, terms))
    return left


def _unexplained(gains: Floats, terms: list[Floats]) -> Floats:
    """For each column, the share of its squares that is left by the best sum of the terms."""
    matrix = _finite(np.array(terms))
    if len(terms) * _BARS_PER_TERM > len(gains):
        matrix = matrix.sum(axis=0, keepdims=True)
    products = matrix @ gains
    return np.asarray(1 - (products * (np.linalg.pinv(matrix @ matrix.T) @ products)).sum(axis=0))


def lagged(values: Floats, bars: int) -> Floats:
    return np.append(np.full(bars, np.nan), values)[: len(values)]


def _finite(values: Floats) -> Floats:
    """Also when they are squared."""
    return np.where(np.abs(values) < 1e100, values, 0.0)
