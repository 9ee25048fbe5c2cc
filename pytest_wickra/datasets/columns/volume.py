"""The volume, in units of the asset, among the columns that may be it."""

import re

import numpy as np
from numpy.typing import NDArray

from pytest_wickra.datasets.columns.names import ALIASES, squashed
from pytest_wickra.datasets.columns.numbers import read_numbers
from pytest_wickra.datasets.notes import Notes, listed
from pytest_wickra.datasets.raw_table import Column
from pytest_wickra.errors import DatasetError

Numbers = NDArray[np.float64]
_SETTLE = 'name it with the option columns, like {"volume": "NAME"} or {"volume": 7}'


def read_volume(candidates: list[Column], close: Numbers, mark: str, notes: Notes) -> Numbers:
    """Takes the candidates best first."""
    keys = [squashed(column.label) for column in candidates]
    volumes = [_numbers_or_zero(column, mark) for column in candidates]
    in_use = [at for at, volume in enumerate(volumes) if volume.any()] or [0]
    chosen = in_use[0]
    rivals = [
        at for at in in_use if keys[chosen] not in ALIASES["volume"] or keys[at] == keys[chosen]
    ]
    if len(rivals) > 1:
        base = _base_volume([volumes[at] for at in rivals], close)
        if base is None:
            labels = ", ".join(candidates[at].label for at in rivals)
            raise DatasetError(f"the volume may be any of {labels}; {_SETTLE}")
        chosen = rivals[base]
    column = candidates[chosen]
    if len(candidates) > 1:
        notes.inferred.append(f"the volume is column {column.label}")
    if re.search("000|thousand|million|lakh", keys[chosen]):
        notes.warnings.append(f"the volume in column {column.label} is read as written, unscaled")
    missing = column.missing()
    if missing.all():
        notes.inferred.append("the volume is empty: read as 0")
    elif missing.any():
        notes.warnings.append(f"{column.places.of_all(missing)}: a missing volume is read as 0")
    return volumes[chosen]


def note_absent_volume(names: tuple[str, ...], notes: Notes) -> None:
    notes.inferred.append("no volume column: read as 0")
    hint = "vol(?!atil)|qty|quantit|shares|size|amount|turnover|umsatz|^up$|^down$"
    if similar := [name for name in names if re.search(hint, squashed(name))]:
        notes.warnings.append(
            f"the volume is read as 0; if it is one of {listed(similar)}, {_SETTLE}"
        )


def check_unnamed_volume(volume: Numbers, close: Numbers, column: Column) -> None:
    """Without a header, an average or adjusted price after the close would pass for the volume."""
    traded = volume != 0
    with np.errstate(all="ignore"):
        ratio = volume[traded] / close[traded]
        follows_price = len(ratio) > 1 and (np.abs(ratio[1:] / ratio[:-1] - 1) < 0.1).mean() > 0.9
        is_price = len(ratio) > 0 and (np.abs(ratio - 1) < 0.05).all()
    if is_price or (follows_price and np.ptp(volume) > 0 and 0.01 < np.median(ratio) < 1.1):
        raise column.refusal(
            0, f"looks like a price, and no header says where the volume is; {_SETTLE}"
        )


def _numbers_or_zero(column: Column, mark: str) -> Numbers:
    present = ~column.missing()
    volume = np.zeros(len(present))
    volume[present] = read_numbers(column.pick(present), mark)
    return volume


def _base_volume(volumes: list[Numbers], close: Numbers) -> int | None:
    """Of two volumes, the one that gives the other when it is multiplied by the price."""
    if len(volumes) != 2:
        return None
    one, other = volumes
    if (one == other).all():
        return 0
    usable = (one > 0) & (other > 0) & (close > 0)
    if not usable.any():
        return None
    ratio, price = np.log(other[usable]) - np.log(one[usable]), np.log(close[usable])
    errors = [float(np.median(np.abs(sign * ratio - price))) for sign in (1, -1)]
    is_clear = min(errors) < 0.2 and max(errors) > 3 * min(errors)
    return errors.index(min(errors)) if is_clear else None
