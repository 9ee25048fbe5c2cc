"""The type and the values of each column beside the time.

A column's oldest values decide between numbers and text. A later value that disagrees is refused,
so that appended rows never change how the rows before them are read.
"""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pytest_wickra.data import arrays, numbers
from pytest_wickra.data.limits import OUT_OF_RANGE
from pytest_wickra.data.names import squashed
from pytest_wickra.data.notes import Mask, Notes, first, listed
from pytest_wickra.data.raw_table import CRSP_RETURN, Column, RawTable, cell_text
from pytest_wickra.data.selection import Selection
from pytest_wickra.data.times import Integers
from pytest_wickra.errors import DatasetError

_AS_TEXT = "if the column is text, list it in the option text_columns"
_INFINITY = "(?i)[+-]?inf(?:inity)?"
_MOST_CODES = 5
_GAP_NUMBERS = -99.99, -999, -999.9, -999.99, -9999, -9999.99, -99999, -999999
_CRSP_CODES = -44, -55, -66, -77, -88, -99
_CODE = "0[0-9]+"
_FRACTIONAL = "[+-]?[0-9]+[.,][0-9]+"
# Under these, `5m` and `3M` are not millions.
_SPAN_NAME = re.compile("interval|timeframe|tf|resolution|freq(uency)?|period|tenor|term|maturity")

# By the index of their column.
Values = dict[int, NDArray[Any]]


def read_cells(chosen: Selection, time: Integers, notes: Notes) -> Values:
    """In file order."""
    raw, options = chosen.raw, chosen.options
    # Where only the bars are read, these must be numbers, and no other column can be at fault.
    of_bars = (
        {*chosen.bars.prices, *chosen.bars.volumes} if chosen.bars and chosen.only_bars else ()
    )
    values: Values = {}
    amounts: dict[int, tuple[Column, Mask]] = {}
    written = {}
    if raw.suggests_point and not (options.decimal or raw.missing_values):
        written = {at: raw.stored(at) for at in chosen.names if arrays.is_text(raw.values[at])}
    # Then no cell can speak for a decimal comma, and each column can be read by itself.
    has_point = not any(arrays.may_contain(cells, b",") for cells in written.values())
    for at in chosen.names:
        may_be_plain = has_point and at in written and at not in chosen.tickers
        if at in chosen.texts:
            values[at] = _text(raw, at)
        elif may_be_plain and (plain := _plain_numbers(written[at])) is not None:
            values[at] = plain
        elif not of_bars and (other := _other_than_numbers(chosen, at, time, notes)) is not None:
            values[at] = other
        else:
            column = raw.column(at)
            present = ~column.gaps() if of_bars else ~column.gaps() & ~_infinite_text(column)
            amounts[at] = column.pick(present), present
    deciding = [cells for at, (cells, _) in amounts.items() if not of_bars or at in of_bars]
    mark = _decimal_mark(chosen, deciding, notes)
    try:
        for at, (cells, present) in amounts.items():
            if not of_bars:
                values[at] = _numbers(raw.column(at), cells, present, mark)
                continue
            values[at] = np.full(len(present), np.nan)
            with suppress(*() if at in of_bars else (DatasetError,)):
                values[at][present] = numbers.read_numbers(cells, mark)
    except DatasetError:
        _refuse_words(deciding, may_be_text=not of_bars)
        raise
    values |= _without_declared_numbers(values, raw.missing_values)
    if options.missing_values != ():
        _doubt_numbers_for_gaps(raw, {at: values[at] for at in of_bars or values}, notes)
    return {at: values[at] for at in chosen.names}


def _other_than_numbers(
    chosen: Selection, at: int, time: Integers, notes: Notes
) -> NDArray[Any] | None:
    if (typed := _own_type(chosen.raw, at)) is not None:
        return typed
    column = chosen.raw.column(at)
    present = ~column.missing() & ~_infinite_text(column)
    cells, time = column.pick(present), time[present]
    if at in chosen.tickers:
        is_text = _is_ticker(cells, time)
    else:
        is_text = _is_text(chosen.raw, cells, time, notes)
    return _text(chosen.raw, at) if is_text else None


def _plain_numbers(cells: pa.Array) -> NDArray[np.float64] | None:
    """The fast path, for a column that none of the other rules has anything to say about."""
    floats = arrays.plain_floats(cells)
    if floats is None or (np.abs(floats) >= 2**53).any() or arrays.has_leading_zero(cells):
        return None
    return floats


def _text(raw: RawTable, at: int) -> NDArray[Any]:
    try:
        cells = raw.stored(at).cast(pa.string())
    except pa.ArrowException:
        raise DatasetError(f"column {raw.label(at)} holds {raw.values[at].type}") from None
    texts, index = arrays.distinct(pc.coalesce(cells, arrays.from_strings([""])[0]))
    if raw.places.noun == "line":
        texts = [cell_text(text) for text in texts]
    return np.array(texts, dtype=object)[index]


