"""An explanation names the change that was made, and no other."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_wickra.data.candles import Candles, native_csv
from pytest_wickra.session import Session
from pytest_wickra.settings import Options
from pytest_wickra.settings.ini import settings_near
from pytest_wickra.strategies import candle_series
from pytest_wickra.suite.load import load_suite

pytestmark = pytest.mark.slow

# Trades every few bars. `fault.json` stands for a change in the engine's own code.
ENGINE = """
import json, pathlib
def engine(strategy, candles, capital):
    fault = json.loads(pathlib.Path(__file__).with_name("fault.json").read_bytes())
    time, close, trades = candles.time.tolist(), candles.close.tolist(), []
    for number, bar in enumerate(range(0, len(time) - 1, strategy["every"])):
        trade = {"entry_time": time[bar], "exit_time": time[bar + 1], "side": "long", "size": 2}
        trade |= fault.get("trade", {}) if number == fault.get("number") else {}
        sign = 1 if trade["side"] == "long" else -1
        gain = sign * trade["size"] * (close[bar + 1] - close[bar])
        trades.append(trade | {"pnl": gain - strategy["fee"]})
    metrics = {"sharpe": 1.5, "fees": strategy["fee"] * len(trades)} | fault.get("metrics", {})
    return {"trades": trades, "marks": close, "metrics": metrics}
