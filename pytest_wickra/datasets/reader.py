"""From a file's bytes to its candles, by the shortest way that fits."""

from dataclasses import dataclass
from pathlib import Path

from pytest_wickra.candles import Candles
from pytest_wickra.datasets.native import read_clean_native
from pytest_wickra.datasets.options import ReadOptions
from pytest_wickra.errors import DatasetError


@dataclass(frozen=True)
class Dataset:
    candles: Candles
    file_digest: str
    inferred: tuple[str, ...]
    warnings: tuple[str, ...]


def read_dataset(path: Path, data: bytes, digest: str, options: ReadOptions) -> Dataset:
    candles = read_clean_native(data)
    if candles is None:
        raise DatasetError("not a native CSV file")
    return Dataset(candles, digest, (), ())
