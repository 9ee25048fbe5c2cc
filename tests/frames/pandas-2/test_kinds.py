from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

DAYS = pd.date_range("2024-03-30", periods=3, tz="Europe/Berlin", name="Date")
COLUMNS = {
    "float": [1 / 3, np.nan, -np.inf],
    "decimal": [Decimal("1.10"), None, Decimal(2)],
    "integer": np.array([1, 2, 3], "int16"),
    "gaps": pd.array([2**60, None, 3], "Int64"),
    "boolean": [True, False, True],
    "text": ["buy", None, "é"],
    "bucket": pd.qcut([1, 2, 3], 2),
    "month": DAYS.tz_localize(None).to_period("M"),
    "date": DAYS.date,
    "clock": DAYS.time,
    "held": DAYS - DAYS[0],
    "mixed": [1, "a", [0.5]],
}
FRAME = pd.DataFrame(COLUMNS, DAYS)


@pytest.mark.parametrize(("times", "freeze"), [(1, "full"), (300, "full"), (300, "compact")])
def test_kinds(wickra, times, freeze):
    result = {"frame": pd.concat([FRAME] * times), "sums": FRAME.groupby("text")["integer"].sum()}
    wickra.verify(result, data=FRAME, freeze=freeze)
