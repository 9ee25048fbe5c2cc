"""wickra-benchmark is an independent implementation of the canonical form and both checks."""

import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from wickra_benchmark import Benchmark

from pytest_wickra import read_candles, report_hash, run_suite

# The peer writes no lock.
pytestmark = pytest.mark.filterwarnings("ignore:.*lock:pytest_wickra.WickraWarning")

NAMES = ("time", "open", "high", "low", "close", "volume")
SIZINGS = [
    {"type": "fixed_fraction", "fraction": 0.95},
    {"type": "fixed_qty", "qty": 0.001953125},
    {"type": "fixed_cash", "cash": 1000},
]


@st.composite
def closes(draw):
    steps = draw(st.lists(st.integers(2**20, 2**21), min_size=20, max_size=40))
    if draw(st.booleans()):
        scale = 10.0 ** draw(st.integers(-10, 24))
        return [scale * step / 2**20 for step in steps]
    # Odd multiples of 1/512 are ties at 8 decimals; beside 2**37, 1/64ths are ties at 17 digits.
    base, unit = draw(st.sampled_from([(0, 512), (2**37, 64), (2**45, 16)]))
    return [base + (2 * step + 1) / unit for step in steps]


def ask_peer(project):
    """The suite goes to the peer as the very text that is on disk."""
    datasets = {}
    for path in project.path.glob("datasets/*.csv"):
        columns = [column.tolist() for column in read_candles(path).columns()]
        datasets[path.name] = [
            dict(zip(NAMES, bar, strict=True)) for bar in zip(*columns, strict=True)
        ]
    suite = project.suite.read_text(encoding="utf-8")
    command = f'{{"cmd": "run_suite", "suite": {suite}, "datasets": {json.dumps(datasets)}}}'
    return json.loads(Benchmark().command(command))


def write_cases(project, series, **keys):
    shutil.rmtree(project.path / "cases", ignore_errors=True)
    cases = []
    for number, (prices, sizing) in enumerate(series):
        project.write_candles(f"{number}.csv", prices)
        always = {"gt": [1, 0]}
        strategy = project.strategy(indicators={}, entry=always, exit=always, sizing=sizing)
        cases.append(
            project.case(f"c{number}", strategy=strategy, dataset_ref=f"{number}.csv", **keys)
        )
    project.write_suite(*cases)
    return cases


many_series = st.lists(st.tuples(closes(), st.sampled_from(SIZINGS)), min_size=4, max_size=4)
with_project = settings(suppress_health_check=list(HealthCheck))


@with_project
@given(many_series)
def test_the_peer_passes_what_we_bless(project, series):
    write_cases(project, series)
    assert project.bless().ret == 0
    locked = json.loads(project.lock.read_bytes())["cases"]
    for case, result in zip(project.cases().values(), ask_peer(project)["results"], strict=True):
        if "form" in locked[case["id"]]:  # Tiny values are frozen exactly, and the peer rounds.
            assert result["hash"] == report_hash(case["expected"])
        else:
            assert (result["passed"], result["hash_match"]) == (True, True)


@with_project
@given(many_series)
def test_we_pass_what_the_peer_computes(project, series):
    cases = write_cases(project, series, expected={}, expected_hash="0" * 64)
    for case, result in zip(cases, ask_peer(project)["results"], strict=True):
        case.update(expected=result["recomputed"], expected_hash=result["hash"])
    project.write_suite(*cases)
    assert run_suite(project.suite).passed == len(series)


@pytest.mark.parametrize("key", ["expected", "expected_hash"])
def test_we_agree_on_a_case_that_was_edited(project, key):
    project.freeze()
    project.edit(lambda case: case.update({key: {"a": 1} if key == "expected" else "f" * 64}))
    [theirs], [ours] = ask_peer(project)["results"], run_suite(project.suite).results
    assert (ours.passed, ours.hash_match) == (theirs["passed"], theirs["hash_match"])
    assert ours.passed != ours.hash_match


def test_a_suite_that_it_froze_on_milliseconds_passes_with_times_as_written(project):
    project.write_candles("waves.csv", project.waves(200), start=1_700_000_000_000)
    [case] = cases = [project.case(expected={}, expected_hash="0" * 64)]
    project.write_suite(*cases)
    [result] = ask_peer(project)["results"]
    case.update(expected=result["recomputed"], expected_hash=result["hash"])
    project.write_suite(case)
    path = project.path / "datasets/waves.csv"
    path.write_bytes(path.read_bytes().replace(b"time,", b"timestamp,"))

    project.failure().fnmatch_lines(["one: *; other values", "*time 1700000000000 → 1700000000"])
    project.write_suite(case, datasets={"waves.csv": {"time_unit": "as_written"}})
    project.run().assert_outcomes(passed=1)
