import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_wickra.cli import main
from pytest_wickra.data.candles import native_csv
from pytest_wickra.market import HyperSynthReactor, SimulationManifest, read_parquet

TEXT = '{"preset": "bull", "symbol": "ABC", "seed": 7, "duration_seconds": 300}'
REACTOR = HyperSynthReactor(SimulationManifest.from_json(TEXT))
COMMAND = [sys.executable, "-m", "pytest_wickra", "simulate", "bull.sim.json"]


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_manifest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bull.sim.json").write_text(TEXT, encoding="utf-8")


def simulate(*options, exit_code=0):
    result = CliRunner().invoke(main, ["simulate", "bull.sim.json", *options])
    assert result.exit_code == exit_code, result.output
    return result


def test_events_go_to_parquet():
    simulate("--output", "out.parquet")
    assert read_parquet("out.parquet") == list(REACTOR.stream())


def test_the_default_file_is_named_after_the_manifest_and_never_replaced_unasked():
    simulate()
    assert read_parquet("bull.parquet") == list(REACTOR.stream())
    assert "pass --output bull.parquet" in simulate(exit_code=1).output
    simulate("--output", "bull.parquet")


@pytest.mark.parametrize("pace", [[], ["--speed", "1e6"]])
def test_stream_prints_json_lines(pace):
    lines = simulate("--stream", *pace).stdout.splitlines()
    assert list(map(json.loads, lines)) == list(REACTOR.stream())


def test_candles_are_native_csv():
    assert simulate("--candles").stdout_bytes == b"".join(native_csv(REACTOR.candles()))


@pytest.mark.parametrize("form", ["--candles", "--stream"])
def test_output_gets_what_stdout_would(form):
    assert simulate(form, "--output", "out").stdout == ""
    assert Path("out").read_bytes() == simulate(form).stdout_bytes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--candles", "--stream"], "cannot be combined"),
        (["--speed", "2"], "--speed is for --stream"),
        (["--stream", "--speed", "0"], "--speed must be a positive number"),
        (["--output", "nowhere/out.parquet"], "there is no folder nowhere"),
        (["--output", "bull.sim.json"], "would replace the manifest"),
    ],
)
def test_bad_usage(options, message):
    assert message in simulate(*options, exit_code=2).output


def test_a_bad_manifest_is_named_with_its_field():
    Path("bull.sim.json").write_text(TEXT.replace("seed", "sead"), encoding="utf-8")
    message = "bull.sim.json: unknown field 'sead' (did you mean 'seed'?)"
    assert message in simulate(exit_code=1).output
    assert os.listdir() == ["bull.sim.json"]


def test_candles_of_a_run_shorter_than_a_bar_are_refused():
    Path("bull.sim.json").write_text(TEXT.replace("300", "30"), encoding="utf-8")
    assert "duration_seconds (30) is less than" in simulate("--candles", exit_code=1).output


def test_a_reader_that_stops_early_ends_the_stream_quietly():
    Path("bull.sim.json").write_text(TEXT.replace("300", "300000000"), encoding="utf-8")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "--stream"], **pipes) as process:
        assert json.loads(process.stdout.readline())["type"] == "book"
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_stdout_stays_clean():
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm", "TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1"}
    try:
        csv = subprocess.check_output([*COMMAND, "--candles"], stderr=terminal, env=environment)
        os.write(terminal, b"end")  # So that reading cannot block.
        shown = os.read(screen, 65_536)
    finally:
        os.close(screen)
        os.close(terminal)
    assert b"ABC" in shown
    assert csv == b"".join(native_csv(REACTOR.candles()))
