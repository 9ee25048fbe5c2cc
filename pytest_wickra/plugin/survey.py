"""Finds suites that pytest passes over, and locks whose suite is gone. Imports nothing heavy."""

import os
from collections import deque
from collections.abc import Iterator
from fnmatch import fnmatch
from glob import escape, glob
from itertools import islice
from pathlib import Path

import pytest

from pytest_wickra.plugin.selection import configured_paths, named_paths
from pytest_wickra.suite.recognise import LOCK_ENDING, is_our_lock, is_ours

# Every pytest run pays for the search, so only a strict one goes on to the end.
MOST_ENTRIES = 20_000
_NEVER_SEARCHED = {"node_modules", "site-packages", "__pycache__"}
# A folder with one of these is an environment, or a project of its own.
_FOREIGN = {"pyvenv.cfg", "conda-meta", ".git", "pytest.ini", "pytest.toml"}


def unopened_suites(config: pytest.Config, collected: set[Path], strict: bool) -> list[Path]:
    """Those below the folders that the command line names, or else below the current one."""
    folders = [
        Path(os.path.abspath(config.invocation_params.dir / arg)) for arg in named_paths(config)
    ]
    found = _suites_below(folders or [config.invocation_params.dir], config, strict)
    seen = set(map(os.path.realpath, collected))
    return sorted({path for path in found if os.path.realpath(path) not in seen})


def is_collected_by_default(path: Path, config: pytest.Config) -> bool:
    """Whether `pytest` with no arguments, in the root folder, would reach this suite."""
    root = config.rootpath
    patterns = [arg.partition("::")[0] for arg in configured_paths(config)]
    starts = [
        Path(match)
        for each in patterns or config.getini("testpaths")
        for match in glob(os.path.join(escape(str(root)), each), recursive=True)
    ]
    for start in (Path(os.path.abspath(each)) for each in starts or [root]):
        if path.is_relative_to(start):
            steps = [step for step in (path, *path.parents) if start in step.parents]
            is_ignored = config.hook.pytest_ignore_collect
            if not any(is_ignored(collection_path=step, config=config) for step in steps):
                return True
    return False


def _suites_below(folders: list[Path], config: pytest.Config, strict: bool) -> Iterator[Path]:
    """Breadth first, so that the limit cuts off the deepest folders."""
    waiting, looked_at = deque(map(str, folders)), 0
    starts = set(waiting)
    while waiting and (strict or looked_at < MOST_ENTRIES):
        folder = waiting.popleft()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing if strict else islice(listing, MOST_ENTRIES))
        except OSError:
            continue
        looked_at += len(entries)
        if folder not in starts and any(entry.name in _FOREIGN for entry in entries):
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                is_hidden = entry.name.startswith(".") or entry.name in _NEVER_SEARCHED
                if not is_hidden and not _is_ignored(entry.path, config):
                    waiting.append(entry.path)
            elif (suite := _suite_of(entry)) and not _is_ignored(str(suite), config):
                yield suite


def _suite_of(entry: "os.DirEntry[str]") -> Path | None:
    if entry.name == "suite.json":
        return Path(entry) if is_ours(Path(entry)) else None
    if not entry.name.endswith(LOCK_ENDING) or not is_our_lock(Path(entry)):
        return None
    stem = entry.path.removesuffix(LOCK_ENDING)
    return None if os.path.exists(f"{stem}.toml") else Path(f"{stem}.json")


def _is_ignored(path: str, config: pytest.Config) -> bool:
    """With `--ignore` or `--ignore-glob`, the user has said so."""
    here, option = config.invocation_params.dir, config.option
    if any(path == os.path.abspath(here / each) for each in option.ignore or ()):
        return True
    return any(fnmatch(path, os.path.abspath(here / each)) for each in option.ignore_glob or ())