def _own_type(raw: RawTable, at: int) -> NDArray[Any] | None:
    """Booleans, times and durations, where the format says that they are."""
    kind, types = raw.values[at].type, pa.types
    is_time = types.is_timestamp(kind) or types.is_date(kind)
    if types.is_nested(kind) or types.is_float16(kind):
        cause = "a table has numbers, text, booleans and times; convert the column or remove it"
        raise DatasetError(f"column {raw.label(at)} holds {kind}, but {cause}")
    if not (is_time or types.is_duration(kind) or types.is_boolean(kind)):
        return None
    values = raw.stored(at)
    missing = arrays.to_mask(values.is_null())
    if types.is_boolean(kind):
        flags = arrays.to_mask(values)
        return np.where(missing, np.nan, flags) if missing.any() else flags
    try:
        nanos = values.cast(pa.timestamp("ns") if is_time else pa.duration("ns"))
    except pa.ArrowInvalid:
        raise DatasetError(f"a time in column {raw.label(at)} {OUT_OF_RANGE}; {_AS_TEXT}") from None
    counts = np.where(missing, np.iinfo(np.int64).min, arrays.to_numpy(nanos, np.int64))
    return counts.view("M8[ns]" if is_time else "m8[ns]")


def _oldest(values: Column, time: Integers) -> list[str]:
    rows = np.flatnonzero(time == time.min()) if len(time) else np.empty(0, np.intp)
    return arrays.distinct(values.values.take(arrays.from_numpy(rows)))[0]


def _is_ticker(values: Column, time: Integers) -> bool:
    """In a panel, `SYM` is a company and its column has prices."""
    if not arrays.is_text(values.values):
        return not pa.types.is_floating(values.values.type)
    oldest = _oldest(values, time)
    if oldest and all(re.fullmatch(_FRACTIONAL, cell) for cell in oldest):
        return False
    if 2 * (fractional := arrays.matching(values.values, _FRACTIONAL)).sum() > len(time):
        fix = 'if it holds numbers, set the option columns to {"ticker": null}'
        cause = f"is a number, but the column is named as a ticker; {fix}, and {_AS_TEXT}"
        raise values.refusal(first(fractional), cause)
    return True


def _is_text(raw: RawTable, values: Column, time: Integers, notes: Notes) -> bool:
    if not arrays.is_text(values.values):
        return False
    oldest = _oldest(values, time)
    if any(re.fullmatch(_CODE, cell) for cell in oldest):
        return True
    if all(map(numbers.is_number, oldest)):
        has_unit = any(cell[-1].isalpha() for cell in oldest)
        return has_unit and bool(_SPAN_NAME.fullmatch(squashed(values.label)))
    are_numbers = numbers.are_numbers(values.values)
    if 2 * are_numbers.sum() > len(time):
        return False
    has_only_gaps = (are_numbers | values.gaps()).all()
    # Alone, `ND` may be North Dakota.
    is_word = oldest == ["ND"] and not (are_numbers.any() or _is_among_numbers(raw, "ND"))
    is_clear = has_only_gaps and not is_word
    if is_clear and notes.revise(f"column {values.label} holds numbers, and {listed(oldest)} none"):
        return False
    if are_numbers.any() or values.pick(time == time.min()).gaps().all():
        _doubt_codes(values, are_numbers, notes)
    return True


def _is_among_numbers(raw: RawTable, code: str) -> bool:
    """Whether some column of the file has both."""
    texts = (raw.column(at) for at, values in enumerate(raw.values) if arrays.is_text(values))
    with_code = (each for each in texts if arrays.matching(each.values, re.escape(code)).any())
    return any(numbers.are_numbers(column.values).any() for column in with_code)


def _doubt_codes(values: Column, are_numbers: Mask, notes: Notes) -> None:
    """A series that starts late may have a code for a gap in most of its rows."""
    words = arrays.distinct(values.pick(~are_numbers).values)[0]
    has_fractions = arrays.matching(values.values, _FRACTIONAL).any()
    is_one_code = len(words) == 1 and (~are_numbers).sum() > 1
    if is_one_code or (has_fractions and len(words) <= _MOST_CODES) or not numbers.words_in(values):
        cause = f"column {values.label} may hold numbers, but has {listed(words)}"
        fix = f"if that stands for a missing value, {numbers.how_to_declare_missing(words)}"
        notes.doubts.append(f"{cause}; {fix}; {_AS_TEXT}")


def _without_declared_numbers(columns: Values, declared: tuple[str, ...]) -> Values:
    """In whatever notation: -999 is also `-9.99e2` and `(999)`."""
    codes = [float(code) for code in declared if re.fullmatch(r"-?[0-9]*\.?[0-9]+", code)]
    floats = (at for at in columns if codes and columns[at].dtype.kind == "f")
    return {at: np.where(np.isin(columns[at], codes), np.nan, columns[at]) for at in floats}


