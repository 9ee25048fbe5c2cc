"""Whatever two reports hold, the failure is explained, briefly, and can be drawn and sent."""

from pathlib import Path

import msgspec
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pytest_wickra import canonicalize, report_hash, runner
from pytest_wickra.engines import EngineSpec
from pytest_wickra.engines.function import FunctionEngine
from pytest_wickra.explain import page, summary
from pytest_wickra.explain.analyse import explain
from pytest_wickra.explain.finding import Finding
from pytest_wickra.explain.message import failure_message
from pytest_wickra.runner.compact import compact
from pytest_wickra.suite.load import load_suite
from pytest_wickra.suite.model import Tolerance
from pytest_wickra.suite.workspace import Workspace

WORKSPACE = Workspace.around(load_suite(Path(__file__).parents[2] / "cases/suite.json"), None)

times = [1_700_003_600, 1_700_007_200_000, 1.7e9, "2023-11-15", "0001-01-01T00:00+23:00", -(2**63)]
scalars = st.sampled_from([*times, 0, 1, -2.5, 1e308, -1e308, 1e-8, 10**400, None, True, "", "\n"])
keys = st.sampled_from(
    ["time", "equity", "entry_time", "exit_time", "qty", "side", "2023-11-15", ""]
)
rows = st.dictionaries(keys, scalars) | st.fixed_dictionaries(
    {"time": st.sampled_from(times), "entry_time": st.sampled_from(times), "equity": scalars},
    optional={"exit_time": scalars, "qty": scalars, "side": st.lists(scalars)},
)
items = st.lists(rows, max_size=3) | st.lists(scalars | st.lists(scalars), max_size=3)
series = scalars.map(lambda value: {f"2023-11-{day}": value for day in range(10, 30)})
parts = scalars | rows | series | st.builds(list.__mul__, items, st.sampled_from([1, 1, 9, 20, 80]))
reports = st.dictionaries(st.sampled_from(["equity", "trades", "metrics", ""]), parts, min_size=1)
forms = st.sampled_from([{}, {"freeze": "compact"}, {"tolerance": Tolerance(rel=1e-12)}])


@settings(max_examples=max(300, settings().max_examples))
@given(reports, reports, forms)
@example({"equity": [1] * 20}, {"equity": 0}, {"freeze": "compact"})
def test_any_two_reports(old, changes, form):
    new = old | changes
    frozen = compact(canonicalize(old)) if "freeze" in form else canonicalize(old)
    case = replace(
        WORKSPACE.suite.cases[0],
        expected=memoryview(frozen),
        expected_hash=report_hash(old),
        **form,
    )
    run = runner.run(WORKSPACE, case, FunctionEngine(EngineSpec("a:b"), lambda *_: new))
    sent = msgspec.json.encode(explain(run, "suite.json", with_chart=True))
    finding = msgspec.json.decode(sent, type=Finding)

    if "tolerance" not in form:
        assert finding.is_green == (canonicalize(old) == canonicalize(new))
    if finding.is_red:
        assert finding.moves or finding.fields or finding.trades.differing
        assert len(failure_message(finding).splitlines()) <= 25
        assert summary.summary_lines([finding])[0].startswith("1 case: ")
    if finding.chart:
        assert b"<polyline" in page.render([finding], [], False) or finding.is_green
