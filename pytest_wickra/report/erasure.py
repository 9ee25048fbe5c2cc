"""The values of a report that the published form, with its 8 decimals, would not tell apart."""

import math
import re
from collections import defaultdict
from typing import Any

from pytest_wickra.report import Report, names
from pytest_wickra.report.canonical import RESOLUTION, as_columns
from pytest_wickra.report.conventions import is_number
from pytest_wickra.support.paths import EVERY, child_path

# Rounding leaves a value below this three digits at most.
_TINY = 1000 * RESOLUTION
# Arithmetic on the report's largest number leaves residues of up to this share of it.
_RESIDUE = 1e-14
_PRICE_OR_RATE = re.compile(r"(price|rate)s?(\[\*])?$", re.IGNORECASE)
_QUANTITY = re.compile(r"(volume|qty|quantity|size|units)(\[\*])?$", re.IGNORECASE)


def erased_by_rounding(report: Report) -> list[str]:
    """The paths of tiny values, and of infinities, which would be frozen like NaN."""
    columns = scalars_by_path(report.values) if report.may_be_faulty else {}
    largest = {
        path: max((abs(value) for value in column if is_number(value)), default=0)
        for path, column in columns.items()
        if not names.names_time_or_count(path)
    }
    sums = (size for path, size in largest.items() if not _QUANTITY.search(path))
    residue = min(max(sums, default=0), 1e300) * _RESIDUE
    erased = []
    for path, column in columns.items():
        sizes = [abs(value) for value in column if type(value) is float]
        # A price or a rate stands for itself. Any other value counts only if its column is tiny.
        if _PRICE_OR_RATE.search(path):
            is_tiny = any(_RESIDUE < size < _TINY for size in sizes)
        else:
            is_tiny = residue < largest.get(path, 0) < _TINY
        if is_tiny or math.inf in sizes:
            erased.append(path)
    return erased


def scalars_by_path(report: dict[str, Any]) -> dict[str, list[Any]]:
    """Every scalar, by its path with `[*]` in place of its row."""
    columns: dict[str, list[Any]] = defaultdict(list)

    def gather(values: list[Any], path: str) -> None:
        if fields := as_columns(values) if len(values) > 1 else None:
            for key, column in fields.items():
                gather(column, child_path(path, key))
            return
        for value in values:
            if type(value) is list:
                gather(value, child_path(path, EVERY))
            elif type(value) is not dict:
                columns[path].append(value)
            elif path and value and all(map(names.is_row_label, value)):
                gather(list(value.values()), child_path(path, EVERY))
            else:
                for key, member in value.items():
                    gather([member], child_path(path, key))

    gather([report], "")
    return columns
