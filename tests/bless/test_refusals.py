"""Bless freezes nothing that the run has shown to be bad, and says what protects little."""

import os
import sys

import pytest

from pytest_wickra.store import document


def frozen_ids(project):
    return [name for name, case in project.cases().items() if "expected" in case]


@pytest.mark.parametrize(
    ("report", "warning"),
    [
        ("{'verdict': 'no trade'}", "the report holds no number*"),
        ("{'equity': [1.5, 1.5], 'sharpes': [nan, nan]}", "there is no number in sharpes,*"),
        ("{'trades': [], 'equity': [1e4, 1e4], 'sharpe': nan}", "the case makes no trades*"),
        ("{'n': 9, 'metrics': {'sharpe': nan}}", "there is no number in metrics,*"),
        ("{'equity': [1e4] + [nan] * 99}", "equity[[][*]] is NaN in all its later half*"),
        ("{'nav': [], 'summary': {}, 'capital': 10000}", "there is no number in nav, summary,*"),
        ("{'errors': {'mae': 0.1}, 'price_error': 1e-16, 'n': 5.5}", None),
        ("{'pnl': 12.5, 'orders': [{'side': 'buy', 'limit': None}] * 2}", None),
        ("{'equity': [1.5, 2.5], 'errors': ['order 3 rejected']}", None),
        ("{'trades': [], 'final_equity': 1e3, 'sharpes': [nan, nan]}", "the case makes no trades*"),
        ("{'pnl': 1.8e-12, 'cash': 10000.0}", None),
        ("{'returns': [0.01, 3e-9, 0.0], 'error': None}", None),
        ("{'sharpe': nan, 'trades': [{'pnl': 1.5, 'stop': nan}]}", None),
    ],
)
def test_a_report_that_pins_little_is_frozen_with_a_warning(project, report, warning):
    project.use_engine(f"from math import inf, nan\nreturn {report}")
    project.write_suite()
    result = project.bless()
    assert frozen_ids(project) == ["one"]
    if warning:
        result.stdout.fnmatch_lines([f"*WickraWarning: one: {warning}"])
    else:
        result.assert_outcomes(passed=1, warnings=0)


@pytest.mark.parametrize(
    ("report", "erased"),
    [
        ("{'n': 9, 'ratio': -inf}", "ratio"),
        ("{'pnl': 1.5e-9, 'cash': 10000.0}", "pnl"),
        ("{'trades': [{'exit_price': 1.4e-8, 'qty': 7e11}]}", "trades[*].exit_price"),
        ("{'trades': [{'price': 6e4}, {'price': 1.5e-9}]}", "trades[*].price"),
        ("{'pnl': 1.5e-9, 'volume': 1e9}", "pnl"),
    ],
)
def test_a_report_that_rounding_would_erase_is_frozen_exactly(project, report, erased):
    project.use_engine(f"from math import inf\nreturn {report}")
    project.write_suite()
    note = f"one is frozen in the exact form, since 8 decimals would erase {erased}"
    assert note in project.bless().outlines
    assert project.cases()["one"]["expected"] == eval(report.replace("-inf", "'-Infinity'"))


HOLLOW = {
    "{'equity': [nan] * 9, 'sharpe': nan}": "the report holds nothing but NaN and empty parts*",
    "{'equity': [], 'metrics': {}, 'trades': [[]]}": "the report holds nothing but NaN and empty*",
    "{'n': 9, 'equity': [{'time': 1, 'equity': nan}] * 9}": "there is nothing but NaN in equity*",
    "{'equity': [nan, nan], 'prices': [1.5, 2.5]}": "there is nothing but NaN in equity,*",
    "{'n': 9, 'returns': {'2024-01-02': nan}}": "there is nothing but NaN in returns,*",
    "{'error': 'no API key', 'code': 401}": "*states a failure*error is 'no API key'*",
    "{'status': 'failed', 'n': 1}": "*states a failure*",
    "{'result': {'error': True}, 'code': 401}": "*states a failure*result.error is True*",
    "{'error': {'code': 429}}": "*states a failure*error.code is 429*",
    "{'status': 500, 'detail': 'Internal'}": "*states a failure*status is 500*",
    "{'result': [{'error': 'quota'}]}": "*states a failure*error is 'quota'*",
    "{'name': 'mom', 'equity': [], 'trades': []}": "equity is empty*",
    "{'pnl': [nan, nan], 'close': [1.5, 2.5]}": "there is nothing but NaN in pnl,*",
    "{'r': {'equity': [nan, nan], 'held': [0, 1]}}": "there is nothing but NaN in r.equity,*",
    "{'equity': [{'equity': nan, 'cash': 100.0}] * 2}": "there is nothing but NaN in equity*",
}


def test_a_report_that_pins_nothing_is_not_frozen(project):
    project.use_engine(f"from math import nan\nreturn [{', '.join(HOLLOW)}][strategy['n']]")
    cases = [project.case(f"c{n}", strategy={"n": n}) for n in range(len(HOLLOW))]
    project.write_suite(*cases, project.case("ignored", strategy={"n": 5}, ignore=["error"]))
    result = project.bless()
    result.stdout.fnmatch_lines([f"not frozen: *: {reason}" for reason in HOLLOW.values()])
    assert (result.ret, frozen_ids(project)) == (1, ["ignored"])


