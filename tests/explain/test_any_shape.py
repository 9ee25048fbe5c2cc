"""Whatever two reports hold, the failure is explained, briefly, and can be drawn and sent."""

from pathlib import Path

import msgspec
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pytest_wickra import canonicalize, read_candles, report_hash
from pytest_wickra.backtest import Backtest, Loaded
from pytest_wickra.comparison import compare
from pytest_wickra.explain import page, summary
from pytest_wickra.explain.message import failure_message
from pytest_wickra.model import Expectation, Inputs
from pytest_wickra.outcome import Label, Outcome, Verdict
from pytest_wickra.report import Report
from pytest_wickra.report.compact import compact
from pytest_wickra.report.rules import Rules, Tolerance
from pytest_wickra.session import Session
from pytest_wickra.settings import Options, make_settings
from pytest_wickra.store import Store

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


def outcome_of(frozen, report, rules, inputs, **options):
    store = Store(Path("nowhere.py"))
    store.load = lambda *ids: frozen
    backtest = Backtest(
        label=Label(suite="suite.json", id="one", engine="own"),
        rules=rules,
        store=store,
        load=lambda seed_step: Loaded(inputs),
        engine=None,
        read_code=None,
        command=lambda check, flags: None,
    )
    session = Session(make_settings({}, Path(), cwd=Path()), Options(with_charts=True, **options))
    sent = msgspec.json.encode(session.run(backtest, Report(report)))
    return msgspec.json.decode(sent, type=Outcome)


@settings(max_examples=max(300, settings().max_examples))
@given(reports, reports, forms, st.sampled_from([INPUTS, Inputs({}, None)]))
@example({"equity": [1] * 20}, {"equity": 0}, {"freeze": "compact"}, INPUTS)
def test_any_two_reports_with_or_without_data(old, changes, form, inputs):
    new, rules = old | changes, Rules(**form)
    frozen = compact(canonicalize(old)) if "freeze" in form else canonicalize(old)
    expectation = Expectation(msgspec.Raw(frozen), report_hash(old))
    outcome = outcome_of(expectation, new, rules, inputs)
    verdict = Verdict([outcome])

    if "tolerance" not in form:
        assert outcome.is_green == (canonicalize(old) == canonicalize(new))
    if outcome.is_red:
        assert outcome.diff.moves or outcome.diff.fields or outcome.diff.trades.differing
        assert len(failure_message(outcome).splitlines()) <= 25
        assert summary.closing_lines(verdict, is_bless=False)[0].startswith("1 case: ")
        blessed = outcome_of(expectation, new, rules, inputs, bless=True)
        if proposal := blessed.proposal:
            refrozen = proposal.applied_to(expectation)
            assert compare(refrozen, Report(new), rules).matches
        else:
            assert blessed.problems[0].endswith(("would protect nothing", "has not worked"))
    if outcome.diff.chart:
        assert b"<polyline" in page.render(verdict, False) or outcome.is_green
