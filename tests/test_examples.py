import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from scripts.languages.probes import ask

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "docs" / "examples"


@pytest.fixture
def reference(project, need):
    """The reference cases and the Node engine, as the flags that run them."""
    need("node")
    shutil.copy(EXAMPLES / "node_engine/engine.js", project.path)
    project.write(project.suite, (ROOT / "cases/suite.json").read_bytes())
    project.write(project.lock, (ROOT / "cases/suite.lock.json").read_bytes())
    return f"--wickra-data-root={ROOT / 'datasets'}", "--wickra-engine=cmd:node engine.js"


def test_three_engines_reproduce_the_reference_cases(project, reference):
    result = project.run(*reference, "--wickra-engine=wickra", "--wickra-engine=wickra-stream")
    result.assert_outcomes(passed=15)


def test_a_fee_dropped_from_the_node_engine_is_named(project, reference):
    source = (project.path / "engine.js").read_text(encoding="utf-8")
    project.write("engine.js", source.replace("qty * price * this.feeRate", "0"))
    result = project.run(*reference)
    result.assert_outcomes(failed=5)
    result.stdout.fnmatch_lines(
        ["*: *the same trades with other accounting", "  fees_paid * → 0 *-100.00%"] * 5
    )


def test_the_node_engine_refuses_what_it_lacks(project, reference):
    project.write_suite(project.case(strategy=project.strategy(risk={"stop_loss_pct": 1})))
    project.run(reference[1]).stdout.fnmatch_lines(["*the key risk is not supported"])


def test_the_node_engine_refuses_times_that_it_would_round(project, reference):
    project.write_candles("waves.csv", project.waves(20), start=2**60 + 1)
    project.write_suite(datasets={"waves.csv": {"time_unit": "as_written"}})
    project.run(reference[1]).stdout.fnmatch_lines(["*times beyond 2^53 are not supported"])


def test_the_probes_tell_the_python_driver_from_one_that_rounds_times(tmp_path):
    driver, careless = EXAMPLES / "languages/python/driver.py", tmp_path / "careless.py"
    rounding = b"json.loads(line, parse_int=lambda text: int(float(text)))"
    careless.write_bytes(driver.read_bytes().replace(b"json.loads(line)", rounding))
    good, bad = (ask(shlex.join([sys.executable, str(p)])).reports for p in (driver, careless))
    assert [what for what in good if good[what] != bad[what]] == ["times beyond 2^53"]


@pytest.fixture
def backtesting_py(project):
    folder = project.path / "example"
    shutil.copytree(EXAMPLES / "backtesting_py", folder, ignore=shutil.ignore_patterns("datasets"))
    runpy.run_path(str(folder / "fetch_data.py"))
    return folder


def test_a_backtesting_py_strategy_is_pinned_on_real_data(project, backtesting_py):
    project.run_apart("example", "--wickra-check=lookahead", "--wickra-cuts=4").assert_outcomes(
        passed=2
    )
    strategies = backtesting_py / "strategies.py"
    strategies.write_bytes(strategies.read_bytes().replace(b"size=0.95", b"size=0.5"))
    result = project.run_apart("example")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*unchanged (backtesting 0.6.6)", "  metrics.Return [[]%] * → *"])


def test_the_portfolio_is_pinned_over_a_grid_and_two_windows(project):
    shutil.copytree(EXAMPLES / "portfolio", project.path / "example")
    project.run("example", "--tb=short").assert_outcomes(passed=8, warnings=0)
    # It may have been frozen on other releases of its packages.
    assert project.run("example", "--tb=short", "--wickra-relock").ret == 0
    stock = project.path / "example/datasets/stocks/ACME.sim.json"
    stock.write_bytes(stock.read_bytes().replace(b"126230400", b"128908800"))  # A month more.
    result = project.run("example", "--tb=short")
    result.assert_outcomes(passed=4, failed=4)
    result.stdout.fnmatch_lines(["4 cases: data extended in stocks/ACME.sim.json"])
