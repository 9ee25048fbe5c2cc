"""The code of a test: its own, and not its neighbours'."""

import pytest

FILES = {
    "checks/conftest.py": """
        import pytest
        SEED = 1

        @pytest.fixture(scope="session")
        def prices():
            import loader
            return "prices"

        @pytest.fixture
        def spare():
            import unused
        """,
    "checks/test_a.py": """
        import pytest
        import rules

        def backtest(spare): return "helper"

        def test_helper(): return "called"

        @pytest.mark.parametrize("days", [12])
        def test_one(prices, days):
            test_helper()
            return lambda: "own"

        def test_neighbour():
            import unused
            return "neighbour"

        class TestBase:
            def setup_method(self): return "setup"
            def test_method(self): return "method"
            def test_sibling(self): return "sibling"

        class TestDerived(TestBase):
            size = "derived"
        """,
    "rules.py": "def test_signal(): return 'signal'",
    "loader.py": "X = 'loader'",
    "unused.py": "X = 'unused'",
}


def read(repo, pick):
    repo.forget()
    checks = __import__("checks", fromlist=["conftest", "test_a"])
    return pick(repo.reader(), checks.test_a, checks.conftest)


def of_function_test(reader, module, conftest):
    return reader.of_test(module.test_one, [conftest.prices])


def of_method(reader, module, conftest):
    return reader.of_test(module.TestDerived().test_method, [])


def of_lambda(reader, module, conftest):
    return reader.of_function(module.test_one(None, 12))


def unit_names(modules):
    return {name for units in modules.values() for name in units if not name.startswith("(")}


@pytest.mark.parametrize(
    ("pick", "own", "shared"),
    [
        (of_function_test, {"test_one", "test_helper", "prices"}, {"SEED", "X"}),
        (
            of_method,
            {"TestBase", "TestBase.setup_method", "TestBase.test_method", "TestDerived"},
            {"SEED"},
        ),
        (of_lambda, {"test_one", "test_helper"}, set()),
    ],
)
def test_a_case_has_its_own_test_and_fixtures(repo, pick, own, shared):
    repo.write(FILES)
    code = read(repo, pick)
    assert unit_names(code.tests) == own
    assert unit_names(code.modules) == {"backtest", "test_signal", *shared}
    assert "unused.py" not in code.modules
    assert code.packages == {}


def test_neighbours_may_be_edited_and_added(repo):
    repo.write(FILES)
    before = read(repo, of_function_test)
    repo.edit("checks/test_a.py", '"neighbour"', "1\ndef test_new(): pass")
    repo.edit("checks/test_a.py", '"derived"', "2\nclass TestNew:\n def test_new(self): pass")
    repo.edit("checks/conftest.py", "import unused", "import numpy")
    assert read(repo, of_function_test).to_bytes() == before.to_bytes()
    repo.edit("checks/test_a.py", "[12]", "[13]")
    repo.edit("checks/conftest.py", "import loader", "pass")
    assert repo.changes(before, read(repo, of_function_test)) == [
        ("changed", "checks/conftest.py", "prices"),
        ("changed", "checks/test_a.py", "test_one"),
        ("removed", "loader.py", None),
    ]


def test_code_that_only_looks_like_a_test_counts(repo):
    repo.write(
        {
            "adapter.py": "import back_test\ndef engine(): back_test.test_strategy()",
            "back_test.py": "def test_strategy():\n import rules",
            "rules.py": "",
        }
    )
    code = repo.code()
    assert "test_strategy" in code.tests["back_test.py"]
    assert "rules.py" in code.modules


def test_the_shared_part_is_computed_once(repo):
    text = "import pytest\n@pytest.fixture\ndef rules():\n import m0, m1, m2\n"
    text += "".join(f"def test_{n}(rules):\n import m{n}\n test_{n}_data = 1\n" for n in range(3))
    repo.write({"test_many.py": text, "m0.py": "", "m1.py": "", "m2.py": ""})
    module, reader = repo.load("test_many"), repo.reader()
    codes = [reader.of_test(getattr(module, f"test_{n}"), [module.rules]) for n in range(3)]
    assert len({code.digest for code in codes}) == 3
    assert len({id(code.shared) for code in codes}) == 1
