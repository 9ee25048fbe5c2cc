import subprocess
import sys

import pytest
from click.testing import CliRunner

from pytest_wickra.cli import main
from pytest_wickra.cli.candles import candles
from pytest_wickra.data.options import OPTION_NAMES

NATIVE = "time,open,high,low,close,volume\n1741888800,10.5,12.0,9.0,11.0,1200.0\n"


@pytest.fixture
def run(tmp_path):
    def run(text, *flags):
        (tmp_path / "bars.csv").write_bytes(text.encode())
        return CliRunner().invoke(main, ["candles", str(tmp_path / "bars.csv"), *flags])

    return run


def test_candles_go_to_stdout_and_remarks_to_stderr(tmp_path):
    text = "Datum;Eröffnung;Hoch;Tief;Schluss;Volumen\n13.03.2025 18:00;10,5;12;9;13;1.200\n"
    (tmp_path / "bars.csv").write_bytes(text.encode("cp1252"))
    command = [sys.executable, "-m", "pytest_wickra", "candles", "bars.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert done.stdout == NATIVE.replace("11.0", "13.0").encode()
    remarks = done.stderr.decode().splitlines()
    assert "inferred: decimal comma, from '10,5' on line 2" in remarks
    assert "inferred: day-first dates, from '13.03.2025' on line 2" in remarks
    assert "warning: bars.csv: line 2: open or close lies outside high to low" in remarks
    assert remarks[-1] == "1 bar, 2025-03-13 18:00:00 UTC to 2025-03-13 18:00:00 UTC"


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("1741888800,9,12,x,10.5,11,1200\n", ["--columns", "time,low,high,-,open,close,volume"]),
        ("t,o,h,l,End,a,b\n1741888800,10.5,12,9,11,5,1200\n", ["--columns", "close=End, volume=7"]),
        ("t,o,h,l,End,v\n1741888800,10.5,12,9,11,1200\n", ["--columns", '{"close": "End"}']),
        ("13/03/25 13:00,10.5,12,9,11,1200\n", ["--timezone", "-05:00", "--date-order", "dmy"]),
        ("a\n1,2,3,4,5\n1741888800,10.5,12,9,11,1200\n", ["--skip-rows", "2"]),
        ("1741888800,10.5,12,9,11,1200\n1,2\n", ["--skip-rows", "[2]", "--block", "1"]),
        ("t,o,h,l,c,v\n1741888800,10.5,12,9,11,1200\n", ["--header-rows", "1"]),
        ("1741888800,10.5,12,9,11,1200\n1741892400,H,H,H,H,-9\n", ["--missing-values", "H,-9"]),
        ("18h 2025/072,10.5,12,9,11,1200\n", ["--time-format", "%Hh %Y/%j"]),
        ("45729.75,10.5,12,9,11,1200\n", ["--time-unit", "excel"]),
        ("1741888860,10.5,12,9,11,1200\n", ["--stamp", "close", "--bar-seconds", "60"]),
        ("1741888800;10,500;12;9;11;1.200\n", ["--decimal", ","]),
        ("1741888800,1050,1200,900,1100,1.2\n", ["--price-scale", "1e-2", "--volume-scale", "1e3"]),
    ],
)
def test_flags(run, text, flags):
    result = run(text, *flags)
    assert result.exit_code == 0, result.output
    assert NATIVE in result.stdout


def test_every_option_has_a_flag():
    assert [parameter.name for parameter in candles.params] == ["file", *OPTION_NAMES, "table"]


def test_a_refusal_exits_with_1(run):
    result = run("01/03/2025,10.5,12,9,11,1200\n")
    assert result.exit_code == 1
    assert "bars.csv: line 1: '01/03/2025' in column 1 is ambiguous" in result.output


@pytest.mark.parametrize(
    "flags",
    [
        ["--timezone", "Mars"],
        ["--columns", "time,close=Last"],
        ["--columns", "{"],
        ["--skip-rows", "x"],
    ],
)
def test_bad_flags_exit_with_2(run, flags):
    assert run(NATIVE, *flags).exit_code == 2
