"""Each kind of change and each cause, made to happen and read as a user would."""

import os
import shlex
import subprocess
import sys

import pytest
import wickra_backtest


def test_a_changed_fee(project):
    project.freeze()
    trades = len(project.cases()["one"]["expected"]["trades"])
    project.set_fee()
    project.failure().fnmatch_lines(
        [
            "one: metrics.return_pct * → * (-*%), from 2023-11-15 16:13:20 UTC on; the same *",
            "Since the bless",
            "  strategy  changed: costs.taker_bps 5 → 6",
            "            this alone explains the difference*",
            "  data      unchanged (waves.csv, 200 bars)",
            "  engine    unchanged (wickra 0.2.0)",
            "First divergence: bar 18, 2023-11-15 16:13:20 UTC: equity[[]18].equity * → *",
            f"Trades: all {trades} trades have the same entry, exit and side",
            "  trade 1 (long, 2023-11-15 16:13:20 to *): *pnl * → *",
            "Moved most*",
            "  fees_paid  * → *  +19.9?%",
            *["  metrics.*"] * 4,
            "passed=false, hash_match=false: the backtest gives another report than the frozen one",
        ],
        consecutive=True,
    )


def test_the_printed_command_accepts_that_case_alone(project, monkeypatch):
    project.freeze(project.case("it's a $case [x]"), project.case("other"))
    (project.path / "datasets").rename(project.path / "my data")
    for case_id in project.cases():
        project.set_fee(case_id)
    monkeypatch.chdir("cases")
    flags = "--wickra-data-root=../my data", "--wickra-engine=wickra-stream"
    command = project.failure("-k", "not other", *flags).lines[-1].removeprefix("To accept it: ")
    python = shlex.join([sys.executable, "-m"]) if os.name != "nt" else f'"{sys.executable}" -m'
    subprocess.run(f"{python} {command}", shell=True, check=True)
    project.run(*flags).assert_outcomes(passed=1, failed=1)


@pytest.mark.parametrize(
    ("change", "lines"),
    [
        (
            lambda case: case.update(expected_hash="f" * 64),
            ["one: *edited by hand", "passed=true, hash_match=false: *`expected_hash` was edited"],
        ),
        (
            lambda case: case["expected"]["metrics"].update(pnl=1),
            [
                "one: *edited by hand",
                "  metrics.pnl  1 → *",
                "passed=false, hash_match=true: *`expected` was edited",
            ],
        ),
        (
            lambda case: [case["expected"].update(fees_paid=1), case.update(capital=5)],
            ["*capital 10000 → 5", "Note: *also edited by hand", "passed=false, hash_match=false*"],
        ),
    ],
)
def test_an_edit_by_hand(project, change, lines):
    project.freeze()
    project.edit(change)
    project.failure().fnmatch_lines(lines)


def test_fields_added_and_removed(project):
    def change(report):
        report["currency"] = "USD"
        del report["metrics"]["calmar"]
        for row in report["trades"] + report["equity"]:
            row["note"] = 0

    project.replay(change)
    lines = project.failure()
    lines.fnmatch_lines(
        [
            "one: fields added or removed, no value changed",
            "Since the bless nothing that is tracked changed*",
            "Fields: equity[[][*]].note added, metrics.calmar removed, "
            "trades[[][*]].note added, currency added",
        ]
    )
    lines.no_fnmatch_line("First divergence*")


def test_decimals_that_the_canonical_form_drops_are_no_change(project):
    project.replay(lambda report: report.update(added=1), {"pnl": 1 / 3})
    project.edit(lambda case: case["expected"].update(pnl=1 / 3))
    project.failure().fnmatch_lines(["one: fields added or removed, no value changed"])


def test_float_noise_suggests_a_tolerance(project):
    project.replay(
        lambda report: report["equity"][50].update(equity=report["equity"][50]["equity"] + 1e-7)
    )
    lines = ["one: *float noise", "First divergence: bar 50*", 'Note: *give the case "tolerance"*']
    project.failure().fnmatch_lines(lines)


def test_a_time_that_moves_a_second_is_no_noise(project):
    project.replay(
        lambda report: report["equity"][50].update(time=report["equity"][50]["time"] + 1.0)
    )
    project.failure().no_fnmatch_line("*noise*")


