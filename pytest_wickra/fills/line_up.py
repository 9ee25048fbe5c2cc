"""Brings two lists of fills to the same names and period."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_wickra.data.notes import listed
from pytest_wickra.errors import DatasetError, did_you_mean
from pytest_wickra.fills import FillList
from pytest_wickra.fills.times import in_shared_period, note_on_zones


class Terms(NamedTuple):
    """What the user says of how fills are to be matched."""

    # In microseconds.
    within: int
    # A's name for one of B's.
    rename: Mapping[str, str]
    only: Sequence[str]
    overlap: bool


def lined_up(a: FillList, b: FillList, terms: Terms) -> tuple[FillList, FillList, list[str]]:
    """With notes on what was assumed."""
    a, b, notes = _with_same_names(a, b, terms.rename, terms.only)
    notes += note_on_zones(a, b, terms.within)
    return *(in_shared_period(a, b, terms.within) if terms.overlap else (a, b)), notes


def _with_same_names(
    a: FillList, b: FillList, rename: Mapping[str, str], only: Sequence[str]
) -> tuple[FillList, FillList, list[str]]:
    """A's names serve for both."""
    in_a, in_b = _traded(a), _traded(b)
    _refuse_unknown("--rename", list(rename), in_b)
    _refuse_unknown("--only", only, [*in_a, *in_b, *rename.values()])
    alike = _spelled_otherwise(
        [n for n in in_a if n not in in_b], [n for n in in_b if n not in in_a]
    )
    alike = {theirs: ours for theirs, ours in alike.items() if theirs not in rename}
    of_a, of_b = dict[str, str](), alike | dict(rename)
    wanted = {of_b.get(name, name) for name in only}
    for own, other, renamed, side in ((in_a, in_b, of_a, "A"), (in_b, in_a, of_b, "B")):
        if own == [""] and other not in ([], [""]):
            if len(choices := sorted(wanted) or other) > 1:
                cause = f"{side} names no instrument, and the other side has {listed(choices)}"
                raise DatasetError(f"{cause}; say which it is with --only NAME")
            renamed[""] = choices[0]
    names = sorted({of_a.get(name, name) for name in in_a} | {of_b.get(n, n) for n in in_b})
    a, b = _renamed(a, of_a, names, wanted), _renamed(b, of_b, names, wanted)
    pairs = [f"{theirs} is taken for A's {ours}" for theirs, ours in alike.items()]
    notes = [f"The sides name instruments differently: B's {_some(pairs)}."] if pairs else []
    alone_a, alone_b = (sorted({*_traded(one)} - {*_traded(two)}) for one, two in ((a, b), (b, a)))
    if alone_a and alone_b:
        fix = f"if they are the same, give --rename {alone_b[0]}={alone_a[0]}"
        notes.append(f"Only A trades {_some(alone_a)}, and only B {_some(alone_b)}; {fix}.")
    return a, b, notes


def _traded(fills: FillList) -> list[str]:
    return list(
        dict.fromkeys(fills.names[at] for at in np.flatnonzero(np.bincount(fills.instrument)))
    )


def _some(items: list[str]) -> str:
    return ", ".join(items[:3]) + (f" and {len(items) - 3:,} more" if items[3:] else "")


def _refuse_unknown(flag: str, given: Sequence[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            hint = did_you_mean(name, known) or f" among {listed(sorted(set(known)))}"
            raise DatasetError(f"{flag} names {name!r}, which is no instrument{hint}")


def _spelled_otherwise(only_a: list[str], only_b: list[str]) -> dict[str, str]:
    """By B's name, the one name of A's that differs only in case, marks or ccxt's `:USDT`."""
    by_key: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((only_a, only_b)):
        for name in names:
            by_key[re.sub(r"(?<=/\w{3})(\w*):[A-Z]+$|[\W_]", r"\1", name.upper())][side].append(
                name
            )
    return {b[0]: a[0] for key, (a, b) in by_key.items() if key and len(a) == len(b) == 1}


def _renamed(fills: FillList, new: dict[str, str], names: list[str], wanted: set[str]) -> FillList:
    position = {name: at for at, name in enumerate(names)}
    moved = np.array([position.get(new.get(name, name), -1) for name in fills.names], np.int64)
    fills = replace(
        fills,
        instrument=moved[fills.instrument],
        names=names,
        currencies={new.get(name, name): each for name, each in fills.currencies.items()},
        multipliers={new.get(name, name): each for name, each in fills.multipliers.items()},
    )
    return fills.take(np.isin(fills.instrument, [position[n] for n in wanted])) if wanted else fills
