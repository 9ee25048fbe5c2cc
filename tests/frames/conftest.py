import json
import textwrap

import pytest

# A project of its own, which a test copies before it runs it.
collect_ignore = ["pandas-2"]

HEADER = """
import collections, datetime as dt, os
from dataclasses import dataclass, field
from decimal import Decimal
import numpy as np, pandas as pd, pyarrow as pa, pytest

LATER = os.path.exists("later")
DAYS = pd.date_range("2024-01-29", periods=6, name="Date")
PRICES = pd.Series([50.0, 51.5, 50.5, 52.0, 53.5, 53.0], DAYS, name="close")
BOOK = pd.DataFrame({"a": PRICES, "n": range(6)})
UTC, TOKYO = DAYS.tz_localize("UTC"), DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")

def wide(rows=300, columns=40):
    values = np.random.default_rng(1).random((rows, columns))
    return pd.DataFrame(values, pd.date_range("2020-01-01", periods=rows)).add_prefix("S")

"""


class Desk:
    """Tests whose results depend on `LATER`, which is false until `later` is called."""

    def __init__(self, project):
        self.project, self.folder = project, project.path / "test_it.frozen"
        self.run, self.bless = project.run, project.bless

    def write(self, source):
        self.project.write("test_it.py", HEADER + textwrap.dedent(source))

    def freeze(self, source):
        self.write(source)
        result = self.bless()
        assert result.ret == 0, result.stdout.str()
        return result

    def freeze_pairs(self, pairs, call="{}"):
        """A test for each pair of expressions, which verifies the first and later the second."""
        values = {name: f"({new}) if LATER else ({old})" for name, (old, new) in pairs.items()}
        line = f"def test_{{}}(wickra): wickra.verify({call})"
        self.freeze("\n".join(line.format(*each) for each in values.items()))
        assert set(self.statuses().values()) == {"reproduced"}
        self.later()

    def later(self):
        self.project.write("later", "")

    def cases(self):
        self.run("--wickra-json=out.json")
        cases = json.loads((self.project.path / "out.json").read_bytes())["cases"]
        return {case["id"].removeprefix("test_"): case for case in cases}

    def statuses(self):
        return {name: case["status"] for name, case in self.cases().items()}

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("*.*")}

    def parquets(self):
        return sorted(self.folder.glob("*.parquet"))


@pytest.fixture
def desk(project):
    return Desk(project)
