"""Which code a backtest uses, and what has changed in it."""

from pytest_wickra.code.reader import CodeReader
from pytest_wickra.code.record import Change, Code, changes
from pytest_wickra.code.suspects import CodeCauses, CodeChange, code_causes
from pytest_wickra.code.watch import watch_opens

__all__ = [
    "Change",
    "Code",
    "CodeCauses",
    "CodeChange",
    "CodeReader",
    "changes",
    "code_causes",
    "watch_opens",
]
