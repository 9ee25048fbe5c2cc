import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_wickra import report_hash, run_case, run_suite

ROOT = Path(__file__).parents[2]
PUBLISHED = {
    "breakout-channel-01": "2b1ef11f989c32683bdf38374a547eea9504f0ee720f44c6c15cbff9f4eef45e",
    "buy-and-hold-01": "c1f6820a3de2d3a6659b97ea94f39e120fdc50a2b5cad1deaac9c2870d5172e0",
    "ema-trend-follow-01": "97a97c31a40051dd64145cd5bb5dbb218a857c41789bc8d0bf2a4fb1c44efd75",
    "rsi-mean-reversion-01": "664558550a58bddf2045f4493bfcb94ee1e85060c3821c5db1927a8350a23fe2",
    "sma-crossover-01": "8f5e84ff8862418dd4ac00f1889c0e4822438ecc03e800b5d564a13783aba919",
}


def test_the_reference_cases_give_the_published_hashes(project):
    suite = ROOT / "cases/suite.json"
    done = project.cli("run-suite", "--suite", suite, "--data-root", ROOT / "datasets")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        "id                     passed  hash_match  hash",
        *(f"{name:<21}  true    true        {digest[:12]}" for name, digest in PUBLISHED.items()),
        "5/5 passed",
    ]
    result = run_suite(suite)
    assert {case.id: case.hash for case in result.results} == PUBLISHED
    assert (result.passed, result.failed) == (5, 0)


@pytest.fixture
def mixed(project):
    project.freeze(project.case("green"), project.case("fee"), project.case("broken"))
    project.set_fee("fee")
    project.edit(lambda case: case.update(dataset_ref="gone.csv"), "broken")
    return project


def test_json_is_sorted_by_id_and_explanations_go_to_stderr(mixed):
    done = mixed.cli("run-suite", "--suite", "cases/suite.json", "--format", "json")
    document = json.loads(done.stdout)
    assert (done.returncode, document["passed"], document["failed"]) == (1, 1, 2)
    broken, fee, green = document["results"]
    assert "gone.csv" in broken["error"]
    assert list(green) == ["id", "passed", "hash_match", "recomputed", "hash"]
    assert green["recomputed"] == mixed.cases()["green"]["expected"]
    assert (fee["passed"], fee["hash"]) == (False, report_hash(fee["recomputed"]))
    assert "costs.taker_bps 5 → 6" in done.stderr
    assert "pytest cases/suite.json::fee --wickra-bless" in done.stderr


def test_several_cores_give_the_same_output(mixed):
    args = "run-suite", "--suite", mixed.suite, "--format=json", "--engine=wickra-stream"
    one, many = mixed.cli(*args, "--engine=wickra"), mixed.cli(*args, "--engine=wickra", "-j2")
    assert (many.returncode, many.stdout, many.stderr) == (1, one.stdout, one.stderr)
    assert json.loads(many.stdout)["results"][-1]["id"] == "green[wickra]"


def test_more_jobs_than_the_61_of_a_process_pool_on_windows(project):
    project.freeze()
    done = project.cli("run-suite", "--suite", project.suite, "--jobs=62")
    assert (done.returncode, done.stderr) == (0, "")


def test_an_engines_prints_stay_out_of_stdout(project):
    project.write(
        "mine.py",
        "import os\ndef engine(*_):\n    print('chatter'); os.write(1, b'!')\n    return {'a': 1}",
    )
    project.write_suite()
    done = project.cli(
        "run-suite", "--suite", project.suite, "--format=json", "--engine=mine:engine"
    )
    assert json.loads(done.stdout)["results"][0]["recomputed"] == {"a": 1}
    assert "chatter" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(project):
    project.freeze()
    reader, terminal = os.openpty()
    command = [sys.executable, "-m", "pytest_wickra", "run-suite", "--suite", project.suite]
    subprocess.run(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True)
    assert b"100%" in os.read(reader, 65_536)
    os.close(terminal)
    os.close(reader)


