"""Random series in random dialects come back bit for bit, by the fast paths and the plain ones."""

import csv
import datetime as dt
import io
import re
from decimal import Decimal
from unittest import mock
from zoneinfo import ZoneInfo

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pytest_wickra.data import arrays, native
from pytest_wickra.data.candles import Candles, native_csv
from pytest_wickra.data.formats import delimited
from pytest_wickra.datasets import reader
from pytest_wickra.errors import DatasetError

many_examples = settings(max_examples=3 * settings().max_examples)

AMOUNTS = st.one_of(
    st.floats(1e-10, 1e30),
    st.integers(1, 10**9).map(lambda cents: cents / 100),
    st.integers(1, 10**7).map(float),
)
NAMES = [
    ("Timestamp", "Open", "High", "Low", "Close", "Volume"),
    ("<DATE>", "<OPEN>", "<HIGH>", "<LOW>", "<CLOSE>", "<VOL>"),
    ("open_time", " open price", "HIGH_PRICE", "Low Price ", "Last", "Vol."),
    ("Datum", "Eröffnung", "Hoch", "Tief", "Schluss", "Volumen"),
    ("", "o", "h", "l", "c", "v"),
]
# Each notation with the date order that it may need.
CLOCKS = {
    "%Y-%m-%dT%H:%M:%S": None,
    "%Y.%m.%d %H:%M:%S.000": None,
    "%Y%m%d %H%M%S": None,
    "%d %B %Y %H:%M:%S": None,
    "%b %d, %Y %I:%M:%S %p": None,
    "%d.%m.%Y %H:%M:%S": "dmy",
    "%m/%d/%y %I:%M:%S %p": "mdy",
}


