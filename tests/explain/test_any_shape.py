"""Whatever two reports hold, the failure is explained, briefly, and can be drawn and sent."""

from pathlib import Path

import msgspec
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pytest_wickra import canonicalize, read_candles, report_hash
from pytest_wickra.bless.propose import bless
from pytest_wickra.compare import compare
from pytest_wickra.compare.compact import compact
from pytest_wickra.expectation import Expectation
from pytest_wickra.explain import page, summary
from pytest_wickra.explain.analyse import explain
from pytest_wickra.explain.message import failure_message
from pytest_wickra.finding import Finding, Verdict
from pytest_wickra.inputs import Inputs
from pytest_wickra.report import Report
from pytest_wickra.suite.model import Rules, Tolerance

SUBJECT = Finding(suite="suite.json", id="one", engine="", status="error")
INPUTS = Inputs({}, read_candles(Path(__file__).parents[2] / "datasets/sma-uptrend.csv"))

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
@given(reports, reports, forms, st.sampled_from([INPUTS, None]))
@example({"equity": [1] * 20}, {"equity": 0}, {"freeze": "compact"}, INPUTS)
def test_any_two_reports_with_or_without_data(old, changes, form, inputs):
    new, rules = old | changes, Rules(**form)
    frozen = compact(canonicalize(old)) if "freeze" in form else canonicalize(old)
    comparison = compare(Expectation(msgspec.Raw(frozen), report_hash(old)), Report(new), rules)
    sent = msgspec.json.encode(explain(SUBJECT, comparison, inputs, with_chart=True))
    finding = msgspec.json.decode(sent, type=Finding)
    verdict = Verdict([finding])

    if "tolerance" not in form:
        assert finding.is_green == (canonicalize(old) == canonicalize(new))
    if finding.is_red:
        assert finding.moves or finding.fields or finding.trades.differing
        assert len(failure_message(finding).splitlines()) <= 25
        assert summary.closing_lines(verdict, is_bless=False)[0].startswith("1 case: ")
        proposal = bless(finding, Report(new), comparison, inputs).proposal
        refrozen = Expectation(msgspec.Raw(proposal.report), proposal.hash)
        assert compare(refrozen, Report(new), rules).matches
    if finding.chart:
        assert b"<polyline" in page.render(verdict, False) or finding.is_green