def test_list_cases(mixed):
    assert mixed.cli("list-cases", "--suite", mixed.suite).stdout == "broken\nfee\ngreen\n"


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return "nan" if value is None else json.dumps(value)


def test_a_case_and_a_suite_in_json_or_toml(project):
    project.freeze()
    case = project.cases()["one"]
    toml = "".join(f"{key} = {as_toml(value)}\n" for key, value in case.items())
    done = project.cli(
        "run-case", "--case", project.write("c.json", json.dumps(case)), "--format=json"
    )
    assert (done.returncode, json.loads(done.stdout)["hash"]) == (0, case["expected_hash"])
    assert run_case(project.write("c.toml", toml)).reproduced
    assert run_suite(project.write("s.toml", f"name = 'x'\n[[cases]]\n{toml}")).passed == 1
    project.write("s.toml", f"[[cases]]\n{toml}captial = 1\n")
    assert (
        's.toml: near the case "one": unknown key'
        in project.cli("list-cases", "--suite=s.toml").stderr
    )


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["run-suite"], 2, "Missing option '--suite'"),
        (["run-suite", "--suite=cases/suite.json", "--format=xml"], 2, "'xml' is not one of"),
        (["run-suite", "--suite=cases/suite.json", "--engine=wikra"], 2, "did you mean 'wickra'"),
        (["run-suite", "--suite=gone.json"], 1, "gone.json: cannot be read"),
        (["run-case", "--case=cases/suite.json"], 1, "use run-suite"),
        (["corpus", "referense"], 2, "did you mean 'reference'"),
    ],
)
def test_errors_have_their_exit_code_and_no_traceback(project, args, code, message):
    project.write_suite()
    done = project.cli(*args)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_init_leads_to_a_green_case_and_overwrites_nothing(project):
    done = project.cli("init", "new")
    assert done.stdout.endswith(": pytest new/cases/suite.json --wickra-bless\n")
    project.run("new/cases/suite.json", "--wickra-bless").assert_outcomes(passed=1, warnings=0)
    project.run().assert_outcomes(passed=1)
    suite = project.path / "new/cases/suite.json"
    frozen = suite.read_bytes()
    assert len(json.loads(frozen)["cases"][0]["expected"]["trades"]) > 3
    again = project.cli("init", "new")
    assert (again.returncode, suite.read_bytes()) == (1, frozen)
    assert "exists already" in again.stderr


PEEKING_ENGINE = "return {'position': candles.close > candles.close.mean()}"


@pytest.mark.slow
def test_checks_run_as_under_pytest(project):
    project.use_engine(PEEKING_ENGINE, "wickra_check = lookahead,stream", "wickra_cuts = 4")
    project.freeze(flags=["--wickra-check="])
    done = project.cli("run-suite", "--suite", project.suite)
    assert done.returncode == 1
    assert [line.split()[:2] for line in done.stdout.splitlines()[1:-1]] == [
        ["one", "true"],
        ["one[stream]", "-"],
        ["one[lookahead]", "false"],
    ]
    assert done.stdout.endswith("1/1 passed; 1 check failed\n")
    assert "[lookahead] one: the past depends on the future" in done.stderr
    assert project.cli("run-suite", "--suite", project.suite, "--check=").returncode == 0


def test_the_json_lists_checks_apart_and_counts_their_failures(project):
    project.freeze(project.case(history=5))
    flags = "--check=fills,warmup", "--cuts=3", "--format=json"
    document = json.loads(project.cli("run-suite", "--suite", project.suite, *flags).stdout)
    assert (len(document["results"]), document["passed"], document["failed"]) == (1, 1, 1)
    assert [(each["id"], each["status"]) for each in document["checks"]] == [
        ("one[fills]", "passed"),
        ("one[warmup]", "failed"),
    ]


def test_an_unknown_check_is_bad_usage(project):
    done = project.cli("run-suite", "--suite", project.suite, "--check=lookahed")
    assert (done.returncode, "did you mean 'lookahead'" in done.stderr) == (2, True)
