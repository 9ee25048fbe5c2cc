import json

import pytest

from pytest_wickra import WickraError, WickraWarning, run_suite

CASE = '"id": "a", "strategy": {}, "dataset_ref": "waves.csv"'


def suite_with(case_text, suite_text=""):
    return f'{{\n"name": "x",{suite_text}\n"cases": [\n{{{case_text}}}\n]}}'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (suite_with(CASE + ",\n"), r":5: invalid JSON: trailing comma"),
        (suite_with(CASE + ',\n"capital": NaN'), r":5: invalid JSON: .* at 'NaN}'; write null"),
        (suite_with(CASE + "\n// fees"), r":5: invalid JSON: .*no comments"),
        (suite_with(CASE + "\n<<<<<<< HEAD\n"), r":5: .*merge conflict"),
        (suite_with(CASE + ',\n"tolerence": {}'), r":5: unknown key .*did you mean 'tolerance'"),
        (suite_with(CASE + ',\n"id": "a"'), r':5: the key "id" appears twice'),
        (suite_with(CASE + ',"capital": 12,\n"capital": 1'), r'the key "capital" appears twice'),
        (suite_with(CASE, '"cases": [],'), r'the key "cases" appears twice'),
        (suite_with(CASE.replace("{}", '{"x": 1, "x": 2}')), r':4: .*the key "x" appears twice'),
        (suite_with(CASE.replace("{}", '{"x": 1e999}')), r":4: Number out of range"),
        (suite_with(CASE.replace("{}", "[]")), r':4: "strategy" must be an object'),
        (suite_with(CASE + "},\n{" + CASE), r":5: duplicate id 'a', first used on line 4"),
        (suite_with(CASE.replace('"a"', '"a::b"')), r":4: .*cannot hold '::'"),
        (suite_with(CASE.replace('"a"', '"a\\nb"')), r":4: .*printable"),
        (suite_with(CASE + "},\n{" + CASE.replace('"a"', '"a[1]"')), r":5: .*along with 'a'"),
        (suite_with('"id": "a", "dataset_ref": "x"'), r':4: a case needs the key "strategy"'),
        (suite_with(CASE + ', "expected": []'), r':4: "expected" must be an object'),
        (suite_with(CASE + ', "capital": 0'), r'"capital" must be a number above 0'),
        (suite_with(CASE + ', "capital": true'), r'"capital" must be a number'),
        (suite_with(CASE + ', "freeze": "compakt"'), r"did you mean 'compact'"),
        (suite_with(CASE + ', "tolerance": {"rell": 1}'), r"did you mean 'rel'"),
        (suite_with(CASE + ', "tolerance": {"rel": 5}'), r"must be below 1"),
        (suite_with(CASE + ', "tolerance": {"abs": -1}'), r"neither below 0"),
        (suite_with(CASE + ', "tolerance": {"abs": 1}, "freeze": "compact"'), r"cannot be comb"),
        (suite_with(CASE + ', "limits": {"a": {}}'), r"on 'a' needs"),
        (suite_with(CASE + ', "limits": {"a": {"min": 2, "max": 1}}'), r"min above its max"),
        (suite_with(CASE, '"engin": "x",'), r":2: unknown key .*did you mean 'engine'"),
        (suite_with(CASE, '"limits": {},'), r":2: 'limits' belongs in a case"),
        (suite_with(CASE, '"timezone": "UTC",'), r":2: 'timezone' belongs in \"datasets\""),
        (suite_with(CASE, '"datasets": {"wave.csv": {}},'), r"did you mean 'waves.csv'"),
        (suite_with(CASE, '"datasets": {"waves.csv": {"timezon": 1}},'), r"'timezone'"),
        (suite_with(CASE.replace("{}", '{"a":' * 200 + "1" + "}" * 200)), r"128 levels"),
        (suite_with(CASE + ', "expected": ' + "[" * 10**5 + "]" * 10**5), r"128 levels"),
        ('{"cases": [1]}', r":1: expected an array of objects"),
        ('{"name": "x"}', r'needs the key "cases"'),
        ('{"cases": []}', r"has no cases"),
        ("[]", r":1: expected a JSON object"),
        (suite_with(CASE).replace("x", "é").encode("cp1252"), r":2: not valid UTF-8"),
        ("version https://git-lfs.github.com/spec/v1\n", r"Git LFS pointer"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_broken_suite_names_file_line_and_cause(project, text, message):
    project.write(project.suite, text)
    with pytest.raises(WickraError, match=message) as error:
        run_suite(project.suite)
    assert str(error.value).startswith("cases/suite.json:")


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ({"window": {"from": "2030-01-01"}}, "'window' belongs in a case"),
        ({"tolerence": {"rel": 0.1}}, "'tolerence' looks like 'tolerance'"),
        ({"storage": "online"}, "'storage' is neither"),
        ({"store": "files"}, "'store' is no key of a suite .did you mean 'storage'"),
        ({"xfail": "later"}, "'xfail' belongs in a case"),
        ({"exact": True}, "'exact' belongs in a case"),
        ({"vendor": "Polygon"}, "'vendor' belongs in \"datasets\""),
        ({"storage": "s3://desk/backtests"}, "'storage' is neither"),
        ({"storage": {"bucket": "files"}}, "'storage' is neither"),
    ],
)
def test_a_key_that_was_free_in_the_first_release_stops_only_a_bless(project, own, cause):
    project.freeze(project.case(), project.case("two", capital=5))
    project.write(project.suite, json.dumps(own | json.loads(project.suite.read_bytes())))
    with pytest.warns(WickraWarning, match=f"^cases/suite.json:1: {cause}.*no effect") as caught:
        assert run_suite(project.suite).passed == 2
    assert len(caught) == 1
    project.run().assert_outcomes(passed=2, warnings=1)
    project.set_fee()
    project.bless().stdout.re_match_lines([f"not frozen: .*::one: .*{cause}"])