"""
CHANGES = ("strategy", "data", "side", "size", "metric", "expected", "hash")


def run(suite, **options):
    session = Session(settings_near(suite.parent), Options(**options))
    [outcome] = map(session.run, session.backtests(load_suite(suite)))
    session.finish([outcome], {})
    return outcome


def named_changes(outcome):
    causes, trades = outcome.causes, outcome.diff.trades.first if outcome.diff.trades else []
    in_trades = {change.path for trade in trades for change in trade.changes}
    is_edited = outcome.kind == "expected_edited" or any("by hand" in h for h in outcome.hints)
    claims = {
        "strategy": causes and causes.strategy,
        "data": causes and causes.data,
        "engine": causes and causes.engine != causes.old_engine,
        "side": "side" in in_trades,
        "size": "size" in in_trades or outcome.kind == "sizes",
        "metric": any(move.path == "metrics.sharpe" for move in outcome.diff.moves),
        "expected": is_edited,
        "hash": outcome.kind == "hash_edited",
        "noise": outcome.kind == "noise",
        "fields": outcome.diff.fields,
    }
    return {name for name, is_claimed in claims.items() if is_claimed}


@settings(max_examples=max(150, settings().max_examples))
@given(
    candle_series(min_size=8, max_size=90, min_price=1),
    st.sampled_from(CHANGES),
    st.sampled_from(["full", "compact"]),
    st.integers(2, 6),
    st.data(),
)
def test_one_known_change_is_named_and_no_other(candles, change, freeze, every, data):
    bars = range(0, len(candles) - 1, every)
    number = data.draw(st.integers(0, len(bars) - 1))
    with tempfile.TemporaryDirectory() as name:
        folder, suite = Path(name), Path(name, "suite.json")
        case = {"id": "one", "strategy": {"every": every, "fee": 1}, "dataset_ref": "bars.csv"}
        files = {
            "pytest.ini": "[pytest]\nwickra_engine = truth:engine",
            "truth.py": ENGINE,
            "fault.json": "{}",
            "suite.json": json.dumps({"cases": [case | {"freeze": freeze}]}),
            "bars.csv": b"".join(native_csv(candles)).decode(),
        }
        for file, text in files.items():
            (folder / file).write_bytes(text.encode())
        assert run(suite, bless=True).status == "blessed"

        [case], fault = json.loads(suite.read_bytes())["cases"], {}
        if change == "strategy":
            case["strategy"]["fee"] = 2
        elif change == "data":
            time, *prices, volume = (column.copy() for column in candles.columns())
            for column in prices:
                column[bars[number]] *= 1.25
            (folder / "bars.csv").write_bytes(b"".join(native_csv(Candles(time, *prices, volume))))
        elif change in ("side", "size"):
            fault = {
                "number": number,
                "trade": {"side": "short"} if change == "side" else {"size": 3},
            }
        elif change == "metric":
            fault = {"metrics": {"sharpe": 1.25}}
        elif change == "expected":
            case["expected"]["metrics"]["fees"] += 1
        else:
            case["expected_hash"] = "f" * 64
        suite.write_bytes(json.dumps({"cases": [case]}).encode())
        (folder / "fault.json").write_bytes(json.dumps(fault).encode())
        outcome = run(suite)

    assert outcome.status == "failed"
    if change in ("side", "size") and "$blocks" in case["expected"]["trades"]:
        # Only digests of these trades are kept, so the block is all that can be known.
        [block] = outcome.diff.moves
        assert (named_changes(outcome), block.path) == (set(), "trades")
        assert block.old <= number <= block.new
        return
    assert named_changes(outcome) == {change}
    if change in ("side", "size"):
        assert outcome.kind == {"side": "trades", "size": "sizes"}[change]
        assert [trade.number for trade in outcome.diff.trades.first] == [number + 1]
        assert outcome.diff.divergence.bar == bars[number]
    if change == "strategy":
        assert outcome.causes.old_strategy_gives == "frozen"


START = 1_700_000_000
TRADE = {"entry_time": START + 3600, "exit_time": START + 7200, "qty": 1}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"direction": "long"}, {"direction": "short"}),
        ({"type": "BUY"}, {"type": "SELL"}),
        ({"is_long": True}, {"is_long": False}),
        ({"qty": 2}, {"qty": -2}),
    ],
)
def test_a_trade_that_flips(project, old, new):
    project.replay(lambda report: report["trades"][0].update(new), {"trades": [TRADE | old]})
    project.failure().fnmatch_lines(["one: *other trades", "  trade 1 (long → short, *"])


@pytest.mark.parametrize(
    ("old", "new", "headline", "same"),
    [
        ({"position": 1}, {"position": -1}, "other values", "entry and exit"),
        ({"type": "L"}, {"type": "S"}, "other values", "entry and exit"),
        ({"pnl": 1}, {"pnl": 2}, "the same trades with other accounting", "entry, exit and side"),
    ],
)
def test_a_field_that_is_not_understood_might_be_the_side(project, old, new, headline, same):
    project.replay(lambda report: report["trades"][0].update(new), {"trades": [TRADE | old]})
    project.failure().fnmatch_lines(
        [
            f"one: from 2023-11-15 00:13:20 UTC on; {headline}",
            f"Trades: the 1 trade has the same {same}",
        ]
    )


def test_a_figure_that_moves_into_a_group_hides_no_new_value(project):
    project.replay(
        lambda new: new.update(stats={"sharpe": -new.pop("sharpe")}), {"n": 1, "sharpe": 2}
    )
    project.failure().fnmatch_lines(["one: *fields replaced*"])


def test_a_side_that_is_not_stated_is_not_called_the_same(project):
    trade = {"entry_time": START, "exit_time": START + 3600, "pnl": 1}
    project.replay(lambda report: report["trades"][0].update(pnl=-1), {"trades": [trade]})
    project.failure().fnmatch_lines(["Trades: the 1 trade has the same entry and exit"])


@pytest.mark.parametrize(
    ("old", "new"), [(2e-8, 3e-8), (1.01e-6, 1.02e-6), (0.002, 0.00200001), (0, 1e-8)]
)
def test_a_tick_of_a_tiny_price_is_no_noise(project, old, new):
    project.replay(lambda report: report.update(price=new), {"price": old})
    lines = project.failure()
    lines.no_fnmatch_line("*noise*")
    lines.no_fnmatch_line("*tolerance*")


def test_advice_on_noise_would_not_hide_a_tiny_price(project):
    project.replay(lambda report: report.update(cash=1e4 + 1e-7), {"cash": 1e4, "price": 2e-8})
    project.failure().fnmatch_lines(['Note: *"tolerance": {"rel": 1e-9}'])


def test_a_series_that_becomes_rows_is_no_edit(project):
    series = {f"2023-11-{day}": 1.5 for day in range(10, 30)}
    rows = [{"index": label, "value": value} for label, value in series.items()]
    project.replay(lambda report: report.update(curve=rows), {"curve": series}, freeze="compact")
    lines = project.failure()
    lines.fnmatch_lines(["one: the same rows, but another hash"])
    lines.no_fnmatch_line("*edited*")


@pytest.mark.parametrize(
    ("freeze", "line"),
    [("full", "bar 95, *: curve.95 1 → 2"), ("compact", "in the block of bars *")],
)
def test_rows_labelled_by_number_are_placed_by_their_number(project, freeze, line):
    curve = {str(bar): 1 for bar in range(1, 200)}
    later = {str(bar): 2 for bar in range(95, 200)}
    project.replay(lambda report: report["curve"].update(later), {"curve": curve}, freeze=freeze)
    project.failure("--wickra-json=out.json").fnmatch_lines([f"First divergence: {line}"])
    divergence = json.loads(Path("out.json").read_bytes())["cases"][0]["divergence"]
    assert divergence["bar"] <= 95 <= (divergence["last_bar"] or 95)


@pytest.mark.parametrize(
    ("new", "headline"),
    [(2.5, "fields added or removed, no value changed"), (-3.5, "fields replaced*")],
)
def test_a_new_name_hides_no_new_value(project, new, headline):
    def rename(report):
        del report["sharpe"]
        report["sharpe_ratio"] = new

    project.replay(rename, {"n": 1, "sharpe": 2.5})
    project.failure().fnmatch_lines([f"one: {headline}"])


@pytest.mark.parametrize(
    ("rules", "line"),
    [
        ({"b": 2, "a": 1}, "rules has its keys in another order*"),
        ({"a": 1.0, "b": 2}, "rules.a 1 → 1.0"),
    ],
)
def test_a_strategy_that_only_an_engine_can_tell_apart(project, rules, line):
    project.use_engine("return {'n': 1, 'text': repr(strategy)}")
    project.freeze(project.case(strategy={"rules": {"a": 1, "b": 2}}))
    project.edit(lambda case: case["strategy"].update(rules=rules))
    project.failure().fnmatch_lines(
        [f"  strategy  changed: {line}", "*this alone explains*", "  engine    not tracked *"]
    )


def test_figures_are_not_crowded_out_by_rows_or_by_values_near_zero(project):
    def report(scale, sharpe, dip):
        curves = {
            f"c{n}": {f"2023-11-{day}": 100 * scale for day in range(10, 30)} for n in range(9)
        }
        return curves | {"sharpe": sharpe, "dip": dip}

    project.replay(lambda old: old.update(report(0.5, 1.2, 0.09)), report(1, 1.0, 2e-5))
    project.failure().fnmatch_lines(
        ["Moved most*", "  c*", "  c*", "  sharpe *", "  dip *"], consecutive=True
    )


def test_a_dropped_bar_is_given_no_other_bars_number(project):
    project.use_engine("return {'rows': [{'time': t} for t in candles.time.tolist()]}")
    project.freeze()
    path = project.path / "datasets/waves.csv"
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:51] + lines[52:]))
    project.failure().fnmatch_lines(
        ["First divergence: 2023-11-17 00:13:20 UTC: rows[[]50].time *"]
    )


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ({"indicators": {"fast": {"type": "Sma", "params": ["3"]}}}, "indicators.fast.params[0]"),
        ({"indicators": {"fast": {"type": "Sma", "params": {"n": 3}}}}, "indicators.fast.params"),
        ({"sizing": {"type": "fixed_fraction", "fraction": "0.9"}}, "sizing.fraction"),
        ({"sizing": {"type": "fixed_fraction"}}, "sizing"),
        ({"costs": {"slippage": {"type": "fixed_bps", "bps": True}}}, "costs.slippage.bps"),
        ({"symbol": "é", "costs": {"taker_bps": [5]}}, "costs.taker_bps"),
        ({"warmup": -1}, "warmup"),
        ({"exit": {"gt": ["fast", True]}}, "exit.gt"),
    ],
)
def test_a_wrong_type_in_a_strategy_is_reported_with_its_key(project, keys, path):
    project.write_suite(project.case(strategy=project.strategy(**keys)))
    assert project.failure().lines[0].endswith(f" at {path}")


@pytest.mark.parametrize(
    ("folder", "addopts"),
    [("cases", "cases"), ("cases", "-m 'not wickra'"), ("x/BTC[1h]", ""), ("-odd $dir", "")],
)
def test_the_printed_command_blesses_that_case_and_no_other(project, folder, addopts):
    suite = project.write(
        f"{folder}/suite.json", json.dumps({"cases": [project.case(n) for n in "ab"]})
    )
    project.write("pytest.ini", f"[pytest]\naddopts = {addopts}")
    command = project.failure("-m", "wickra", "-x").lines[-1].removeprefix("To freeze it: ")
    python = shlex.join([sys.executable, "-m"]) if os.name != "nt" else f'"{sys.executable}" -m'
    subprocess.run(f"{python} {command}", shell=True, check=True)
    assert ["expected" in case for case in json.loads(suite.read_bytes())["cases"]] == [True, False]
