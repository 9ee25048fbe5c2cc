"""JSON, Parquet, Feather, archives and simulations."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from pytest_wickra import diff
from pytest_wickra.cli import main
from pytest_wickra.data import limits
from pytest_wickra.data.candles import COLUMNS, native_csv
from pytest_wickra.datasets import read_candles
from pytest_wickra.market import HyperSynthReactor, SimulationManifest
from pytest_wickra.support.arrow import arrow_file

MANIFEST = json.dumps({"symbol": "WKRA", "seed": 7, "duration_seconds": 7200, "bar_seconds": 600})


def rows(candles):
    return [list(bar) for bar in zip(*(c.tolist() for c in candles.columns()), strict=True)]


def frame(candles):
    values = {name.title(): getattr(candles, name) for name in COLUMNS[1:]}
    return pd.DataFrame(values, index=pd.to_datetime(candles.time, unit="s"))


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def feather(table):
    content = io.BytesIO()
    table.to_feather(content)
    return content.getvalue()


def objects(names, bars):
    return [dict(zip(names, bar, strict=True)) for bar in bars]


def lists(names, bars):
    return dict(zip(names, zip(*bars, strict=True), strict=True))


DOCUMENTS = {
    "objects": lambda bars: objects(COLUMNS, bars),
    "header row": lambda bars: [COLUMNS, *bars],
    "strings in an envelope": lambda bars: {
        "retCode": 0,
        "result": {"list": [[str(t * 1000), *map(str, rest), "1"] for t, *rest in bars[::-1]]},
    },
    "letters": lambda bars: {"results": [{"T": "WKRA", **bar} for bar in objects("tohlcv", bars)]},
    "both cases": lambda bars: [{"T": bar["t"] + 3599, **bar} for bar in objects("tohlcv", bars)],
    "nested prices": lambda bars: {
        "candles": [
            {"volume": v, "time": f"{t}.000000000", "mid": objects("ohlc", [map(str, prices)])[0]}
            for t, *prices, v in bars
        ]
    },
    "lists": lambda bars: {"s": "ok", **lists("tohlcv", bars)},
    "lists at two depths": lambda bars: {
        "chart": {
            "result": [
                {
                    "meta": {"validRanges": ["1d", "5d"], "timezone": "EDT"},
                    "timestamp": [bar[0] for bar in bars],
                    "indicators": {"quote": [lists(COLUMNS[1:], [bar[1:] for bar in bars])]},
                }
            ]
        }
    },
    "keyed by time": lambda bars: {
        "Meta Data": {"1. Symbol": "WKRA"},
        "Time Series": {
            t: {f"{n}. {COLUMNS[n]}": str(value) for n, value in enumerate(rest, 1)}
            for t, *rest in bars
        },
    },
    "beside splits": lambda bars: {"splits": [{"date": "2020-08-31", "ratio": 4}], "bars": bars},
    "an envelope with a time": lambda bars: [{"timestamp": 1741888800, "candles": bars}],
    "lists beside a remark": lambda bars: {"warnings": ["delayed"], **lists("tohlcv", bars)},
    "a row of NaN": lambda bars: [*bars, [bars[-1][0] + 3600, *[float("nan")] * 5]],
}


@pytest.mark.parametrize("shape", DOCUMENTS)
def test_json_shapes(read, hourly, shape):
    assert read(json.dumps(DOCUMENTS[shape](rows(hourly)), indent=1), ".json").candles == hourly


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("dates", ["iso", "epoch"])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "values"])
def test_json_from_pandas(read, hourly, orient, dates):
    tables = [frame(hourly).reset_index(names="Date")]
    if orient in ("columns", "index", "split"):
        tables.append(frame(hourly))
    for table in tables:
        assert read(table.to_json(orient=orient, date_format=dates), ".json").candles == hourly


def test_json_lines_and_table_schema(read, hourly):
    table = frame(hourly)
    lines = table.reset_index().to_json(orient="records", lines=True, date_format="iso")
    assert read(lines, ".jsonl").candles == hourly
    assert read(table.to_json(orient="table"), ".json").candles == hourly


BAR = '{"t": "2025-03-13 14:00", "o": 1, "h": 1, "l": 1, "c": 1}'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"error": "rate limit"}', 'rows in this JSON, which starts with \'{"error": "rate'),
        ("[]", "no candles"),
        (f"[\n{BAR},", "line 2, column 59: the JSON is truncated"),
        (f"// bars\n[{BAR}]", "line 1, column 1: bad JSON"),
        (f'{{"bars": {{"A": [{BAR}], "B": [{BAR}]}}}}', "more than one ticker or series ('bars.A'"),
        (f'{{"timezone": "US/Eastern", "values": [{BAR}]}}', "set the option timezone"),
        (f"[{BAR}, 5]", "row 2: '5' is not an object"),
        ("[[1741888800, 1, 1, 1, 1], [1741892400, 1, 1, 1]]", "row 2: '[1741892400, 1, 1, 1]'"),
        ("[[1741888800, 1, true, 1, 1]]", "column 3 holds bool"),
        ('{"t": [1, 2], "o": [1], "h": [1], "l": [1], "c": [1]}', "'t' has 2 values"),
        ('{"2025-03-13": {"o": 1}, "2025-03-13": {"o": 2}}', "duplicate key '2025-03-13'"),
        ("[" * 100_000, "nested deeper than the limit of 32"),
    ],
    ids=lambda text: text[:30],
)
def test_json_that_is_refused(refusal, text, cause):
    assert cause in refusal(text, ".json")


FRAMES = {
    "unnamed index": lambda table: table,
    "date column": lambda table: table.tz_localize("UTC").reset_index(names="date"),
    "zone": lambda table: table.tz_localize("UTC").tz_convert("Asia/Kolkata"),
    "filtered rows": lambda table: table.reset_index(names="ts").set_axis(range(30, 6, -2)),
    "float32": lambda table: table.astype("float32"),
    "decimal": lambda table: table.map(lambda value: Decimal(str(value))),
    "text": lambda table: table.astype(str),
    "odd extras": lambda table: table.assign(symbol=pd.Categorical(["A"] * 12), tags=[[1]] * 12),
    "two header rows": lambda table: pd.concat({"WKRA": table}, axis=1),
}


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, feather])
def test_parquet_and_feather_from_pandas(read, hourly, kind, write):
    assert read(write(FRAMES[kind](frame(hourly))), ".bin").candles == hourly


def test_typed_daily_bars_keep_their_date(read, daily):
    table = frame(daily)
    assert read(table.tz_localize("America/New_York").to_parquet()).candles == daily
    assert read(table.set_axis(table.index.date).to_parquet()).candles == daily


def test_typed_dates_and_clocks_in_two_columns(read, hourly):
    table = frame(hourly)
    assert (
        read(
            table.assign(date=table.index.date, time=table.index.time).to_parquet(index=False)
        ).candles
        == hourly
    )


def test_damaged_parquet_is_refused(refusal, hourly):
    table = frame(hourly)
    assert "the Parquet file is damaged or cut short" in refusal(table.to_parquet()[:-20])
    assert "the Feather file is damaged or cut short" in refusal(feather(table)[:-20])
    assert "column 'Open' holds bool" in refusal(table.assign(Open=True).to_parquet())
    table.iloc[4, 2] = float("nan")
    assert "row 5: the price in column 'Low' is missing" in refusal(table.to_parquet())


def test_archives(read, refusal, hourly):
    text = b"".join(native_csv(hourly))
    assert read(gzip.compress(text), ".csv.gz").candles == hourly
    assert read(gzip.compress(json.dumps(rows(hourly)).encode()), ".json.gz").candles == hourly
    assert read(zipped({"d/": "", "d/a.csv": text, "__MACOSX/d/._a.csv": "x"})).candles == hourly
    assert "2 files, not one: 'a.csv', 'b.csv'" in refusal(zipped({"a.csv": text, "b.csv": text}))
    assert "the workbook is damaged" in refusal(zipped({"[Content_Types].xml": "", "xl/a.xml": ""}))
    assert "damaged, cut short" in refusal(gzip.compress(text)[:-9])
    assert "damaged, cut short" in refusal(zipped({"a.csv": text})[:-9])
    assert "an archive inside an archive" in refusal(gzip.compress(gzip.compress(text)))


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd])
def test_compressed_files(read, refusal, hourly, monkeypatch, compress):
    text = b"".join(native_csv(hourly))
    assert read(compress(text)).candles == hourly
    assert read(compress(text[:200]) + compress(text[200:])).candles == hourly
    assert read(compress(frame(hourly).to_parquet())).candles == hourly
    assert "damaged, cut short" in refusal(compress(text)[:-9])
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    assert "the unpacked file is over the limit of 1 MiB" in refusal(compress(b"0" * (2**20 + 1)))


@pytest.mark.parametrize("frequency", ["s", "5min", "h", "D", "W", "M", "Q", "Y"])
@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, feather])
def test_a_period_stands_for_its_start(read, daily, frequency, write):
    periods = pd.period_range("2011-03-09 10:00", periods=12, freq=frequency)
    candles = read(write(frame(daily).set_axis(periods))).candles
    assert candles.time.tolist() == [start.timestamp() for start in periods.start_time]


def test_other_periods_are_refused_without_naming_an_option(refusal, daily):
    periods = pd.period_range("2025-03-03", periods=12, freq="W-FRI", name="Date")
    assert "export the times as dates" in refusal(frame(daily).set_axis(periods).to_parquet())


def test_the_empty_rows_of_a_resample_are_dropped(read, daily):
    rules = {"Open": "first", "High": "max", "Low": "min", "Close": "last", "Volume": "sum"}
    table = frame(daily).resample("D").agg(rules)
    for content in (table.to_csv(), table.to_parquet(), table.to_json(date_format="iso")):
        assert read(content).candles == daily


def test_float32_times_are_refused_unless_they_are_whole_days(read, refusal, hourly, daily):
    def narrowed(candles):
        return pd.DataFrame(dict(zip(COLUMNS, candles.columns(), strict=True)), dtype="float32")

    assert read(narrowed(daily).to_parquet()).candles == daily
    table = narrowed(hourly)
    for content in (table.to_csv(index=False), table.astype("float64").to_parquet()):
        assert "float32 cannot hold these times" in refusal(content)


def test_limits(refusal, hourly, monkeypatch):
    assert "line 1: longer than the limit" in refusal("1," * 2**20)
    assert "10,001 columns are over the limit" in refusal("1," * 10_000 + "1")
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    large = b"0" * (2**20 + 1)
    assert "the file is over the limit of 1 MiB" in refusal(large)
    wide = frame(hourly).assign(note=[f"{n}{'x' * 2**17}" for n in range(12)])
    # A gzip of two members states only the size of the last.
    gzips = gzip.compress(large), gzip.compress(large) + gzip.compress(b"0")
    for packed in (*gzips, zipped({"a": large}), wide.to_parquet(), feather(wide)):
        assert "the unpacked file is over the limit of 1 MiB" in refusal(packed)
    monkeypatch.setattr(limits, "MAX_ROWS", 11)
    for content in (
        b"".join(native_csv(hourly)),
        frame(hourly).to_csv(),
        frame(hourly).to_parquet(),
    ):
        assert "12 rows are over the limit of 11" in refusal(content)


def test_a_manifest_is_simulated(read, refusal):
    expected = HyperSynthReactor(SimulationManifest.from_json(MANIFEST)).candles()
    assert len(expected) == 12
    assert read(MANIFEST, ".sim.json").candles == expected
    assert "did you mean 'seed'" in refusal(MANIFEST.replace("seed", "sead"), ".sim.json")
    assert "take no reading options" in refusal(MANIFEST, ".sim.json", timezone="UTC")


@pytest.fixture
def events(tmp_path):
    manifest, output = tmp_path / "m.sim.json", tmp_path / "events.parquet"
    manifest.write_text(MANIFEST, encoding="utf-8")
    assert (
        CliRunner().invoke(main, ["simulate", str(manifest), "--output", str(output)]).exit_code
        == 0
    )
    return output


def test_event_files_give_the_candles_of_their_manifest(read, refusal, events):
    assert read_candles(events) == read(MANIFEST, ".sim.json").candles
    table = pq.read_table(events)
    pq.write_table(pa.concat_tables([table, table]), events)
    assert read_candles(events) == read(MANIFEST, ".sim.json").candles
    pq.write_table(table[:1], events)
    assert "no candles among them" in refusal(events.read_bytes())


@pytest.mark.parametrize("option", [{"sheet": "Bars"}, {"skip_rows": 1}, {"encoding": "gbk"}])
def test_event_files_refuse_the_options_of_other_formats(refusal, events, option):
    assert f"the option {next(iter(option))} is for a " in refusal(events.read_bytes(), **option)


def test_event_files_are_compared_by_their_candles(events, tmp_path):
    candles = read_candles(events).to_pandas()
    candles.to_parquet(tmp_path / "candles.parquet")
    assert diff(events, tmp_path / "candles.parquet").same
    candles.assign(close=candles.close + 1).to_parquet(tmp_path / "candles.parquet")
    assert "close" in str(diff(events, tmp_path / "candles.parquet"))


def test_arrow_holds_on_to_none_of_pythons_bytes():
    data = bytearray(b"time,close")
    file = arrow_file(memoryview(data))
    data.clear()  # A BufferError while anything refers to them.
    assert file.read() == b"time,close"


def test_reading_imports_pyarrow_only_at_need_and_pandas_never(forms, tmp_path, hourly, events):
    for kind, change in FRAMES.items():
        change(frame(hourly)).to_parquet(tmp_path / f"{kind}.parquet")
    frame(hourly).to_feather(tmp_path / "bars.feather")
    script = """
import pathlib, sys
from pytest_wickra import WickraError, read_candles
forms, others = map(pathlib.Path, sys.argv[1:])
read_candles(forms / "clean-daily.csv")
print("pyarrow" in sys.modules)
for path in others.iterdir():
    read_candles(path)
for path in forms.iterdir():
    try:
        read_candles(path, timezone="Europe/Athens")
    except WickraError:
        pass
print("pandas" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script, forms, tmp_path], text=True)
    assert output.split() == ["False", "False"]