def test_a_suite_past_the_size_limit_is_refused_unread(project):
    with project.write(project.suite, "").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(WickraError, match="limit of 1 GiB"):
        run_suite(project.suite)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_suite_loads_and_is_blessed_as_it_was_saved(project, encoding, newline):
    suite = {"name": "größe", "$comment": "mine", "cases": [project.case("ü")]}
    text = json.dumps(suite, indent="\t", ensure_ascii=False).replace("\n", newline)
    project.write(project.suite, text.encode(encoding))
    assert project.bless().ret == 0
    project.run().assert_outcomes(passed=1)
    data = project.suite.read_bytes()
    blessed = data.decode(encoding)
    assert blessed.encode(encoding) == data
    assert blessed.startswith(text[: text.index("waves.csv")])
    assert blessed.count("\n") == blessed.count(newline) > 200
    assert f'{newline}\t\t\t"expected": {{{newline}\t\t\t\t"equity"' in blessed


def test_whitespace_inside_a_frozen_string_counts(project):
    project.freeze()
    text = project.suite.read_text(encoding="utf-8")
    before, _, after = text.rpartition('"TEST"')
    project.write(project.suite, f'{before}"TE ST"{after}')
    [result] = run_suite(project.suite).results
    assert (result.passed, result.hash_match) == (False, True)


def test_expected_may_be_spelt_in_any_way(project):
    project.freeze()

    def respell(case):
        report = json.loads(json.dumps(case["expected"]), parse_int=float)
        case["expected"] = dict(reversed(report.items()))

    project.edit(respell)
    assert run_suite(project.suite).passed == 1


def test_reading_options_reach_the_reader(project):
    rows = "".join(f"0{day}/02/2024,1,3,1,{1 + day / 8}\n" for day in range(1, 10))
    project.write("datasets/days.csv", "Date,Open,High,Low,Close\n" + rows)
    case = project.case(dataset_ref="./days.csv")
    project.write_suite(case)
    assert "date_order" in run_suite(project.suite).results[0].error
    project.write_suite(case, datasets={"days.csv": {"date_order": "dmy"}})
    equity = run_suite(project.suite).results[0].recomputed["equity"]
    assert equity[1]["time"] - equity[0]["time"] == 86400
