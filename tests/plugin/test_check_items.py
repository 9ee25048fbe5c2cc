import json
import os
import shlex

import pytest

ENGINES = """
import wickra_backtest

def real(strategy, candles, capital):
    time, *prices = candles.columns()
    return wickra_backtest.run(*prices, time, spec=strategy, capital=capital)

def fills_at_last_close(strategy, candles, capital):
    report = real(strategy, candles, capital)
    closes = dict(zip(candles.time[1:].tolist(), candles.close.tolist()))
    for trade in report["trades"]:
        trade["entry_price"] = closes[trade["entry_time"]]
    return report

def needs_every_bar(strategy, candles, capital):
    assert len(candles) == 200, "a bar is missing"
    return real(strategy, candles, capital)

def logging(strategy, candles, capital):
    with open("seen.txt", "a", encoding="utf-8") as log:
        print(candles.digest, file=log)
    return {"pnl": 1.5}

def buys_before_a_high(strategy, candles, capital):
    held = candles.high[1:] > 1.01 * candles.open[1:]
    return {"returns": (1 + held) * (candles.close[1:] / candles.close[:-1] - 1)}

def volume_of(strategy, candles, capital, data=None):
    return {"volume": (data["m"]["volume"] if data else candles.volume).sum()}

def summary_only(strategy, candles, capital):
    return {"pnl": 1.5}
"""


@pytest.fixture
def freeze_on(project):
    def freeze(name, *cases):
        project.write("engines.py", ENGINES)
        project.write("pytest.ini", f"[pytest]\nwickra_engine = engines:{name}\n")
        project.freeze(*cases)

    return freeze


def rerun_arguments(result):
    line = next(line for line in result.outlines if line.startswith("To rerun it: pytest "))
    return [word.strip('"') for word in shlex.split(line, posix=os.name != "nt")[4:]]


def test_each_check_asked_for_is_an_item(project):
    project.freeze()
    project.run().assert_outcomes(passed=1)
    chosen = project.run("--wickra-check=ledger,lookahead", "--collect-only", "-q")
    assert [line for line in chosen.outlines if "::" in line] == [
        f"cases/suite.json::one{label}" for label in ("", "[lookahead]", "[ledger]")
    ]
    result = project.run("--wickra-check=all")
    result.assert_outcomes(passed=6)
    result.stdout.fnmatch_lines(["lookahead: 1 passed", "1/1 reproduced"])


def test_a_check_that_does_not_apply_skips_with_the_reason(project, freeze_on):
    freeze_on("summary_only")
    result = project.run("--wickra-check=all", "-rs")
    result.assert_outcomes(passed=2, skipped=4)
    result.stdout.fnmatch_lines(["SKIPPED*no trades or fills with times, *; return `fills`, *"])


def test_a_failed_check_says_why_and_how_to_rerun_it(project, freeze_on):
    freeze_on("fills_at_last_close")
    rows = (project.path / "datasets/waves.csv").read_text(encoding="utf-8").splitlines()
    flat = [",".join([row.split(",")[0], *[row.split(",")[4]] * 4, "1"]) for row in rows[1:]]
    project.write("datasets/waves.csv", "\n".join([rows[0], *flat]))
    engines = "--wickra-engine=wickra", "--wickra-engine=engines:fills_at_last_close"
    result = project.run("--wickra-check=fills", "-k", "[wickra-fills] or close-fills]", *engines)
    result.stdout.fnmatch_lines(["one: the entry of trades?0? is at *, but bar * traded only at *"])
    again = project.run(*rerun_arguments(result))
    again.assert_outcomes(failed=1)
    again.stdout.fnmatch_lines(["FAILED cases/suite.json::one?fills?*"])


def test_fuzzing_an_honest_engine_passes(project):
    project.freeze(project.case(limits={"metrics.num_trades": {"min": 1}}))
    project.run("--wickra-check=all", "--wickra-fuzz=5", "--wickra-cuts=5").assert_outcomes(
        passed=7
    )


def test_fuzzing_prints_the_smallest_failure_and_it_can_be_rerun(project, freeze_on):
    freeze_on("fills_at_last_close")
    result = project.run("--wickra-check=fills", "--wickra-fuzz=40")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.re_match_lines([r"one: fails on the variation [^,]+$", "fills: the entry of "])
    again = project.run(*rerun_arguments(result))
    again.assert_outcomes(failed=1)
    assert [line for line in again.outlines if line.startswith(("one: ", "fills: the"))] == [
        line for line in result.outlines if line.startswith(("one: ", "fills: the"))
    ]


