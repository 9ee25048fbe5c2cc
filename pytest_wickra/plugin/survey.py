"""Finds suites that pytest passes over, or that are gone. Imports nothing heavy."""

import filecmp
import os
from collections import deque
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from glob import escape, glob
from itertools import islice
from pathlib import Path

import pytest

from pytest_wickra.plugin.run_log import PASSED_OVER
from pytest_wickra.plugin.selection import configured_paths, named_paths
from pytest_wickra.support.layout import (
    FROZEN_ENDING,
    LOCK_ENDING,
    frozen_folder,
    is_frozen_suite,
    is_our_lock,
    is_ours,
    lock_path,
    owner_of_folder,
)

# Every pytest run pays for the search, so it goes on to the end only in a project with cases.
# Suites of any name that have lost their lock are looked for in all files only if it is strict.
_MOST_ENTRIES, _MOST_FILES_OPENED = 20_000, 200
_NEVER_SEARCHED = {"node_modules", "site-packages", "__pycache__"}
# A folder with one of these is an environment, or a project of its own.
_FOREIGN = {"pyvenv.cfg", "conda-meta", ".git", "pytest.ini", "pytest.toml", "pyproject.toml"}


def uncollected_suites(config: pytest.Config, collected: set[Path], strict: bool) -> list[Path]:
    """Those below the folders that the command line names, or else below the current one.

    It goes by neither `testpaths` nor `norecursedirs`, since those are how a suite gets lost.
    """
    here, is_ignored = config.invocation_params.dir, _ignoring(config)
    folders = [os.path.abspath(here / arg) for arg in named_paths(config)] or [str(here)]
    found, opened = set(), 0
    for file in _json_files(folders, is_ignored, None if strict or collected else _MOST_ENTRIES):
        if file.suffix == FROZEN_ENDING:
            if (owner := owner_of_folder(file)) and not os.path.exists(file.with_suffix(".toml")):
                found.add(owner)
        elif file.name.endswith(LOCK_ENDING):
            stem = str(file).removesuffix(LOCK_ENDING)
            if is_our_lock(file) and not os.path.exists(f"{stem}.toml"):
                found.add(Path(f"{stem}.json"))
        elif file.name == "suite.json":
            found |= {file} if is_ours(file) else set()
        elif strict or (opened := opened + 1) <= _MOST_FILES_OPENED:
            found |= {file} if is_frozen_suite(file) else set()
    missed = (path for path in found - collected if not is_ignored(str(path)))
    return sorted(path for path in missed if not _is_copy(path, collected))


def is_collected_by_default(path: Path, config: pytest.Config) -> bool:
    """Whether `pytest` with no arguments, in the root folder, would reach this suite."""
    root, is_ignored = escape(str(config.rootpath)), config.hook.pytest_ignore_collect
    patterns = [arg.partition("::")[0] for arg in configured_paths(config)]
    patterns = patterns or config.getini("testpaths")
    starts = [each for text in patterns for each in glob(os.path.join(root, text), recursive=True)]
    for start in map(Path, map(os.path.abspath, starts or [str(config.rootpath)])):
        steps = [step for step in (path, *path.parents) if start in step.parents]
        if path.is_relative_to(start) and not any(
            is_ignored(collection_path=step, config=config) for step in steps
        ):
            return True
    return False


def _json_files(
    folders: list[str], is_ignored: Callable[[str], bool], most: int | None
) -> Iterator[Path]:
    """Folders of expectations too. Breadth first, so that the limit cuts off the deepest."""
    waiting, looked_at = deque(folders), 0
    while waiting and (most is None or looked_at < most):
        folder = waiting.popleft()
        try:
            with os.scandir(folder) as listing:
                entries = list(islice(listing, most))
        except OSError:
            continue
        looked_at += len(entries)
        if folder not in folders and any(entry.name in _FOREIGN for entry in entries):
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                is_hidden = entry.name.startswith(".") or entry.name in _NEVER_SEARCHED
                if entry.name.endswith(FROZEN_ENDING) and not is_hidden:
                    yield Path(entry)
                elif not is_hidden and not is_ignored(entry.path):
                    waiting.append(entry.path)
            elif entry.name.endswith(".json") and os.path.isfile(entry):
                yield Path(entry)


def _ignoring(config: pytest.Config) -> Callable[[str], bool]:
    """What the user passes over on purpose: with `--ignore`, or in a conftest."""
    here, option = config.invocation_params.dir, config.option
    sources = [(here, option.ignore, option.ignore_glob)]
    sources.append((config.rootpath, config.stash[PASSED_OVER], None))
    for plugin in config.pluginmanager.get_plugins():
        if (file := getattr(plugin, "__file__", None) or "").endswith("conftest.py"):
            lists = (getattr(plugin, f"collect_ignore{end}", None) for end in ("", "_glob"))
            sources.append((Path(file).parent, next(lists), next(lists)))
    paths = {os.path.abspath(home / each) for home, own, _ in sources for each in own or ()}
    globs = [os.path.abspath(home / each) for home, _, own in sources for each in own or ()]
    return lambda path: path in paths or any(fnmatch(path, each) for each in globs)


def _is_copy(path: Path, collected: set[Path]) -> bool:
    """As a link is, or what packaging leaves under `build/`: it has nothing frozen of its own."""

    def is_same(one: Path, other: Path) -> bool:
        return other.is_file() and filecmp.cmp(one, other, shallow=False)

    def has_nothing_more(original: Path) -> bool:
        pairs = [(path, original), (lock_path(path), lock_path(original))]
        for file in frozen_folder(path).glob("*.json"):
            pairs.append((file, frozen_folder(original) / file.name))
        return all(is_same(own, other) for own, other in pairs if own.exists())

    return path.exists() and any(map(has_nothing_more, collected))
