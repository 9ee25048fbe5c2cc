"""`ignore`, `tolerance` and `limits` reach into frames, in a test and in a suite."""

import json

import pytest

from pytest_wickra import canonicalize, report_hash


@pytest.mark.parametrize(
    ("result", "path", "reason"),
    [
        ("{'pnl': 1.5, 'log': object()}", "log", "is of type object"),
        ("{'rows': [{'a': 1, 'raw': b'x'}] * 2}", "rows[*].raw", "is of type bytes"),
        ("{'book': BOOK.assign(raw=object())}", "book[*].raw", "is of type object"),
        ("pd.Series({'pnl': 1.5, 'who': object()})", "result.who", "is of type object"),
        ("{'pnl': 1.5, 'x': {1: 0, '1': 0}}", "x", "has the key '1' twice"),
        ("{'pnl': 1.5, 'x': {'$frame': 'rows'}}", "x.$frame", "has the key that marks a frame"),
        ("(lambda d: d.update(me=d) or d)({'pnl': 1.5})", "me", "contains itself"),
    ],
)
def test_what_has_no_form_is_refused_with_the_path_that_leaves_it_out(desk, result, path, reason):
    desk.write(f"def test_it(wickra): wickra.verify({result})")
    output = desk.bless().stdout.str()
    assert f"{path} {reason}" in output
    assert f"adding {path!r} to `ignore`" in output
    assert not desk.folder.exists()
    desk.freeze(f"def test_it(wickra): wickra.verify({result}, ignore=[{path!r}])")
    desk.run().assert_outcomes(passed=1, warnings=0)


def verdicts(desk, tests):
    lines = (f"def test_{name}(wickra): wickra.verify({call})" for name, call in tests.items())
    bump = "def bump(x, *at, by=1):\n    x = x.copy()\n    x.iloc[at] += by * LATER\n    return x\n"
    desk.freeze(bump + "\n".join(lines))
    desk.later()
    statuses = desk.statuses()
    return {name: statuses[name] in ("reproduced", "tolerated") for name in tests}


def test_ignore_drops_columns_rows_and_cells_and_no_more(desk):
    tests = {
        "column": "{'b': bump(BOOK, 2, 0)}, ignore=['b[*].a']",
        "by_name": "{'b': bump(BOOK, 2, 0)}, ignore=['b.a']",
        "row": "{'b': bump(BOOK, 5, 0)}, ignore=['b[-1]']",
        "cell": "{'b': bump(BOOK, 2, 1)}, ignore=['b[2].n']",
        "label": "{'p': bump(PRICES, 0)}, ignore=['p.2024-01-29T00:00:00']",
        "figure": "bump(pd.Series({'a': 1.0, 'b': 2.0}), 0), ignore=['a']",
        "kind": "pd.Series({'a': 1.5, 'o': 2.5 if LATER else 'x'}), ignore=['o']",
        "time": "pd.Series({'a': DAYS[0], 'o': DAYS[1] if LATER else 1}), ignore=['o']",
        "emptied": "{'b': pd.DataFrame({'a': [1, 2 if LATER else 'x']})}, ignore=['b[1].a']",
        "red_kind": "pd.Series({'a': 1.5 + LATER, 'o': 'x'}), ignore=['o']",
        "red_column": "{'b': bump(BOOK, 2, 1)}, ignore=['b[*].a']",
        "red_cell": "{'b': bump(BOOK, 3, 1)}, ignore=['b[2].n']",
        "red_label": "{'p': bump(PRICES, 1)}, ignore=['p.2024-01-29T00:00:00']",
    }
    assert verdicts(desk, tests) == {name: not name.startswith("red") for name in tests}


def test_limits_reach_into_cells_and_take_durations_for_seconds(desk):
    tests = {
        "cell": "pd.Series({'t': DAYS[0], 'eq': PRICES - 60 * LATER}), limits={'eq[*]': MIN}",
        "label": "pd.Series({'result': 1.5 - 2 * LATER, 'b': 2.5}), limits={'result': MIN}",
        "float": "{'p': pd.Series([1.5, 2 - 3 * LATER], [0.0, 1.0])}, limits={'p.1.0': MIN}",
        "duration": "{'held': dt.timedelta(seconds=1.5 - 2 * LATER)}, limits={'held': MIN}",
    }
    lines = (f"def test_{name}(wickra): wickra.verify({call})" for name, call in tests.items())
    desk.freeze("MIN = {'min': 0}\n" + "\n".join(lines))
    desk.later()
    desk.run().stdout.fnmatch_lines(["*limit broken: * below its min of 0*"] * len(tests))


def test_a_tolerance_replaces_the_default_precision(desk):
    tests = {
        "all": "bump(BOOK, 2, 0), tolerance={'rel': 0.05}",
        "large": "bump(wide(), 2, 0), tolerance={'abs': 1.5}",
        "column": "bump(BOOK, 2, 0), tolerance={'result[*].a': {'abs': 1.5}}",
        "named_integers": "bump(BOOK, 2, 1), tolerance={'result.n': {'abs': 1}}",
        "row": "bump(BOOK, 2, 0), tolerance={'result[2].a': {'abs': 1.5}}",
        "figure": "bump(pd.Series({'a': 1.0, 'b': 2.0}), 0), tolerance={'a': {'abs': 1}}",
        "elsewhere": "{'a': 1.0, 'b': bump(PRICES, 0, by=1e-13)}, tolerance={'a': {'abs': 1}}",
        "red_tighter": "bump(PRICES, 0, by=1e-13), tolerance={'rel': 1e-16}",
        "red_beyond": "bump(wide(), 2, 0), tolerance={'abs': 0.5}",
        "red_integers": "bump(BOOK, 2, 1), tolerance={'abs': 5}",
        "red_count": "bump(BOOK.rename(columns={'a': 'bar_count'}), 2, 0), tolerance={'abs': 5}",
        "red_row": "bump(BOOK, 3, 0), tolerance={'result[2].a': {'abs': 1.5}}",
        "red_labels": "pd.Series([1.0], [0.5 + LATER / 100]), tolerance={'abs': 5}",
        "red_nan": "bump(PRICES, 0, by=np.nan if LATER else 0), tolerance={'abs': np.inf}",
    }
    assert verdicts(desk, tests) == {name: not name.startswith("red") for name in tests}