@st.composite
def series(draw, times=None, tick=1):
    if times is None:
        start = draw(st.integers(200_000_000, 1_700_000_000))
        step = draw(st.sampled_from([1, 60, 3600, 7 * 3600]))
        # Odd ticks are never midnight, where a lone bar would be taken for a daily one.
        times = st.integers(0, 5000).map(
            lambda n: (start // tick // 2 * 2 + 1) * tick + 2 * n * max(step, tick)
        )
    bars = []
    for time in sorted(draw(st.sets(times, min_size=1, max_size=12))):
        low, one, other, high = sorted(draw(st.tuples(*[AMOUNTS] * 4)))
        open_, close = draw(st.permutations([one, other]))
        bars.append((time, open_, high, low, close, draw(st.just(0.0) | AMOUNTS)))
    return Candles(*zip(*bars, strict=True))


@st.composite
def time_writers(draw, kind):
    """A function from seconds to text, and the options without which it could be ambiguous."""
    if kind == "epoch":
        endings = st.sampled_from(["", ".0", "000", "000.0", "000000", "000000000"])
        return lambda second: f"{second}{draw(endings)}", {}
    if kind == "offset":
        zone = ZoneInfo(draw(st.sampled_from(["UTC", "America/New_York", "Asia/Kathmandu"])))
        return lambda second: dt.datetime.fromtimestamp(second, zone).isoformat(), {}
    notation, hours = draw(st.sampled_from(list(CLOCKS))), draw(st.integers(-11, 12))
    fixed = dt.timezone(dt.timedelta(hours=hours))
    options = {"date_order": CLOCKS[notation], "timezone": f"{hours:+03}:00" if hours else None}
    return lambda second: dt.datetime.fromtimestamp(second, fixed).strftime(notation), options


@st.composite
def number_writers(draw):
    mark, group = draw(st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", " ")]))
    style = draw(st.sampled_from(["{}", "{}", "${}", "{} €", "{}K", "{}M"]))
    shift = {"K": -3, "M": -6}.get(style[-1], 0)
    marks = str.maketrans({".": mark, ",": group})
    return lambda x: style.format(f"{Decimal(repr(x)).scaleb(shift):,f}".translate(marks)), mark


def open_questions(rows, options):
    """The options for what these cells leave open, worked out apart from the reader."""
    amounts = [re.sub("[^0-9., ]", "", cell).strip() for row in rows for cell in row[1:6]]
    marked = [amount for amount in amounts if re.search("[.,]", amount)]
    either_way = r"[1-9][0-9]{0,2}( [0-9]{3})*[.,][0-9]{3}"
    questions = ["decimal"] if all(re.fullmatch(either_way, each) for each in marked) else []
    if order := options.get("date_order"):
        parts = [list(map(int, re.findall("[0-9]+", row[0])[:3])) for row in rows]
        if all(part[order.index("d")] <= 12 for part in parts):
            questions.append("date_order")
    return questions


@st.composite
def dialect_files(draw):
    kind = draw(st.sampled_from(["epoch", "offset", "wall"]))
    # An epoch that is off the minute may spell a date by chance, which test_times.py covers.
    candles = draw(series(tick=60 if kind == "epoch" else 1))
    (write_time, options), (write_number, mark) = draw(time_writers(kind)), draw(number_writers())
    bars = zip(*(column.tolist() for column in candles.columns()), strict=True)
    rows = [[write_time(time), *map(write_number, amounts), "a, b"] for time, *amounts in bars]
    unsettled = open_questions(rows, options)
    rows = rows[:: draw(st.sampled_from([1, -1]))]
    if draw(st.booleans()):
        order = draw(st.permutations(range(7)))
        header = [*draw(st.sampled_from(NAMES)), "Adj Close"]
        rows = [[row[at] for at in order] for row in [header, *rows]]
        if draw(st.booleans()):
            rows.insert(draw(st.integers(1, len(rows))), draw(st.sampled_from([[], rows[0]])))
    else:
        rows = [row[:6] for row in rows]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows([*draw(st.sampled_from([[], [["Prices of WKRA"], []]])), *rows])
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return candles, text.getvalue().encode(encoding), options | {"decimal": mark}, unsettled


def bits(candles):
    return [column.tobytes() for column in candles.columns()]


def outcome(read, content, **options):
    try:
        dataset = read(content, frozen=True, **options)
    except DatasetError:
        return "refused"
    return dataset.candles, [
        text.split(": ", 1)[1] for text in (*dataset.warnings, *dataset.doubts)
    ]


@st.composite
def damaged(draw, content):
    for _ in range(draw(st.integers(0, 2))):
        at = len(content) - draw(st.integers(0, len(content)))
        junk = draw(st.sampled_from([b"", *(bytes([c]) for c in b'\n\r,;" .-+ex0'), b"nan"]))
        content = content[:at] + junk + content[at + draw(st.integers(0, 2)) :]
    return content


@many_examples
@given(dialect_files())
def test_a_dialect_reads_back_bit_for_bit(read, file):
    candles, content, options, _ = file
    assert bits(read(content, frozen=True, **options).candles) == bits(candles)


@many_examples
@given(dialect_files())
def test_a_dialect_needs_its_options_only_where_no_cell_settles_them(read, file):
    candles, content, options, open_questions = file
    needed = {name: options[name] for name in open_questions}
    assert bits(
        read(content, frozen=True, timezone=options.get("timezone"), **needed).candles
    ) == bits(candles)


@pytest.mark.parametrize(
    ("row", "option"),
    [
        ("01.02.2025 10:00:00;1,5;2;1;2", "date_order"),
        ("2025-02-01;1.500;2.000;1.000;2.000", "decimal"),
    ],
)
def test_without_them_it_is_refused_as_ambiguous(refusal, row, option):
    assert re.search(f"is ambiguous.*set the option {option}", refusal(row + "\n"))


@given(series(times=st.integers(1 - 2**63, 2**63 - 1)))
def test_native_csv_reads_back_bit_for_bit(read, candles):
    assert bits(read(b"".join(native_csv(candles)), frozen=True).candles) == bits(candles)


@many_examples
@given(series().map(lambda candles: b"".join(native_csv(candles))).flatmap(damaged))
def test_the_native_fast_paths_agree_with_the_general_reader(read, content):
    with mock.patch.object(reader, "read_plain_native", return_value=None):
        plain = outcome(read, content)
    assert outcome(read, content) == plain
    with mock.patch.object(native, "ARROW_FROM_BYTES", 0):
        assert outcome(read, content) == plain


@many_examples
@given(dialect_files(), st.data())
def test_the_fast_paths_for_text_agree_with_the_plain_ones(read, file, data):
    content, options = data.draw(damaged(file[1])), file[2]
    assume(not re.search(rb"[eE][+-]?[0-9]{5}", content))  # Only Arrow takes so long an exponent.
    with (
        mock.patch.object(delimited, "_parse_regular", return_value=None),
        mock.patch.object(arrays, "as_floats", return_value=None),
    ):
        plain = outcome(read, content, **options)
    assert outcome(read, content, **options) == plain
