import json
import re

import pytest
import wickra_backtest


def test_only_the_selected_cases_change(project):
    project.freeze(project.case("one"), project.case("two"), project.case("three"))
    for case_id in ("one", "two"):
        project.set_fee(case_id)
    before = project.suite.read_text(encoding="utf-8")
    result = project.bless("-k", "two or three")
    result.stdout.fnmatch_lines(
        [
            "- `cases/suite.json::two`: the same trades with other accounting "
            "(strategy changed at costs.taker_bps 5 → 6); fees_paid * → * (+19.*%), metrics.*",
            "1 blessed, 1 unchanged",
        ]
    )
    after = project.suite.read_text(encoding="utf-8")
    assert after.startswith(before[: before.index('"expected"', before.index('"id": "two"'))])
    assert after.endswith(before[before.index('"id": "three"') :])
    project.run().assert_outcomes(passed=2, failed=1)


def test_the_users_keys_order_and_spelling_are_kept(project):
    strategy = json.dumps(project.strategy()).replace("0.9", "0.90")
    head = '{"cases": [ {"expected_hash": "' + "0" * 64 + '", "capital": 5e3, "expected": {}, '
    tail = f'"strategy": {strategy}, "dataset_ref": "waves.csv", "id": "one"}} ], "note": 1.0}}'
    project.write(project.suite, head + tail)
    assert project.bless().ret == 0
    text = project.suite.read_text(encoding="utf-8")
    assert text.endswith(tail)
    assert '"capital": 5e3' in text
    case = project.cases()["one"]
    assert list(case) == ["expected_hash", "capital", "expected", "strategy", "dataset_ref", "id"]
    assert case["expected"]["initial_capital"] == 5000


def test_each_trade_and_equity_point_has_a_line(project):
    project.freeze()
    report, text = project.cases()["one"]["expected"], project.suite.read_text(encoding="utf-8")
    rows = re.findall(r'^ {10}(\{"(?:equity|entry_price)":.*\}),?$', text, re.MULTILINE)
    assert list(map(json.loads, rows)) == report["equity"] + report["trades"]


def test_nothing_is_written_when_nothing_changed(project, monkeypatch):
    project.freeze()
    project.edit(lambda case: case.update(description="saved again by another tool"))
    files = project.files()
    monkeypatch.setattr(wickra_backtest, "__version__", "9.9.9")
    result = project.bless()
    result.stdout.fnmatch_lines(["0 blessed, 1 unchanged"])
    result.stdout.no_fnmatch_line("wrote*")
    assert project.files() == files


def test_a_missing_lock_entry_is_added_and_that_of_a_renamed_case_moved(project):
    project.freeze(project.case("one"), project.case("two"))
    files = project.files()
    project.lock.unlink()
    project.bless()
    assert project.files() == files
    project.edit(lambda case: case.update(id="renamed"), "two")
    project.bless("-k", "renamed")
    assert list(json.loads(project.lock.read_bytes())["cases"]) == ["one", "renamed"]


def test_xdist_writes_the_same_bytes(project):
    drafts = [project.case(f"c{n}", capital=1000 * (9 - n)) for n in range(8)]
    project.write("datasets/MANIFEST.json", "{}")
    project.freeze(*drafts)
    files = project.files()
    project.lock.unlink()
    project.write("datasets/MANIFEST.json", "{}")
    project.write_suite(*drafts)
    project.run_apart("--wickra-bless", "-n", "2").stdout.fnmatch_lines(["8 blessed, 0 unchanged"])
    assert project.files() == files


def test_a_case_that_errors_is_kept_unfrozen_and_the_run_is_red(project):
    broken = project.case("broken", dataset_ref="gone.csv")
    project.write_suite(broken, project.case())
    result = project.bless()
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        ["not frozen: *broken: *gone.csv*", "1 blessed, 0 unchanged, 1 not*"]
    )
    assert project.cases()["broken"] == broken
    assert "expected" in project.cases()["one"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("{'pnl': next(calls)}", "*does not repeat: a second run gave another report: pnl 0 → 1"),
        ("{}", "*the report is empty*"),
    ],
)
def test_nonsense_is_not_frozen(project, body, reason):
    project.write("mine.py", f"calls = iter(range(9))\ndef engine(*args): return {body}")
    project.write_suite()
    files = project.files()
    result = project.bless("--wickra-engine=mine:engine")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["one: not frozen", reason])
    assert project.files() == files


def test_bless_takes_one_engine(project):
    project.write_suite()
    result = project.bless("--wickra-engine=wickra", "--wickra-engine=wickra-stream")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result = project.bless("-o", "wickra_engine=wickra\nwickra-stream")
    result.stdout.fnmatch_lines(["*bless takes one engine*"])
    assert not project.lock.exists()


