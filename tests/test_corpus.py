"""The corpus is what its generator writes, and it catches what docs/suites.md says it does."""

import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from pytest_wickra import Table, read_candles, read_table
from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.engines import EnginePool
from pytest_wickra.model import DEFAULT_CAPITAL, Inputs
from pytest_wickra.report.canonical import encode, hash_bytes
from pytest_wickra.settings.engine_spec import EngineSpec
from pytest_wickra.suite.load import load_suite
from pytest_wickra.wickra import probes
from pytest_wickra.wickra.mistakes import clock_mistakes, strategy_mistakes, strategy_warnings
from pytest_wickra.wickra.strategy import (
    DERIV_COLUMNS,
    PLATFORM_MATH,
    SECTION_COLUMNS,
    indicator_types,
    platform_math_types,
)
from scripts.corpus import figures, mechanics

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
TOPICS = ("strategies", "mechanics", "indicators", "tolerance", "feeds", "edges", "long")
# The engine has no field for the flags that these count.
ALWAYS_ZERO = {"PercentAboveMa", "BullishPercentIndex"}


def suite_path(topic, root=ROOT):
    return root / "cases" / topic / "suite.json"


@cache
def cases_of(*topics):
    """The topic "" is the reference suite."""
    return [case for topic in topics for case in load_suite(suite_path(topic)).cases]


@cache
def candles_of(dataset_ref):
    return read_candles(ROOT / "datasets" / dataset_ref)


@cache
def table_of(ref):
    return read_table(ROOT / "datasets" / ref)


def inputs_of(case, strategy):
    tables = {name: table_of(ref) for name, ref in (case.data or {}).items()}
    return Inputs(strategy, candles_of(case.dataset_ref), case.capital, tables)


@cache
def expectations():
    suites = (load_suite(suite_path(topic)) for topic in ("", *TOPICS))
    return {case_id: each for suite in suites for case_id, each in suite.inline.items()}


def frozen(case):
    return expectations()[case.id]


def corpus_files(root):
    paths = [*root.glob("cases/**/*"), *root.glob("datasets/**/*")]
    return {
        path.relative_to(root).as_posix(): path.read_bytes() for path in paths if path.is_file()
    }


def hash_of(report):
    return hash_bytes(encode(report))


def generate(root):
    subprocess.run([sys.executable, "-m", "scripts.corpus", root], cwd=ROOT, check=True)


@pytest.fixture(scope="module")
def backtest():
    """`backtest(case, strategy)` is the report of another strategy on the case's data."""
    engine = EnginePool().get(EngineSpec())

    def run(case, strategy):
        return engine.run(inputs_of(case, strategy)).values

    return run


# The generator


def test_the_generator_rewrites_all_but_the_expectations_byte_for_byte(tmp_path):
    for topic in TOPICS:
        text = suite_path(topic).read_bytes()
        stale = re.sub(rb'"(description|dataset_ref)": "', rb'"\1": "stale', text)
        suite_path(topic, tmp_path).parent.mkdir(parents=True)
        suite_path(topic, tmp_path).write_bytes(stale)

    generate(tmp_path)

    written, committed = corpus_files(tmp_path), corpus_files(ROOT)
    assert [name for name in written if written[name] != committed.get(name)] == []
    reference = {"cases/suite.json", *(f"datasets/{case.dataset_ref}" for case in cases_of(""))}
    from_bless = {name for name in committed if name.endswith((".lock.json", "MANIFEST.json"))}
    assert committed.keys() - written.keys() == reference | from_bless


def test_the_generator_invents_no_expectation(tmp_path):
    generate(tmp_path)

    suites = [load_suite(suite_path(topic, tmp_path)) for topic in TOPICS]
    drafts = [name for suite in suites for name, each in suite.inline.items() if each.is_draft]
    assert drafts == [case.id for case in cases_of(*TOPICS)]


def test_every_dataset_is_used_and_pinned():
    folder = ROOT / "datasets"
    used = {case.dataset_ref for case in cases_of("", *TOPICS)}
    assert {path.name for path in folder.iterdir()} == used | {"MANIFEST.json"}
    pins = json.loads((folder / "MANIFEST.json").read_bytes())
    assert pins == {name: hash_bytes((folder / name).read_bytes()) for name in used}


# The corpus as a whole


def test_it_is_large_in_cases_and_small_on_disk():
    assert len({case.id for case in cases_of(*TOPICS)}) == len(cases_of(*TOPICS)) >= 450
    assert sum(map(len, corpus_files(ROOT).values())) < 8_000_000


def test_a_million_bars_are_frozen_in_under_20_kb():
    (case,) = [c for c in cases_of("long") if frozen(c).report()["equity"]["length"] == 10**6]
    assert len(frozen(case).stored) + len(json.dumps(case.strategy)) < 20_000