@pytest.mark.slow
def test_fuzzing_holds_a_case_to_its_limits_alike_in_any_process(project):
    project.freeze()
    drawdown = project.cases()["one"]["expected"]["metrics"]["max_drawdown"]
    project.edit(lambda case: case.update(limits={"metrics.max_drawdown": {"max": drawdown + 1}}))

    def failure(run, *flags):
        run("--wickra-fuzz=40", "--wickra-json=out.json", *flags).assert_outcomes(1, failed=1)
        return (project.path / "out.json").read_text(encoding="utf-8")

    usual = failure(project.run)
    assert "limit broken: metrics.max_drawdown" in usual
    assert failure(project.run_apart) == usual
    assert not list(project.path.rglob(".hypothesis"))


def test_a_seed_gives_other_variations(project, freeze_on):
    freeze_on("logging", project.case(limits={"pnl": {"min": 0}}))

    def candles_seen(*flags):
        log = project.write("seen.txt", "")
        project.run("--wickra-fuzz=5", "-k", "[fuzz]", *flags).assert_outcomes(passed=1)
        return log.read_text(encoding="utf-8").split()

    usual = candles_seen()
    assert len(set(usual)) == 6
    assert usual == candles_seen() != candles_seen("--wickra-fuzz-seed=1")


def test_an_engine_that_raises_on_a_variation_fails_the_fuzz(project, freeze_on):
    freeze_on("needs_every_bar")
    project.run("--wickra-check=ledger", "--wickra-fuzz=20").stdout.fnmatch_lines(
        ["one: fails on the variation drop=0", "could not run: *a bar is missing*"]
    )


@pytest.mark.parametrize("flags", [[], ["--wickra-check=fills"]])
def test_fuzzing_with_nothing_to_hold_the_case_to_is_skipped(project, freeze_on, flags):
    freeze_on("summary_only")
    project.run("--wickra-fuzz=3", "-k", "[fuzz]", *flags).assert_outcomes(skipped=1)


def test_fuzzing_that_could_judge_no_variation_is_skipped(project):
    project.use_engine(
        "is_own = len(candles) == 200 and candles.close.sum() == strategy['sum']\n"
        "return {'pnl': 1, 'trades': []} if is_own else {'pnl': 1}"
    )
    project.write_suite(project.case(strategy={"sum": sum(project.waves(200))}))
    result = project.run("--wickra-check=fills", "--wickra-fuzz=3", "-k", "fills or fuzz]")
    result.stdout.fnmatch_lines_random(["fills: 1 passed", "fuzz: 1 skipped"])


@pytest.mark.parametrize("variation", ["gap=-500bp@200", "drop=200-210", "drop=5-3"])
def test_a_variation_that_names_no_bar_does_not_pass(project, variation):
    project.write_suite(project.case(limits={"metrics.num_trades": {"min": 1}}))
    message = project.failure(f"--wickra-variation={variation}", "-k", "[fuzz]")
    message.fnmatch_lines([f"*the variation {variation} does not apply to the data of this case"])


def test_the_summary_and_the_json_say_what_lookahead_covered(project):
    project.freeze()
    project.write("pytest.ini", "[pytest]\nwickra_cuts = 4\n")
    flags = "--wickra-check=lookahead", "--wickra-json=out.json"
    project.run(*flags).stdout.fnmatch_lines(["lookahead covered 4 cuts, 3 of * decisions"])
    project.run(*flags, "--wickra-cuts=2").assert_outcomes(passed=2)
    coverage = json.loads((project.path / "out.json").read_bytes())["checks"][0]["coverage"]
    assert (coverage["cuts"], coverage["decisions_cut"]) == (2, 2)
    project.run("--wickra-cuts=0").stderr.fnmatch_lines(["*takes a number from 1 up, or all*"])


def test_a_case_can_state_that_its_orders_are_market_orders(project, freeze_on):
    freeze_on("buys_before_a_high", project.case("any"), project.case("market", orders="market"))
    result = project.run("--wickra-check=lookahead", "--wickra-cuts=8")
    result.assert_outcomes(passed=3, failed=1)
    result.stdout.fnmatch_lines(["market: the past depends on the future*"])
    assert "--wickra-cuts=8" in rerun_arguments(result)


@pytest.mark.parametrize("key", ["dataset_ref", "data"])
def test_fuzzing_varies_the_seed_of_a_manifest(project, freeze_on, key):
    manifest = {"preset": "chop", "symbol": "X", "seed": 2**64 - 1, "duration_seconds": 1200}
    project.write("datasets/m.sim.json", json.dumps(manifest | {"bar_seconds": 60}))
    case = {
        "id": "one",
        "strategy": {},
        key: "m.sim.json" if key != "data" else {"m": "m.sim.json"},
    }
    freeze_on("volume_of", case)
    traded = project.cases()["one"]["expected"]["volume"]
    # No other variation changes a volume.
    project.edit(lambda case: case.update(limits={"volume": {"max": traded + 1e-6}}))
    result = project.run("--wickra-fuzz=40")
    result.stdout.re_match_lines([r"one: fails on the variation seed=\+\d+$"])
    project.run(*rerun_arguments(result)).stdout.fnmatch_lines(["limit broken: volume is *"])