def test_bless_warns_of_no_trades_platform_math_and_size(project):
    project.write_candles("long.csv", project.waves(25_000))
    logarithmic = project.strategy()
    logarithmic["indicators"]["fast"] = {"type": "Alma", "params": [3, 0.85, 6]}
    project.write_suite(
        project.case("idle", strategy=project.strategy(entry={"gt": ["fast", 1e6]})),
        project.case(
            "meant",
            strategy=project.strategy(entry={"gt": ["fast", 1e6]}),
            limits={"metrics.num_trades": {"max": 0}},
        ),
        project.case("math", strategy=logarithmic),
        project.case("long", dataset_ref="long.csv"),
    )
    result = project.bless()
    assert result.ret == 0
    result.stdout.no_fnmatch_line("*WickraWarning: meant*")
    result.stdout.fnmatch_lines_random(
        [
            "*WickraWarning: idle: the case makes no trades*",
            '*WickraWarning: math: Alma calls the platform\'s math library*"tolerance"*',
            '*WickraWarning: long: the report takes 1.? MB; "freeze": "compact"*',
        ]
    )


def test_a_warning_turned_into_an_error_freezes_nothing(project):
    project.write_suite(project.case(strategy=project.strategy(entry={"gt": ["fast", 1e6]})))
    files = project.files()
    assert project.bless("-W", "error::pytest_wickra.WickraWarning").ret == 1
    assert project.files() == files


def test_a_linked_suite_stays_linked_and_keeps_its_mode(project, symlink):
    project.write_suite()
    real = project.suite.rename(project.path / "real.json")
    symlink(project.suite, real)
    real.chmod(0o640)
    mode = real.stat().st_mode
    assert project.bless().ret == 0
    assert project.suite.is_symlink()
    assert b"expected_hash" in real.read_bytes()
    assert real.stat().st_mode == mode


def test_suites_outside_the_root_folder_are_told_apart(project):
    project.write_suite()
    project.write("other/suite.json", project.suite.read_bytes())
    project.write("ci/pytest.ini", "[pytest]\n")
    args = "-c", "ci/pytest.ini", "cases", "other"
    project.bless(*args).stdout.fnmatch_lines(["2 blessed, 0 unchanged"])
    project.run(*args).stdout.fnmatch_lines(["2/2 reproduced"])


def test_a_bless_that_finds_no_case_says_so(project):
    project.write_suite()
    project.write("tests/test_plain.py", "def test_plain(): assert 1 + 1 == 2")
    project.bless("-o", "testpaths=tests").stdout.fnmatch_lines(["no case ran*testpaths"])


def test_bless_warns_of_another_engine_than_the_suites(project):
    project.write_suite(engine="wickra")
    result = project.bless("--wickra-engine=wickra-stream")
    result.stdout.fnmatch_lines(["*frozen on wickra-stream, though the suite's engine is wickra"])


def test_but_not_of_a_case_that_it_leaves_as_it_is(project):
    project.freeze(engine="wickra")
    project.set_fee()
    result = project.run("--wickra-bless-only=extended", "--wickra-engine=wickra-stream")
    result.assert_outcomes(failed=1, warnings=0)


def test_exact_is_recorded_though_the_report_keeps_its_bytes(project):
    project.use_engine("return {'equity': [1.5] * 20}")
    project.freeze(project.case(freeze="compact"))
    project.edit(lambda case: case.update(exact=True))
    assert project.bless().ret == 0
    project.use_engine("return {'equity': [2.5] * 20}")
    project.run("--wickra-bless-only=other_exact").assert_outcomes(failed=1)


def test_other_exact_does_not_bring_another_strategy_with_it(project):
    project.freeze(project.case(freeze="compact"))
    project.edit(lambda case: case.update(exact=True))
    project.set_fee()
    project.run("--wickra-bless-only=other_exact").assert_outcomes(failed=1)
    project.edit(lambda case: case.update(strategy=project.strategy()))
    project.run("--wickra-bless-only=other_exact").assert_outcomes(passed=1)


@pytest.mark.parametrize("was_exact", [False, True])
def test_other_exact_does_not_bring_another_result_with_it(project, was_exact):
    project.use_engine("return {'equity': [1 / 3] * 20}")
    project.freeze(project.case(freeze="compact", exact=was_exact))
    project.edit(lambda case: case.update(exact=not was_exact))
    project.use_engine("return {'equity': [1 / 3] * 19 + [2 / 3]}")
    project.run("--wickra-bless-only=other_exact").assert_outcomes(failed=1)
    project.use_engine("return {'equity': [1 / 3] * 20}")
    project.run("--wickra-bless-only=other_exact").assert_outcomes(passed=1)