def test_every_case_trades_unless_a_limit_says_that_it_must_not():
    cases = cases_of(*TOPICS)
    idle = [case.id for case in cases if frozen(case).report()["metrics"]["num_trades"] == 0]
    assert idle == [case.id for case in cases if "metrics.num_trades" in case.limits]


def test_no_strategy_has_a_mistake_or_raises_a_warning():
    remarks = {
        case.id: strategy_mistakes(case.strategy)
        + clock_mistakes(case.strategy, candles_of(case.dataset_ref))
        + strategy_warnings(case.strategy)
        for case in cases_of(*TOPICS)
        if case.dataset_ref.endswith(".csv")
    }
    assert {case_id: each for case_id, each in remarks.items() if each} == {}


def test_just_the_cases_that_use_platform_math_have_a_tolerance():
    cases = cases_of(*TOPICS)
    inexact = [case.id for case in cases if platform_math_types(case.strategy)]
    assert inexact == [case.id for case in cases if case.tolerance]


@pytest.mark.parametrize("topic", [topic for topic in TOPICS if topic not in ("long", "feeds")])
def test_wickra_benchmark_computes_the_same_hashes(topic):
    peer = pytest.importorskip("wickra_benchmark").Benchmark()
    cases = [case for case in cases_of(topic) if case.capital == DEFAULT_CAPITAL]
    keys = ("id", "description", "strategy", "dataset_ref")
    suite = [
        {key: getattr(case, key) for key in keys}
        | {"expected": {}, "expected_hash": frozen(case).hash}
        for case in cases
    ]
    datasets = {ref: rows_of(ref) for ref in {case.dataset_ref for case in cases}}
    command = {"cmd": "run_suite", "suite": {"name": topic, "cases": suite}, "datasets": datasets}

    results = json.loads(peer.command(json.dumps(command)))["results"]

    hashes = {result["id"]: result["hash"] for result in results}
    assert hashes == {case.id: frozen(case).hash for case in cases}


def rows_of(dataset_ref):
    bars = zip(*(column.tolist() for column in candles_of(dataset_ref).columns()), strict=True)
    return [dict(zip(COLUMNS, bar, strict=True)) for bar in bars]


# Mechanics


@pytest.mark.parametrize("mechanic", mechanics.MECHANICS, ids=lambda mechanic: mechanic.id)
def test_taking_a_mechanic_out_changes_the_hash(mechanic, backtest):
    (case,) = [case for case in cases_of("mechanics") if case.id == mechanic.id]
    assert hash_of(backtest(case, mechanic.strategy)) == frozen(case).hash
    assert hash_of(backtest(case, mechanic.without)) != frozen(case).hash


def test_the_mechanics_use_every_word_of_the_strategy_language():
    text = json.dumps([case.strategy for case in cases_of("mechanics")])
    words = {*probes.KEYS, *probes.OPERATORS, *probes.PRICES}
    needs_a_feed_or_decides_nothing = {"funding", "feed", "ref_symbol", "spec_version"}
    assert {word for word in words if f'"{word}"' not in text} == needs_a_feed_or_decides_nothing


def test_the_mechanics_close_trades_for_every_reason_on_both_sides():
    trades = [t for case in cases_of("mechanics") for t in frozen(case).report()["trades"]]
    reasons = {"signal", "stop_loss", "trailing_stop", "take_profit", "liquidation", "end"}
    assert {trade["reason"] for trade in trades if trade["qty"] > 0} == reasons
    assert {trade["reason"] for trade in trades if trade["qty"] < 0} == reasons


# Indicators


def test_every_type_that_needs_candles_alone_has_a_case():
    def types(topic):
        return {name for case in cases_of(topic) for name in indicator_types(case.strategy)}

    assert len(types("indicators")) == 374
    need_a_feed = {"AmihudIlliquidity", "PairSpreadZScore", "PairwiseBeta", "SpreadHurst"}
    assert types("tolerance") == PLATFORM_MATH - need_a_feed
    assert len(types("indicators") | types("tolerance") | types("feeds")) == 497


def test_every_pattern_fires_in_each_of_its_directions(backtest):
    fired = {
        case.id: {trade["qty"] for trade in backtest(case, case.strategy)["trades"]}
        for case in cases_of("indicators")
        if case.id in figures.PATTERNS
    }
    assert fired == {name: set(figure.signals) for name, figure in figures.PATTERNS.items()}


def plus(amount):
    return lambda output: {"add": [output, amount]}


def times(factor):
    return lambda output: {"mul": [output, factor]}


def one_bar_late(output):
    return {"prev": [output, 1]}


def noticing(backtest, cases, fault):
    """The ids of the cases whose hash changes if their indicator's output has this fault."""

    def with_fault(rule):
        if isinstance(rule, dict):
            return {key: with_fault(member) for key, member in rule.items()}
        if isinstance(rule, list):
            return list(map(with_fault, rule))
        return fault(rule) if str(rule).partition(".")[0] == "x" else rule

    return {
        case.id
        for case in cases
        if hash_of(backtest(case, with_fault(case.strategy))) != frozen(case).hash
    }


