import pandas as pd
import pytest
from pair import spread

from pytest_wickra import read_table


@pytest.mark.parametrize("ratio", [0.25, 0.5])
def test_run(wickra, ratio):
    wickra.run(spread, read_table("datasets/prices.csv"), params={"ratio": ratio})


def test_verify(wickra):
    days = pd.date_range("2024-03-29", periods=4, tz="Europe/Berlin")
    frame = pd.DataFrame({"close": [1.5, None, 2.5, 2.0], "lots": [1, 2, 3, 4]}, days)
    wickra.verify(frame["close"].cumsum(), data=frame, name="Curve")
    wickra.verify(frame, data={"lots": frame["lots"]}, params={"rule": spread}, exact=True)
