import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_wickra.report.canonical import encode_exact

FORMS = [{}, {"freeze": "compact"}, {"tolerance": {"rel": 1e-3}}]


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize(
    ("old", "new"),
    [(1.5e-9, 1.6e-9), (math.inf, -math.inf), (math.nan, math.inf), (math.nan, None)],
)
def test_what_the_canonical_form_drops_is_a_change(project, form, old, new):
    report = {"x": old, "rows": [1 / 3] * 40 + [old]}
    project.replay(lambda report: None, report, exact=True, **form)
    project.run().assert_outcomes(passed=1)
    project.write("report.json", json.dumps(report | {"rows": [1 / 3] * 40 + [new]}))
    where = "differs within rows 32 to 40" if "freeze" in form else "*→*"
    project.failure().fnmatch_lines([f"  rows* {where}"])


def test_a_tolerance_still_loosens_it(project):
    keys = {"exact": True, "tolerance": {"rel": 1e-3}}
    project.replay(lambda report: report.update(x=1.5001e-9), {"x": 1.5e-9, "y": math.nan}, **keys)
    project.run().stdout.fnmatch_lines(["1 case within tolerance*", "1/1 reproduced"])


def test_the_stored_form():
    report = {"é": [5.0, -0.0, 0.1 + 0.2, 1.5e-9, 1e16, 7], "a": [math.nan, math.inf, -math.inf]}
    text = '{"a":["NaN","Infinity","-Infinity"],"é":[5,0,0.30000000000000004,1.5e-09,1e+16,7]}'
    assert encode_exact(report) == text.encode()


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_float_comes_back(number):
    assert json.loads(encode_exact(number)) == number


@pytest.mark.parametrize("was_exact", [False, True])
@pytest.mark.parametrize("form", FORMS[:2], ids=str)
def test_switching_it_is_named_and_needs_a_bless(project, was_exact, form):
    project.freeze(project.case(exact=was_exact, **form))
    project.edit(lambda case: case.update(exact=not was_exact))
    project.failure().fnmatch_lines(["one: `exact` asks for another form*"])
    assert project.bless().ret == 0
    project.run().assert_outcomes(passed=1)


def test_switching_it_hides_no_other_change(project):
    project.freeze()
    project.edit(lambda case: case.update(exact=True))
    project.set_fee()
    project.failure().fnmatch_lines(
        ["one: *the same trades with other accounting", "  fees_paid *"]
    )


def test_bless_and_repeat_compare_every_digit(project):
    project.use_engine("import random\nreturn {'x': 1 + random.random() * 1e-10}")
    project.write_suite(project.case(exact=True))
    result = project.bless("--wickra-check=repeat")
    result.stdout.fnmatch_lines(["*the case does not repeat*", "repeat: 1 failed"])