@pytest.mark.parametrize(
    ("topic", "fault"),
    [
        pytest.param("indicators", plus(1e-8), id="exact-plus-1e-8"),
        pytest.param("indicators", times(1.000001), id="exact-times-1.000001"),
        pytest.param("indicators", one_bar_late, id="exact-late"),
        pytest.param("tolerance", plus(1e-5), id="tolerance-plus-1e-5"),
        pytest.param("tolerance", times(1.001), id="tolerance-times-1.001"),
        pytest.param("tolerance", one_bar_late, id="tolerance-late"),
    ],
)
def test_a_small_fault_in_any_output_changes_the_hash(topic, fault, backtest):
    cases = cases_of(topic)
    assert {case.id for case in cases} - noticing(backtest, cases, fault) == set()


@pytest.mark.parametrize("noise", [plus(1e-11), plus(-1e-11), times(1 + 1e-12), times(1 - 1e-12)])
def test_rounding_noise_changes_no_case_that_uses_platform_math(noise, backtest):
    assert noticing(backtest, cases_of("tolerance"), noise) == set()


def test_a_fault_on_one_bar_is_noticed_about_half_the_time(backtest):
    candles = candles_of("walk.csv")
    distance = {"sub": [{"price": "open"}, float(candles.open[300])]}
    assert (candles.open == candles.open[300]).sum() == 1
    # 1e-4 where the distance is zero, and next to nothing elsewhere.
    spike = {"div": [1e-4, {"add": [1, {"mul": [1e15, {"mul": [distance, distance]}]}]}]}
    cases = [case for case in cases_of("indicators") if case.dataset_ref == "walk.csv"]
    assert 0.4 < len(noticing(backtest, cases, plus(spike))) / len(cases) < 0.6


def test_the_measure_of_faults_notices_nothing_where_there_is_none(backtest):
    assert noticing(backtest, cases_of("indicators")[::10], plus(0)) == set()


# Feeds


def feed_outputs(with_tolerance):
    cases = [case for case in cases_of("feeds") if "x" in case.strategy["indicators"]]
    return [case for case in cases if bool(case.tolerance) == with_tolerance]


@pytest.mark.parametrize(
    ("with_tolerance", "fault", "blind"),
    [
        (False, plus(1e-8), set()),
        (False, times(1.000001), ALWAYS_ZERO),
        (False, one_bar_late, ALWAYS_ZERO),
        (True, plus(1e-5), set()),
        (True, times(1.001), set()),
        (True, one_bar_late, set()),
    ],
)
def test_a_small_fault_in_a_feed_type_changes_the_hash(with_tolerance, fault, blind, backtest):
    cases = feed_outputs(with_tolerance)
    assert {case.id for case in cases} - noticing(backtest, cases, fault) == blind


@pytest.mark.parametrize("noise", [plus(0), times(1 + 1e-12), times(1 - 1e-12)])
def test_rounding_noise_changes_no_feed_case_that_uses_platform_math(noise, backtest):
    assert noticing(backtest, feed_outputs(with_tolerance=True), noise) == set()


def test_each_feed_case_is_without_doubt_and_is_refused_without_any_one_of_its_tables():
    engine = EnginePool().get(EngineSpec())
    for case in cases_of("feeds"):
        inputs = inputs_of(case, case.strategy)
        assert engine.mistakes(inputs) + engine.warnings(inputs) == [], case.id
        for name in case.data if case.strategy["indicators"] else ():
            mistakes = strategy_mistakes(case.strategy, case.data.keys() - {name})
            assert f'add the table "{name}"' in "".join(mistakes), case.id


def test_funding_and_spread_change_the_hash(backtest):
    cases = [case for case in cases_of("feeds") if case.id.startswith(("funding-", "spread-"))]
    free = [hash_of(backtest(case, case.strategy | {"costs": {}})) for case in cases]
    assert len(cases) == 4
    assert not set(free) & {frozen(case).hash for case in cases}


def test_the_columns_that_we_list_for_a_type_are_those_that_it_reads():
    engine, read = EnginePool().get(EngineSpec()), {}
    for case in feed_outputs(with_tolerance=False):
        (kind,), (name, *_) = indicator_types(case.strategy), case.data
        inputs = inputs_of(case, case.strategy)
        table = inputs.tables[name]
        optional = {"derivs": table.columns, "sections": ("new_high", "new_low")}
        for column in optional.get(name, ()):
            columns = {each: table[each] for each in table} | {column: table[column][::-1]}
            inputs.tables[name] = Table(table.time, columns)
            if hash_bytes(engine.run(inputs).canonical) != frozen(case).hash:
                read.setdefault(kind, set()).add(column)
    assert read == {kind: set(each) for kind, each in (DERIV_COLUMNS | SECTION_COLUMNS).items()}
