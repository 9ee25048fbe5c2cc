"""Brings two lists of fills to the same names and period."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_wickra.data.notes import listed
from pytest_wickra.errors import DatasetError, did_you_mean
from pytest_wickra.fills import EVERY_INSTRUMENT, FillList
from pytest_wickra.fills.columns import setting
from pytest_wickra.fills.times import in_shared_period, note_on_zones

_SETTLEMENT = re.compile(r"(/\w{3,}):[A-Z]+$")


class Terms(NamedTuple):
    """What the user says of how fills are to be matched."""

    # In microseconds.
    within: int
    # A's name for one of B's.
    rename: Mapping[str, str]
    only: Sequence[str]
    overlap: bool
    # By either side's name.
    multipliers: Mapping[str, float]

    @property
    def are_given(self) -> bool:
        """Whether fills may match that are not written alike."""
        return bool(self.within or self.rename or self.only or self.overlap)


def lined_up(a: FillList, b: FillList, terms: Terms) -> tuple[FillList, FillList, list[str]]:
    """With notes on what was assumed."""
    a, b, notes = _with_same_names(a, b, terms)
    notes += note_on_zones(a, b, terms.within)
    if terms.overlap:
        a, b = in_shared_period(a, b, terms.within)
    return a, b, notes


def _with_same_names(
    a: FillList, b: FillList, terms: Terms
) -> tuple[FillList, FillList, list[str]]:
    """A's names serve for both."""
    in_a, in_b = _traded(a), _traded(b)
    _refuse_unknown("--rename", terms.rename, in_b)
    _refuse_unknown("--only", terms.only, [*in_a, *in_b, *terms.rename.values()])
    _refuse_unknown("--multiplier", terms.multipliers.keys() - {EVERY_INSTRUMENT}, in_a + in_b)
    alike = _spelled_otherwise(set(in_a) - set(in_b), set(in_b) - set(in_a) - set(terms.rename))
    of_a, of_b = dict[str, str](), alike | dict(terms.rename)
    pairs = [f"{theirs} is taken for A's {ours}" for theirs, ours in sorted(alike.items())]
    notes = [f"The sides name instruments differently: B's {_some(pairs)}."] if pairs else []
    wanted = {of_b.get(name, name) for name in terms.only}
    for own, other, renamed, side in ((in_a, in_b, of_a, "A"), (in_b, in_a, of_b, "B")):
        if own == [""] and "" not in renamed and other not in ([], [""]):
            if len(choices := sorted(wanted) or other) > 1:
                cause = f"{side} names no instrument, and the other side has {listed(choices)}"
                raise DatasetError(f"{cause}; say which it is with --only NAME")
            renamed[""] = of_b.get(choices[0], choices[0])
            notes.append(f"{side} names no instrument, so it is taken for {renamed['']}.")
    in_a, in_b = [of_a.get(n, n) for n in in_a], [of_b.get(n, n) for n in in_b]
    names = sorted(wanted or {*in_a, *in_b})
    alone_a, alone_b = ([n for n in names if n not in other] for other in (set(in_b), set(in_a)))
    if alone_a and alone_b:
        as_written = {new: old for old, new in of_b.items()}.get(alone_b[0], alone_b[0])
        fix = f"if they are the same, give --rename {setting(as_written, alone_a[0])}"
        notes.append(f"Only A trades {_some(alone_a)}, and only B {_some(alone_b)}; {fix}.")
    return _renamed(a, of_a, names), _renamed(b, of_b, names), notes


def _traded(fills: FillList) -> list[str]:
    return sorted({fills.names[at] for at in np.flatnonzero(np.bincount(fills.instrument))})


def _some(items: list[str]) -> str:
    return ", ".join(items[:3]) + (f" and {len(items) - 3:,} more" if items[3:] else "")


def _refuse_unknown(flag: str, given: Iterable[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            hint = did_you_mean(name, known) or f" among {listed(sorted(set(known)))}"
            raise DatasetError(f"{flag} names {name!r}, which is no instrument{hint}")


def _spelled_otherwise(only_a: set[str], only_b: set[str]) -> dict[str, str]:
    """By B's name, the one name of A's that differs only in case, marks or ccxt's `:USDT`."""
    by_key: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((only_a, only_b)):
        for name in names:
            key = re.sub(r"[\W_]", "", _SETTLEMENT.sub(r"\1", name.upper()))
            by_key[key][side].append(name)
    return {b[0]: a[0] for key, (a, b) in by_key.items() if key and len(a) == len(b) == 1}


def _renamed(fills: FillList, new: dict[str, str], names: list[str]) -> FillList:
    """Without the fills whose instrument is not among the names."""
    position = {name: at for at, name in enumerate(names)}
    moved = np.array([position.get(new.get(name, name), -1) for name in fills.names], np.int64)
    fills = replace(
        fills,
        instrument=moved[fills.instrument],
        names=names,
        currencies={new.get(name, name): each for name, each in fills.currencies.items()},
        multipliers={new.get(name, name): each for name, each in fills.multipliers.items()},
    )
    return fills.take(fills.instrument >= 0)