def test_the_built_in_engine_keeps_tiny_prices_too(project):
    project.write_candles("waves.csv", [close * 1e-11 for close in project.waves(200)])
    project.write_suite(project.case(), project.case("two", exact=True))
    result = project.bless()
    result.stdout.fnmatch_lines(["one is frozen in the exact form, *entry_price*"])
    result.stdout.no_fnmatch_line("two is frozen *")
    assert project.cases()["one"]["expected"] == project.cases()["two"]["expected"]


@pytest.mark.parametrize(("scope", "frozen"), [("function", ["a"]), ("session", [])])
@pytest.mark.parametrize("workers", [[], ["-n", "1"]])
def test_no_case_is_frozen_under_a_fixture_whose_teardown_failed(project, scope, frozen, workers):
    project.write(
        "conftest.py",
        f"import pytest\n@pytest.fixture(autouse=True, scope={scope!r})\n"
        "def guard(request):\n    yield\n    assert request.node.name == 'a', 'used the network'",
    )
    project.write_suite(project.case("a"), project.case("b"))
    result = project.run_apart("--wickra-bless", *workers) if workers else project.bless()
    result.stdout.fnmatch_lines(["not frozen: *::b: a teardown failed: *used the network*"])
    assert (result.ret, frozen_ids(project)) == (1, frozen)


@pytest.mark.parametrize("last_test", ["pass", "pytest.exit('enough')"])
def test_nor_if_that_teardown_comes_after_another_test(project, last_test):
    project.write(
        "conftest.py",
        "import pytest\ndef check(): assert 0, 'used the network'\n"
        "@pytest.fixture(autouse=True, scope='session')\n"
        "def guard(request): request.addfinalizer(check)",
    )
    project.write("test_last.py", f"import pytest\ndef test_last(): {last_test}")
    project.write_suite()
    project.bless().stdout.fnmatch_lines(["not frozen: *a teardown failed: *used the network*"])
    assert frozen_ids(project) == []


def test_a_case_that_fails_a_check_is_not_frozen(project):
    project.use_engine("return {'equity': capital + candles.close - candles.close[-strategy['k']]}")
    project.write_suite(
        project.case("peek", strategy={"k": 1}), project.case("fair", strategy={"k": 0})
    )
    result = project.bless("--wickra-check=lookahead")
    result.stdout.fnmatch_lines(["not frozen: *::peek: its check `lookahead` failed"])
    assert frozen_ids(project) == ["fair"]


def test_a_retry_does_not_undo_what_a_run_has_shown(project):
    draws = "return {{'v': next(vars(engine).setdefault('draws', iter({})))}}"
    project.use_engine(draws.format([1, 2, 3, 3]))
    project.write_suite()
    assert (project.run_apart("--wickra-bless", "--reruns=2").ret, frozen_ids(project)) == (1, [])
    project.use_engine("return {'v': 3}")
    project.freeze()
    project.use_engine(draws.format([2, 3]))
    assert project.run_apart("--reruns=2").ret == 1


@pytest.mark.parametrize("keys", [{}, {"tolerance": {"rel": 0.1}}, {"freeze": "compact"}])
def test_a_key_twice_in_expected_is_red(project, keys):
    project.use_engine("return {'m': {'v': 1}}")
    project.freeze(project.case(**keys))
    project.write(project.suite, project.suite.read_bytes().replace(b'"v": 1', b'"v": 999, "v": 1'))
    project.failure().fnmatch_lines(['*`expected` cannot be read: the key "v" appears twice'])


def test_a_suite_is_not_blessed_past_its_size_limit(project, monkeypatch):
    monkeypatch.setattr(document, "MAX_FILE_BYTES", 50_000)
    project.write_candles("long.csv", project.waves(2000))
    project.write_suite(project.case("small"), project.case("large", dataset_ref="long.csv"))
    project.bless().stdout.fnmatch_lines(['not frozen: *::large: *past the limit*"compact"'])
    project.run().assert_outcomes(passed=1, failed=1)


@pytest.mark.parametrize("name", ["suite", "lock"])
def test_a_read_only_file_stops_the_bless_before_any_write(project, name):
    project.freeze()
    project.set_fee()
    getattr(project, name).chmod(0o444)
    files, result = project.files(), project.bless()
    result.stdout.fnmatch_lines(["not frozen: *is read-only*"])
    assert (result.ret, project.files()) == (1, files)


@pytest.mark.skipif(
    sys.platform == "win32" or os.getuid() != 0, reason="only root can give a file away"
)
def test_a_file_keeps_its_owner(project):
    project.write_suite()
    os.chown(project.suite, 1234, 1234)
    assert project.bless().ret == 0
    assert (project.suite.stat().st_uid, project.suite.stat().st_gid) == (1234, 1234)


def test_a_hard_link_that_is_left_behind_is_named(project):
    project.write_suite()
    os.link(project.suite, project.path / "copy.txt")
    project.bless().stdout.fnmatch_lines(["cases/suite.json had other hard links*"])


def test_a_linked_suite_shares_the_lock_of_its_target(project, symlink):
    project.freeze()
    (project.path / "link").mkdir()
    symlink(project.path / "link/suite.json", project.suite)
    project.set_fee()
    assert project.bless("link").ret == 0
    assert [path.name for path in (project.path / "link").iterdir()] == ["suite.json"]
    project.run("--wickra-strict").assert_outcomes(passed=2)


def test_bless_needs_no_home_folder(project, monkeypatch):
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)  # As it is without one.
    project.freeze()
    assert frozen_ids(project) == ["one"]
