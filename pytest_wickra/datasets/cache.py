"""Each file is parsed once, for as long as it stays the same and memory allows."""

import os
import re
import stat
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from blake3 import blake3
from cachetools import LRUCache

from pytest_wickra.data.limits import check_size
from pytest_wickra.data.options import NO_OPTIONS, ReadOptions
from pytest_wickra.data.table import table_bytes
from pytest_wickra.datasets.reader import Dataset, Request, read_dataset
from pytest_wickra.datasets.shared_run import SharedRun
from pytest_wickra.errors import DatasetError, did_you_mean
from pytest_wickra.support.files import shown_path

MAX_CACHE_BYTES = 256 * 2**20
_WITH_FRAGMENT = re.compile(r"(.*(?:\.sim\.json|\.parquet))#([^#/\\]+)", re.DOTALL)
_BYTES_PER_ENTRY = 2048


@dataclass(frozen=True)
class _Entry:
    # A refusal is kept too, or a bad file would be parsed again for each of its cases.
    outcome: Dataset | str
    digest: str
    # None where the file was so new that a second write could have left its times the same.
    signature: tuple[int, ...] | None

    def size(self) -> int:
        readings = () if isinstance(self.outcome, str) else (self.outcome, self.outcome.released)
        rows = sum(table_bytes(reading.table) for reading in readings if reading)
        return min(_BYTES_PER_ENTRY + rows, MAX_CACHE_BYTES)


class DatasetCache:
    """Forgets what was used longest ago, but never the newest entry, however large."""

    def __init__(self, seed_step: int = 0) -> None:
        # For fuzzing: added to the seed of every manifest.
        self._seed_step = seed_step
        self._entries = LRUCache[tuple[str, ReadOptions, bool], _Entry](
            MAX_CACHE_BYTES, _Entry.size
        )
        self._run = SharedRun()

    def expect_tables(self, paths: Iterable[Path]) -> None:
        """These are about to be read, so a manifest can make its share of them in one run."""
        self._run = SharedRun()
        for path in paths:
            name, fragment = split_fragment(path.parent, path.name)
            if fragment and (os.fspath(path), NO_OPTIONS, False) not in self._entries:
                self._run.expected.setdefault(path.with_name(name), set()).add(fragment)

    def load(self, path: Path, options: ReadOptions) -> Dataset:
        """The file's candles, or a DatasetError that starts with its name."""
        return self._load(path, options, only_bars=True)

    def load_table(self, path: Path, options: ReadOptions) -> Dataset:
        """The file as a table, or a DatasetError that starts with its name."""
        return self._load(path, options, only_bars=False)

    def _load(self, path: Path, options: ReadOptions, *, only_bars: bool) -> Dataset:
        key = (os.fspath(path), options, only_bars)
        if "\0" in key[0]:
            raise DatasetError(f"{key[0]!r}: not a possible file name")
        fragment = ""
        if "#" in path.name:
            name, fragment = split_fragment(path.parent, path.name)
            path = path.with_name(name)
        request = Request(path, fragment, options, only_bars)
        try:
            status = os.stat(path)
            if self._seed_step and path.name.endswith(".sim.json"):
                reseeded = _reseeded(path.read_bytes(), self._seed_step)
                return read_dataset(request, reseeded, "", self._run)
            entry = self._entries.get(key)
            if entry is None or entry.signature != _signature(status):
                entry = _read(request, self._run, status, entry)
                self._entries[key] = entry
        except FileNotFoundError:
            hint = did_you_mean(path.name, sorted(file.name for file in path.parent.glob("*")))
            raise DatasetError(f"{shown_path(path)}: no such file{hint}") from None
        except (OSError, UnicodeEncodeError, DatasetError) as error:
            cause = getattr(error, "strerror", None) or error
            raise DatasetError(f"{shown_path(path)}: {cause}") from None
        if isinstance(entry.outcome, str):
            raise DatasetError(f"{shown_path(path)}: {entry.outcome}")
        return entry.outcome


def split_fragment(folder: Path, ref: str) -> tuple[str, str]:
    """`market.sim.json#trades` picks a table of a simulation, unless a file has that name."""
    parts = _WITH_FRAGMENT.fullmatch(ref)
    if parts is None or os.path.lexists(folder / ref):
        return ref, ""
    return parts[1], parts[2]


def _read(request: Request, run: SharedRun, status: os.stat_result, old: _Entry | None) -> _Entry:
    if not stat.S_ISREG(status.st_mode):
        is_folder = stat.S_ISDIR(status.st_mode)
        raise DatasetError("a folder, not a file" if is_folder else "not a regular file")
    check_size(status.st_size, "the file")
    signature = None if _is_fresh(status) else _signature(status)
    data = request.path.read_bytes()
    digest = blake3(data).hexdigest()
    if old and old.digest == digest:
        return _Entry(old.outcome, digest, signature)
    try:
        return _Entry(read_dataset(request, data, digest, run), digest, signature)
    except DatasetError as error:
        return _Entry(str(error), digest, signature)


def _reseeded(manifest: bytes, step: int) -> bytes:
    from pytest_wickra.market import SimulationManifest

    read = SimulationManifest.from_json(manifest)
    return replace(read, seed=(read.seed + step) % 2**64).to_json().encode()


def _signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino, status.st_dev


def _is_fresh(status: os.stat_result) -> bool:
    """Whether the file system's clock, which ticks coarsely, may still be on the last write."""
    counts_whole_seconds = status.st_mtime_ns % 10**9 == 0
    tick_ns = 2 * 10**9 if counts_whole_seconds else 20 * 10**6
    return abs(time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)) < tick_ns