def test_the_projects_tolerance_holds_where_a_test_states_nothing(desk):
    desk.project.write("pytest.ini", '[pytest]\nwickra_tolerance = {"abs": 2}\n')
    tests = {
        "plain": "bump(PRICES, 0)",
        "red_own": "bump(PRICES, 0), tolerance={'abs': 0.5}",
        "red_exact": "bump(PRICES, 0), exact=True",
        "red_compact": "bump(wide(), 0, 0), freeze='compact'",
    }
    assert verdicts(desk, tests) == {name: not name.startswith("red") for name in tests}
    desk.project.write("pytest.ini", "[pytest]\nwickra_tolerance = rel=much\n")
    desk.run().stderr.fnmatch_lines(["*wickra_tolerance*"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("{'b': BOOK}, limits={'b[*].a': {'max': 53}}", "b[4].a is 53.5, above its max of 53"),
        ("{'p': PRICES.shift()}, limits={'p[*]': {'min': 0}}", 'p.2024-01-29T00:00:00 is "NaN"'),
        ("{'b': BOOK}, limits={'b[-1].n': {'min': 6}}", "b[5].n is 5, below its min of 6"),
        ("{'b': BOOK}, limits={'b[*].m': {'min': 6}}", "b[*].m is not in the report"),
        (
            "{'b': BOOK}, tolerance={'b[*].m': {'abs': 6}}",
            "names b[*].m, which is not in the report",
        ),
        ("{'equity': wide() * np.nan, 'n': 1}", "nothing but NaN in equity"),
        ("pd.DataFrame()", "would protect nothing"),
    ],
)
def test_bless_refuses(desk, call, message):
    desk.write(f"def test_it(wickra): wickra.verify({call})")
    assert message in desk.bless().stdout.str()
    assert not desk.folder.exists()


@pytest.mark.slow
def test_a_sum_in_another_order_repeats(desk):
    desk.freeze("""
        import random
        def backtest():
            return {"w": wide() + random.random() * 1e-14, "x": 1 + random.random() * 1e-14}
        def test_it(wickra): wickra.run(backtest, checks=["repeat"])
    """)
    desk.run().assert_outcomes(passed=1)


def test_more_noise_than_that_is_refused_unless_a_tolerance_allows_it(desk):
    source = "def test_it(wickra): wickra.run(lambda: PRICES + np.random.rand() * 1e-7{})"
    desk.write(source.format(""))
    desk.bless().stdout.fnmatch_lines(["*does not repeat*"])
    desk.freeze(source.format(", tolerance={'abs': 1e-6}"))


def test_a_column_that_does_not_repeat_is_named(desk):
    desk.write("def test_it(wickra): wickra.run(lambda: wide().assign(id=os.urandom(8).hex()))")
    desk.bless().stdout.fnmatch_lines(['*ignore=?"result[[]*[]].id"?'])


@pytest.mark.parametrize(
    ("old", "same", "other"),
    [
        ("pd.Series([1.0, 2.0])", "pd.Series([1.0, 2 + 1e-13])", "pd.Series([1.0, 2 + 1e-10])"),
        ("5.18e-7", "5.18e-7 + 1e-21", "5.23e-7"),
        ("float('inf')", "float('inf')", "float('nan')"),
    ],
)
@pytest.mark.parametrize("has_lock", [True, False])
def test_a_suite_keeps_all_digits_where_it_has_frames_or_rounding_would_erase(
    project, old, same, other, has_lock
):
    def give(value):
        project.use_engine(f"import pandas as pd\nreturn {{'n': 1, 'x': {value}}}")

    give(old)
    project.freeze()
    files = project.files()
    assert project.bless().ret == 0
    assert project.files() == files
    if not has_lock:
        project.lock.unlink()
    give(same)
    project.run().assert_outcomes(passed=1)
    give(other)
    project.run().assert_outcomes(failed=1)


def test_a_suite_of_plain_json_keeps_the_published_form(project):
    project.use_engine("return {'x': 1 / 3, 'residue': 1e-17}")
    project.freeze()
    assert json.loads(project.suite.read_bytes())["cases"][0]["expected"] == {
        "residue": 0,
        "x": 0.33333333,
    }


def test_tiny_prices_are_frozen_exactly_unless_they_are_green_as_published(project):
    project.write_candles("waves.csv", [close * 1e-9 for close in project.waves(200)])
    project.write_suite()
    project.bless().stdout.fnmatch_lines(["one is frozen in the exact form, since *entry_price*"])
    report = project.cases()["one"]["expected"]
    assert report["trades"][0]["entry_price"] != round(report["trades"][0]["entry_price"], 8)
    published = json.loads(canonicalize(report))
    project.write_suite(project.case(expected=published, expected_hash=report_hash(report)))
    project.lock.unlink()
    assert project.bless().ret == 0
    assert project.cases()["one"]["expected"] == published