def test_noise_does_not_hide_a_real_change(project):
    def change(report):
        report["equity"][20]["equity"] += 1e-7
        report["equity"][90]["equity"] += 5
        report["metrics"]["calmar"] += 1e-8
        report["metrics"]["sortino"] *= 0.7

    project.replay(change)
    lines = project.failure()
    lines.fnmatch_lines(["First divergence: bar 90,*"])
    lines.fnmatch_lines(["Moved most*", "  metrics.sortino *-30.00%"], consecutive=True)


def test_one_extra_trade_does_not_shift_the_rest(project):
    def change(report):
        time = report["trades"][1]["exit_time"] + 3600
        report["trades"].insert(2, report["trades"][1] | {"entry_time": time, "exit_time": time})

    project.replay(change)
    lines = project.failure("-v")
    lines.fnmatch_lines(["one: *other trades", "First divergence: bar 6?, *"])
    lines.fnmatch_lines(["Trades: 7 → 8, 7 with the same *", "  trade 3 is new (long, *)", "To *"])
    assert sum(line.startswith("  trade ") for line in lines.lines) == 1


def test_another_exit(project):
    project.freeze()
    project.edit(lambda case: case["strategy"].update(risk={"take_profit_pct": 3}))
    project.failure().fnmatch_lines(
        ["one: *other trades", "*risk added: {*}", "  trade 1 (long, * to *, was to *): *"]
    )


def test_a_report_of_another_shape(project):
    old = {"CAGR [%]": 22.0, "tiny": 1.000000001, "legs": {"a": [1, 2]}, "curve": [1.5] * 200}

    def change(report):
        report.update({"CAGR [%]": 15.0, "tiny": 1.00000001, "legs": {"a": [1, 2.1]}})
        report["curve"][120:] = [1.6] * 79 + [3.0]

    project.replay(change, old)
    project.failure().fnmatch_lines(
        [
            "First divergence: bar 120, *: curve[[]120] 1.5 → 1.6",
            "Moved most",
            "  curve[[]199] *1.5 → 3 *+100.00%  (the largest of 80 rows)",
            "  CAGR [[]%] *22 → 15 *-31.82%",
            "  legs.a[[]1] *2 → 2.1 *+5.00%",
            "  tiny *",
        ],
        consecutive=True,
    )


def test_revised_data_names_file_and_bars(project):
    project.freeze()
    closes = project.waves(230)
    closes[101] += 5
    project.write_candles("waves.csv", closes)
    project.failure().fnmatch_lines(
        [
            "  strategy  unchanged",
            "  data      changed: waves.csv, 200 → 230 bars; within bars 100-103 (2023-11-19 *); "
            "added bars 200-229 (*)",
            "First divergence: bar 10?, 2023-11-19*",
        ]
    )


def test_bars_dropped_from_the_start(project):
    project.freeze()
    path = project.path / "datasets/waves.csv"
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:1] + lines[41:]))
    project.failure().fnmatch_lines(["*waves.csv, 200 → 160 bars; bars gone from 2023-11-14 *"])


def test_bars_dropped_from_both_ends_are_not_said_to_be_one_stretch(project):
    project.freeze()
    path = project.path / "datasets/waves.csv"
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:1] + lines[41:-40]))
    project.failure().fnmatch_lines(["*200 → 120 bars; bars gone from * UTC, in 2 places"])


@pytest.mark.parametrize(
    ("strategy", "verdict"),
    [
        ({"costs": {"taker_bps": 6}}, "*this alone does not explain it*"),
        ({"costs": {"taker_bps": 5, "maker_bps": 1}}, "*this does not explain the difference*"),
    ],
)
def test_strategy_and_data_changed_together(project, strategy, verdict):
    project.freeze()
    project.write_candles("waves.csv", project.waves(190))
    project.edit(lambda case: case["strategy"].update(strategy))
    project.failure().fnmatch_lines([verdict])


def test_the_summary_does_not_call_a_strategy_the_same_that_changed_to_no_effect(project):
    project.replay(lambda report: report.update(pnl=2), {"pnl": 1})
    project.set_fee()
    project.run().stdout.fnmatch_lines(
        ["1 case: other values, with a change to the strategy that does not explain it"]
    )


@pytest.mark.parametrize(("added", "more"), [(10, "6"), (300, "at least 196")])
def test_a_list_that_was_cut_short_does_not_give_a_false_count(project, added, more):
    project.replay(lambda report: report.update({f"f{n}": 1 for n in range(added)}), {"pnl": 1})
    project.failure().fnmatch_lines([f"Fields: *, and {more} more"])


