"""An engine that reads 64-bit times as doubles, as JSON.parse does, reports them rounded."""

import re
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from pytest_wickra.comparison import Comparison
from pytest_wickra.model import Inputs
from pytest_wickra.report.compact import compact, is_compact

# A whole number that may be beyond 2^53, as the canonical form or the exact one spells it.
_LARGE_NUMBER = re.compile(rb"(?<=[:,\[])-?(?:\d{16,19}|\d(?:\.\d+)?e\+1[6-8])(?=[,\]}])")


@dataclass(frozen=True)
class RoundedTimes:
    # One example.
    given: int
    reported: int
    # The canonical report with the given times put back, and whether that is the frozen one.
    restored: bytes
    is_only_change: bool


def find_rounded_times(comparison: Comparison, inputs: Inputs) -> RoundedTimes | None:
    """None unless the frozen report has a given time whole, and the new one has it rounded."""
    given = _large_times(inputs)
    if not (given and (numbers := _LARGE_NUMBER.findall(comparison.new.text))):
        return None
    times_of_double = defaultdict(set)
    for time in given:
        times_of_double[float(time)].add(time)
    sources = {}
    for text in numbers:
        number, times = _whole(text.decode()), times_of_double[float(text)]
        if times and number not in times and _spells_a_double(number):
            sources[text] = times
    frozen = {_whole(text.decode()) for text in _LARGE_NUMBER.findall(comparison.old.text)}
    example = next((text for text, times in sources.items() if times & frozen), None)
    if example is None:
        return None
    # Where several times became one, it cannot be told which was meant.
    originals = {text: b"%d" % min(times) for text, times in sources.items() if len(times) == 1}
    restored = _LARGE_NUMBER.sub(lambda it: originals.get(it[0], it[0]), comparison.new.text)
    as_frozen = compact(restored) if is_compact(comparison.old.text) else restored
    return RoundedTimes(
        given=min(sources[example] & frozen),
        reported=_whole(example.decode()),
        restored=restored,
        is_only_change=as_frozen == comparison.old.text,
    )


def _large_times(inputs: Inputs) -> list[int]:
    columns = [table.time.view(np.int64) for table in inputs.tables.values()]
    if inputs.candles is not None:
        columns.append(inputs.candles.time)
    return [time for column in columns for time in column[np.abs(column) > 2**53].tolist()]


def _whole(text: str) -> int:
    return int(Decimal(text))


def _spells_a_double(number: int) -> bool:
    """In full, in its fewest digits, or in 17."""
    double = float(number)
    return number in (int(double), _whole(repr(double)), _whole(f"{double:.17g}"))
