"""What counts as a change within a file, and what it is called."""

import msgspec
import pytest

from pytest_wickra.code import Code, CodeChange, code_changes

RULES = '''\
"""Rules."""
import math

SIZE = 0.95
FEES = {}
FEES["maker"] = 1
FAST, SLOW = 5, 20
math.floor(1)

def sizing(cash):
    """How much."""
    return cash * SIZE  # nearly all

class Cross:
    days = 40

    def next(self):
        return f"{self.days:>3} days" + """a
b"""
'''

# Much of what parsers have differed on.
SYNTAX = r'''
import a.b as c
from . import d
X: int = -1_000 + 0x10 * 1e400 + 2j
TEXT = u"é\N{SNOWMAN}\U0001FAE8\ud800" "b", b"\xff", ..., None, True
F = f"a{X!r:>{X}}" "b" f"{X=}{X:}{{}}{X:.2f}{X:{X}{X}}" f"" rf"\d{f'{X}'}", f"{X:\n}", f"""{
X}"""
@c.d(1, *X, k=2, **X)
async def f(a, /, b=1, *c, d, e=2, **g) -> None:
    async with a as b, c:
        return [await x async for x in a if (y := x)], {**a, 1: 2}, a[1:, ::2, *b], lambda: 0
class C(a, metaclass=b):
    def m(self):
        try:
            yield from self
        except* OSError as e:
            raise ValueError from e
        match self:
            case [1, *r] | {"a": None, **r} | C(0, k=None) if r: del r
'''


def read(repo, text):
    repo.write({"rules.py": text})
    return repo.reader().of_command(["rules.py"], repo.root)


@pytest.mark.parametrize(
    ("old", "new", "verb", "unit"),
    [
        ("0.95", "0.5", "changed", "SIZE"),
        ("] = 1", "] = 1.0", "changed", "FEES"),
        ("] = 1", "] = True", "changed", "FEES"),
        ("5, 20", "20, 5", "changed", "FAST, SLOW"),
        ("floor", "ceil", "changed", "(module level)"),
        ("import math", "import cmath as math", "changed", "(imports)"),
        ("cash * SIZE", "cash / SIZE", "changed", "sizing"),
        ("def sizing", "@cache\ndef sizing", "changed", "sizing"),
        ("40", "41", "changed", "Cross"),
        ("Cross:", "Cross(Base):", "changed", "Cross"),
        (">3", ">4", "changed", "Cross.next"),
        ("SIZE = 0.95\n", "", "removed", "SIZE"),
        ("days = 40", "days = 40\n    def init(self): pass", "added", "Cross.init"),
        ("SIZE = 0.95\nFEES = {}", "FEES = {}\nSIZE = 0.95", "changed", "(order of statements)"),
    ],
)
def test_an_edit_is_named(repo, old, new, verb, unit):
    before, after = read(repo, RULES), read(repo, RULES.replace(old, new))
    assert repo.changes(before, after) == [(verb, "rules.py", unit)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("nearly all", "most"),
        ('"""Rules."""', ""),
        ('"""How much."""', ""),
        ("\n", "\r\n"),
        ("cash * SIZE", "(\n cash\n * SIZE\n)"),
        ('"maker"', "'ma' u'ker'"),
        ("0.95", ".950"),
        ('"""Rules', '\ufeff"""Rules'),
    ],
)
def test_spelling_is_no_change(repo, old, new):
    before, after = read(repo, RULES), read(repo, RULES.replace(old, new).encode())
    assert before.to_bytes() == after.to_bytes()


def test_annotations_count_only_where_they_may_declare_a_field(repo):
    annotated = RULES.replace("sizing(cash)", "sizing(cash: float) -> float")
    annotated = annotated.replace("SIZE =", "SIZE: float =").replace("days =", "days: int =")
    assert repo.changes(read(repo, RULES), read(repo, annotated)) == [
        ("changed", "rules.py", "Cross")
    ]
    assert not code_changes(
        read(repo, annotated), read(repo, annotated.replace("float", "Decimal"))
    )


