from stop import engine

from pytest_wickra.adapters import adapted


def test_result(wickra):
    wickra.verify(engine(), ignore=["metrics"])


def test_with_a_figure_of_ones_own(wickra):
    wickra.verify(adapted(engine()) | {"metrics": {"own": 1}})