def test_without_a_lock_there_is_less_to_say(project):
    project.freeze()
    project.lock.unlink()
    project.run().assert_outcomes(passed=1)
    project.set_fee()
    project.failure().fnmatch_lines(["Since the bless: unknown*no lock", "  fees_paid*"])


def test_the_summary_groups_by_cause_and_names_the_indicators(project, monkeypatch):
    def using(kind, name):
        strategy = project.strategy()
        strategy["indicators"]["fast"]["type"] = kind
        return project.case(name, strategy=strategy)

    cases = [using(kind, f"{kind}{n}") for kind in ("Ema", "Wma", "Sma") for n in (1, 2)]
    project.freeze(*cases, project.case("fee"))
    project.set_fee("fee")
    native = wickra_backtest._wickra_backtest

    def newer(*args, real=native.run):
        return real(*args[:6], args[6].replace('"Ema"', '"Sma"').replace('"Wma"', '"Sma"'), args[7])

    monkeypatch.setattr(native, "run", newer)
    monkeypatch.setattr(wickra_backtest, "__version__", "0.3.0")
    result = project.run()
    result.stdout.fnmatch_lines(["  engine    changed: wickra 0.2.0 → wickra 0.3.0"])
    result.stdout.fnmatch_lines(
        [
            "4 cases: engine 0.2.0 → 0.3.0, all use Ema or Wma",
            "1 case: engine 0.2.0 → 0.3.0, strategy changed at costs.taker_bps",
            "2/7 reproduced",
        ],
        consecutive=True,
    )


@pytest.mark.slow
def test_the_message_stays_short_when_everything_changes(project):
    def change(report):
        report["metrics"] = dict.fromkeys(report["metrics"], 7) | {f"m{n}": 1 for n in range(99)}
        report["trades"] = report["trades"][3:]
        report["equity"] = [{"time": 1_700_000_000 + n, "equity": n} for n in range(5000)]

    project.write("datasets/MANIFEST.json", "{}")
    project.replay(change)
    project.write_candles("waves.csv", project.waves(90))
    limits = {f"metrics.m{n}": {"max": 0} for n in range(30)}
    project.edit(lambda case: case.update(strategy={f"k{n}": n for n in range(50)}, limits=limits))
    project.edit(lambda case: case["expected"].update(symbol="EDITED"))
    lengths = [len(project.failure(*flags).lines) for flags in ([], ["-v"], ["-vv"])]
    assert lengths[0] < lengths[1] < lengths[2]


def test_text_from_a_suite_stays_text(project):
    project.replay(lambda report: report.update({"a\x1b[2J\nFAKE": 2}), {"a\x1b[2J\nFAKE": 1})
    result = project.run("--color=no")
    assert "\x1b" not in result.stdout.str()
    assert "a\\x1b[2J\\nFAKE" in result.stdout.str()


def test_a_terminal_without_arrows(project, monkeypatch):
    project.freeze()
    project.set_fee()
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    project.run_apart().stdout.fnmatch_lines(["  strategy  changed: costs.taker_bps 5 -> 6"])


def test_dated_keys_are_rows_not_fields(project):
    old = {"entries": {"2023-11-15": 1, "2023-11-20": 1}}
    project.replay(lambda report: report.update(entries={"2023-11-15": 1, "2023-11-21": 1}), old)
    project.failure().fnmatch_lines(["one: *other values", "First divergence: *, 2023-11-20: *"])


def test_a_bless_names_the_fields_that_went(project):
    project.replay(lambda report: report.pop("trades"))
    project.bless().stdout.fnmatch_lines(["- *: fields added or removed*; trades removed*"])


def test_a_long_error_is_cut_unless_verbose(project):
    project.write("mine.py", "def engine(*_): raise ValueError('x\\n' * 500 + 'the end')")
    project.write_suite()
    project.failure("--wickra-engine=mine:engine").fnmatch_lines(["... 4?? more lines*", "the end"])
    assert len(project.failure("--wickra-engine=mine:engine", "-v").lines) > 500


def test_exits_that_are_no_times_are_not_called_the_same_when_they_differ(project):
    trade = {"entry_time": 1_700_003_600, "exit_time": "Monday", "pnl": 1.5}
    project.replay(lambda new: new["trades"][0].update(exit_time="Friday"), {"trades": [trade]})
    lines = project.failure()
    lines.fnmatch_lines(['*exit_time "Monday" → "Friday"*'])
    lines.no_fnmatch_line("*trade has the same entry and exit*")