def test_moving_a_line_out_of_a_block_is_a_change(repo):
    inside = read(repo, "def f():\n  if a:\n    b()\n    c()")
    assert code_changes(inside, read(repo, "def f():\n  if a:\n    b()\n  c()"))


@pytest.mark.parametrize("pattern", ["{}", "[{}]", "{{1: {}}}", "C(k={})", "1 | {}", "{} as y"])
def test_each_constant_of_a_pattern_has_its_own_digest(repo, pattern):
    constants = ["None", "False", "True", "0", "0.0", "''", "b''", "[]"]
    sources = (f"match x:\n  case {pattern.format(each)}: f()" for each in constants)
    assert len({read(repo, source).digest for source in sources}) == len(constants)


@pytest.mark.parametrize("line", ["A = wrap(A)", "A.fee += 1", "class A: pass"])
def test_moving_a_line_out_of_the_class_that_it_names_is_a_change(repo, line):
    inside, outside = (read(repo, f"class A:\n  fee = 1\n{gap}{line}") for gap in ("  ", ""))
    assert repo.changes(inside, outside) == [("changed", "rules.py", "A")]


def test_digests_are_the_same_on_every_python_and_in_every_release(repo):
    assert read(repo, SYNTAX.encode()).modules["rules.py"] == {
        "(imports)": "5df9fc0b8bb1",
        "X": "27daa7e18f94 bbd2d8113b89",
        "TEXT": "5d63c808b19f",
        "F": "6371c5847b94",
        "f": "46446e6f4f85 fba479a89d35",
        "C": "ca64817dbe42",
        "C.m": "b2f65e380002",
        "(order of statements)": "a404c31028a7",
    }
    with_false = read(repo, SYNTAX.replace("k=None", "k=False").encode())
    assert with_false.modules["rules.py"]["C.m"] == "81dd38a5cb9c"
    assert Code("3.12", {"numpy": "2.0"}, {"a.py": {"f": "1"}}).digest == "d03bd49b9ee7a49c3b1d"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", ["1+" * 900 + "1", "0x" + "f" * 5000, r"'\d'"], ids=len)
def test_odd_source_still_has_units(repo, value):
    assert list(read(repo, f"X = {value}").modules["rules.py"]) == ["X"]


@pytest.mark.parametrize("text", [b"def (", b"\xff\xfe", b"x = 1\0"])
def test_a_file_that_does_not_parse_is_one_unit(repo, text):
    before, after = read(repo, text), read(repo, text + b"!")
    assert repo.changes(before, after) == [("changed", "rules.py", None)]


def test_equal_records_give_equal_bytes_and_load_again():
    tests = {"test_a.py": {"test_a": "3"}}
    one = Code("3.12", {"a": "1", "b": "2"}, {"a.py": {"f": "1", "g": "2"}}, tests)
    other = Code("3.12", {"b": "2", "a": "1"}, {"a.py": {"g": "2", "f": "1"}}, tests)
    assert (one.to_bytes(), one.digest) == (other.to_bytes(), other.digest)
    loaded = msgspec.json.decode(one.shared.to_bytes(), type=Code).with_tests(tests)
    assert (loaded, loaded.digest) == (one, one.digest)
    assert one.digest != one.shared.digest


def test_changes_can_be_compared_as_sets():
    blessed = Code("3.11", {"pandas": "2.2.3", "six": "1"}, {"a.py": {"f": "1"}})
    passed = Code("3.12", {"pandas": "3.0.1"}, {"a.py": {"f": "2"}})
    today = Code("3.12", {"pandas": "3.0.1"}, {"a.py": {"f": "3"}})
    assert code_changes(blessed, today) == [
        CodeChange("python", "Python", None, "3.11", "3.12"),
        CodeChange("package", "pandas", None, "2.2.3", "3.0.1"),
        CodeChange("package", "six", None, "1", None),
        CodeChange("code", "a.py", "f", "1", "3"),
    ]
    recent = set(code_changes(blessed, today)) - set(code_changes(blessed, passed))
    assert recent == {CodeChange("code", "a.py", "f", "1", "3")}
