"""Numbers as people write them, each turned into the correctly rounded double.

Text is only ever rewritten into plain notation and then parsed once: `2.01M` becomes `2.01e6`,
because 2.01 * 1e6 is not 2010000.
"""

import json
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pytest_wickra.data import arrays
from pytest_wickra.data.notes import Notes, first
from pytest_wickra.data.raw_table import Column
from pytest_wickra.errors import DatasetError

Numbers = NDArray[np.float64]

_SPACE = "[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}]"
_APOSTROPHE = "['\N{RIGHT SINGLE QUOTATION MARK}]"
_MINUS = "\N{MINUS SIGN}"
_CURRENCY = (
    r"(?:(?:US|AU|CA|HK|NZ|NT|[ACRS])?\$|[€£¥₹₩₽₺₪₫₴₱฿₿￥円元]|Rs\.?|kr|zł|Kč"
    "|USD[TC]?|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|BRL|MXN|SEK|NOK|DKK|PLN|ZAR)"
)
_EXPONENT_OF_SUFFIX = {"K": "e3", "k": "e3", "M": "e6", "m": "e6", "B": "e9", "b": "e9"}
_MARK_NAMES = {".": "point", ",": "comma"}
_OTHER_MARK = {".": ",", ",": "."}


def _grammar(mark: str) -> str:
    """A number with this decimal mark, in the syntax that Python and Arrow share."""
    group = f"(?:[{_OTHER_MARK[mark]}]|{_SPACE}|{_APOSTROPHE})"
    thousands = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    lakhs = f"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    digits = f"(?:(?:[0-9]+|{thousands}|{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    amount = f"{digits}(?:[eE][+-]?[0-9]{{1,4}}|{_SPACE}?[KkMmBb])?"
    before, after = f"(?:{_CURRENCY}{_SPACE}?)", f"(?:{_SPACE}?{_CURRENCY})?"
    sign = f"[+{_MINUS}-]"
    return (
        f"(?:{sign}?{before}?|{before}{sign}){amount}{after}|"
        rf"{before}?\({before}?{amount}{after}\)"
    )


_GRAMMAR = {mark: _grammar(mark) for mark in _MARK_NAMES}
_ANY_NUMBER = re.compile("|".join(_GRAMMAR.values()))


def is_number(cell: str) -> bool:
    return bool(_ANY_NUMBER.fullmatch(cell))


def is_currency(cell: str) -> bool:
    """A common code or sign, or one of Datastream's."""
    return bool(re.fullmatch(rf"{_CURRENCY}|GB[pX]|ZAc|[A-Z]{{1,2}}[$£]|E", cell))


def may_be_currency(cell: str) -> bool:
    in_words = r"(?i:(?:.+ )?(?:dollar|euro|pound|sterling|pence|yen|franc|yuan|kron[ae]|rupee)s?)"
    return is_currency(cell) or bool(re.fullmatch(f"[A-Z]{{2}}[A-Zpc]|{in_words}", cell))


def are_numbers(cells: pa.Array) -> NDArray[np.bool_]:
    return arrays.matching(cells, _ANY_NUMBER.pattern)


def decimal_mark(columns: Sequence[Column], suggests_point: bool, notes: Notes) -> str:
    """One mark for the file, from the first cell that can be read in only one way."""
    texts = [column for column in columns if arrays.is_text(column.values)]
    # The top of a file nearly always decides it.
    for rows in (100, None):
        for column in texts:
            cells = column.values[:rows]
            with_point = arrays.matching(cells, _GRAMMAR["."])
            if (decisive := with_point != arrays.matching(cells, _GRAMMAR[","])).any():
                row = first(decisive)
                if with_point[row]:
                    return "."
                notes.inferred.append(f"decimal comma, from {column.evidence(row)}")
                return ","
    # An apostrophe may also separate points from 32nds, as in bond quotes.
    marks = f",|{_APOSTROPHE}" if suggests_point else f"[.,]|{_APOSTROPHE}"
    for column in texts:
        marked = arrays.matching(column.values, f".*[0-9](?:{marks})[0-9].*")
        if (unclear := marked & arrays.matching(column.values, _GRAMMAR["."])).any():
            cause = "no number in the file shows whether its mark is decimal or separates thousands"
            fix = "set the option decimal to '.' or ','"
            raise column.refusal(first(unclear), f"is ambiguous: {cause}; {fix}")
    return "."


def read_numbers(column: Column, mark: str) -> Numbers:
    """Finite doubles, from a column without missing values."""
    values = column.values
    if pa.types.is_timestamp(values.type):
        raise column.refusal(0, "is a time, not a number")
    if arrays.is_text(values):
        values = arrays.as_floats(values) if mark == "." else None
        if values is None:
            values = _decorated_numbers(column, mark)
    numbers = arrays.to_numpy(values.cast(pa.float64(), safe=False), np.float64)
    if not (finite := np.isfinite(numbers)).all():
        raise column.refusal(first(~finite), "is not a finite number")
    return numbers


def words_in(column: Column) -> list[str]:
    """The different cells that are neither numbers nor gaps."""
    if not arrays.is_text(column.values):
        return []
    return arrays.distinct(column.pick(~are_numbers(column.values) & ~column.gaps()).values)[0]


def how_to_declare_missing(words: Iterable[str]) -> str:
    shown = json.dumps(list(dict.fromkeys(words))[:30], ensure_ascii=False)
    return f"add {shown} to the option missing_values"


def scaled(numbers: NDArray[Any], column: Column, scale: float) -> NDArray[Any]:
    """In decimal and rounded once, because 12043700 * 1e-4 is not 1204.37."""
    if scale == 1:
        return numbers
    result, finite = numbers.astype(np.float64), np.isfinite(numbers)
    column = column.pick(finite)
    if (too_large := np.abs(result[finite]) > 1e250).any():
        raise column.refusal(first(too_large), "is too large to be scaled")
    top, bottom = Decimal(repr(scale)).as_integer_ratio()
    if (integers := column.integers()) is not None:
        result[finite] = [integer * top / bottom for integer in integers.tolist()]
    else:
        ratios = (Decimal(repr(number)).as_integer_ratio() for number in result[finite].tolist())
        result[finite] = [above * top / (below * bottom) for above, below in ratios]
    return result


def _decorated_numbers(column: Column, mark: str) -> pa.Array:
    cells = column.values
    if not (valid := arrays.matching(cells, _GRAMMAR[mark])).all():
        row = first(~valid)
        if is_number(column.cell(row)):
            cause = f"does not fit the decimal {_MARK_NAMES[mark]} that the file is read with"
            raise column.refusal(row, f"{cause}; the option decimal sets the file's one mark")
        raise column.refusal(row, "is not a finite number")
    # Each rewrite is a pass over the column, so only those run that its characters call for.
    characters = _characters(cells)
    if characters - set("0123456789.,+-eE()$KkMmBb"):
        cells = pc.replace_substring_regex(cells, f"{_CURRENCY}|{_SPACE}|{_APOSTROPHE}", "")
    rewrites = {_OTHER_MARK[mark]: "", mark: ".", "$": "", "(": "-", ")": "", _MINUS: "-"}
    for old, new in (rewrites | _EXPONENT_OF_SUFFIX).items():
        if old in characters and old != new:
            cells = pc.replace_substring(cells, old, new)
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid as error:
        raise DatasetError(f"column {column.label}: {error}") from None


def _characters(cells: pa.Array) -> set[str]:
    rare = (cells.buffers()[2] or pa.py_buffer(b"")).to_pybytes().translate(None, b"0123456789")
    if rare.isascii():
        return {chr(code) for code in range(128) if code in rare}
    return set(rare.decode(errors="ignore"))
