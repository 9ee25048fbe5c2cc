"""Provenance of code: which code a backtest uses, and what has changed in it."""

from pytest_wickra.code.compare import Change, changes
from pytest_wickra.code.opens import watch_opens
from pytest_wickra.code.reader import CodeReader
from pytest_wickra.code.record import Code

__all__ = ["Change", "Code", "CodeReader", "changes", "watch_opens"]