def _doubt_numbers_for_gaps(raw: RawTable, columns: Values, notes: Notes) -> None:
    """Those of every column at once, since a vendor uses the same codes in all."""
    found = {at: _gap_numbers(raw.label(at), values) for at, values in columns.items()}
    if codes := list(dict.fromkeys(str(code) for each in found.values() for code in each)):
        at = next(filter(found.get, found))
        cause = f"{found[at][0]} in column {raw.label(at)} may stand for a missing value"
        fix = f"{numbers.how_to_declare_missing(codes)} if so, or else set it to []"
        notes.doubts.append(f"{raw.places.of(first(columns[at] == found[at][0]))}: {cause}; {fix}")


def _gap_numbers(name: str, values: NDArray[Any]) -> list[float]:
    """Codes that stand apart from the other values. A loss of 999 has neighbours."""
    if values.dtype.kind != "f" or not (values <= max(_CRSP_CODES)).any():
        return []
    if CRSP_RETURN.fullmatch(squashed(name)):
        return [code for code in (*_CRSP_CODES, *_GAP_NUMBERS) if code in values]
    others = values[~np.isin(values, _CRSP_CODES + _GAP_NUMBERS) & ~np.isnan(values)]
    # Under any other name, returns show by their size, as fractions.
    are_returns = len(others) and others.min() >= -1 and np.median(np.abs(others)) < 1
    codes = _CRSP_CODES + _GAP_NUMBERS if are_returns and (others % 1).any() else _GAP_NUMBERS
    return [code for code in codes if code in values and not (others < 0.75 * code).any()]


def _refuse_words(columns: list[Column], *, may_be_text: bool) -> None:
    """Those of every column at once, since a vendor uses the same codes in all."""
    words = [word for column in columns for word in numbers.words_in(column)]
    for column in filter(numbers.words_in, columns):
        row, fix = first(~numbers.are_numbers(column.values)), "correct it"
        # A number in a notation of its own must not be declared missing.
        if not any(re.match(r"(?!#).*\d", word) for word in words):
            fix = f"if it stands for a missing value, {numbers.how_to_declare_missing(words)}"
        if may_be_text:
            raise column.refusal(row, f"is not a number, as others there are; {fix}; {_AS_TEXT}")
        raise column.refusal(row, f"is not a finite number; {fix}")


def _infinite_text(column: Column) -> Mask:
    if arrays.is_text(column.values) and arrays.may_contain(column.values, b"f", b"F"):
        return arrays.matching(column.values, _INFINITY)
    return np.zeros(len(column.values), np.bool_)


def _decimal_mark(chosen: Selection, amounts: list[Column], notes: Notes) -> str:
    raw, options = chosen.raw, chosen.options
    written = [column for column in amounts if arrays.is_text(column.values)]
    if options.decimal:
        if not (written or chosen.only_bars):
            cause = "the file has no numbers that are written as text"
            raise DatasetError(f"the option decimal has no meaning here: {cause}; remove it")
        return options.decimal
    # Searching a panel's hundreds of columns for evidence takes longer than reading them.
    marks = b",", b"'", "\N{RIGHT SINGLE QUOTATION MARK}".encode()
    if raw.suggests_point and not any(arrays.may_contain(c.values, *marks) for c in written):
        return "."
    marked = [column for column in written if arrays.may_contain(column.values, b".", *marks)]
    return numbers.decimal_mark(marked, raw.suggests_point, notes)


def _numbers(column: Column, values: Column, present: Mask, mark: str) -> NDArray[Any]:
    """`values` are those of the column's cells that are `present`."""
    if pa.types.is_floating(column.values.type):
        return np.where(present, arrays.to_numpy(column.values, np.float64), np.nan)
    may_have_codes = arrays.is_text(values.values) and arrays.has_leading_zero(values.values)
    if may_have_codes and (codes := arrays.matching(values.values, _CODE)).any():
        raise values.refusal(first(codes), f"has a leading zero, unlike a number; {_AS_TEXT}")
    read = numbers.read_numbers(values, mark)
    if (whole := _large_integers(values, read, has_gaps=not present.all())) is not None:
        return whole
    result = np.full(len(present), np.nan)
    result[present] = read
    if (infinite := _infinite_text(column)).any():
        result[infinite] = list(map(float, column.pick(infinite).values.to_pylist()))
    return result


def _large_integers(values: Column, read: NDArray[Any], *, has_gaps: bool) -> Integers | None:
    """Ids and epochs in nanoseconds have more digits than a float keeps."""
    if np.abs(read).max(initial=0) < 2**53:
        return None
    if not has_gaps and (whole := values.integers()) is not None:
        return whole
    cells = values.values.cast(pa.string())
    if arrays.matching(cells, "[+-]?[0-9]+").all():
        for row in np.flatnonzero(np.abs(read) >= 2**53).tolist():
            if int(cells[row].as_py()) != int(read[row]):
                why = "has gaps" if has_gaps else "does not fit int64"
                fix = "list it in the option text_columns"
                raise values.refusal(row, f"is too long for a float, and the column {why}; {fix}")
    return None
