"""Watches which data files a backtest reads as it runs."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from pytest_wickra.code.imports import Project
from pytest_wickra.support.files import path_of_url

_EVENTS = frozenset({"open", "os.rename", "sqlite3.connect"})
_CODE_SUFFIXES = (".py", ".pyc", ".pyi", ".pyx", ".pyd", ".so", ".dll", ".dylib")
_WRITE_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_EXCL


class _Watch:
    def __init__(self) -> None:
        self.start = time.time_ns()
        # By absolute path: whether the first thing done to the file was to read it.
        self.was_read: dict[str, bool] = {}

    def note(self, path: str, is_read: bool) -> None:
        if path not in self.was_read:
            self.was_read[path] = is_read and self._was_there_before(path)

    def _was_there_before(self, path: str) -> bool:
        """Native code and child processes write without an event, but leave a time."""
        if not os.path.isfile(path):
            return False
        return not self.start < os.stat(path).st_mtime_ns <= time.time_ns()


_watches: list[_Watch] = []


@contextmanager
def watch_opens(root: Path) -> Iterator[list[Path]]:
    """Yields a list that is filled on exit, with sorted absolute paths. All threads count."""
    _install_hook()
    project, watch, files = Project(root), _Watch(), list[Path]()
    _watches.append(watch)
    try:
        yield files
    finally:
        _watches.remove(watch)
        read = [path for path, was_read in watch.was_read.copy().items() if was_read]
        labels = set(filter(None, map(project.label, read)))
        files += [project.root / label for label in sorted(labels)]


@cache
def _install_hook() -> None:
    """Once, because a hook cannot be removed."""
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if _watches and event in _EVENTS:
        with suppress(Exception):  # It would be raised from the user's own call.
            _note(event, arguments)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "os.rename":
        file, is_read = arguments[1], False
    elif event == "open":
        file, is_read = arguments[0], not arguments[2] & _WRITE_FLAGS
    else:
        file, is_read = _database_file(os.fsdecode(arguments[0])), True
    if isinstance(file, int):
        return
    path = os.path.abspath(os.fsdecode(file))
    if not path.endswith(_CODE_SUFFIXES):
        for watch in _watches.copy():
            watch.note(path, is_read)


def _database_file(name: str) -> str:
    """SQLite also takes `file:prices.db?mode=ro`."""
    return str(path_of_url(name)) if name.startswith("file:") else name
