import itertools
from pathlib import Path

import pytest

from pytest_wickra.data import parse_options
from pytest_wickra.datasets import DatasetCache, read_candles
from pytest_wickra.errors import DatasetError


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Write text or bytes to a new file and load it. It must raise no doubt, unless `frozen`."""
    folder, numbers = tmp_path_factory.mktemp("candles"), itertools.count()

    def read(content, suffix=".csv", *, frozen=False, **options):
        path = folder / f"bars{next(numbers)}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        dataset = DatasetCache().load(path, parse_options(options))
        if not frozen:
            dataset.refuse_doubts()
        return dataset

    return read


@pytest.fixture(scope="session")
def refusal(read):
    """The message with which a file is refused. It always starts with the file's name."""

    def refusal(content, suffix=".csv", **options):
        with pytest.raises(DatasetError, match=r"^.*bars\d+\.[a-z.]+: ") as caught:
            read(content, suffix, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def file(tmp_path):
    def file(text):
        (path := tmp_path / "data.csv").write_bytes(text.encode())
        return path

    return file


@pytest.fixture(scope="session")
def forms():
    return Path(__file__).parent / "forms"


@pytest.fixture(scope="session")
def hourly(forms):
    return read_candles(forms / "clean-hourly.csv")


@pytest.fixture(scope="session")
def daily(forms):
    return read_candles(forms / "clean-daily.csv")
