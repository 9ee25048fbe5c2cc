"""Which code a backtest uses, and what has changed in it."""

from pytest_wickra.code.reader import CodeReader
from pytest_wickra.code.record import Code, CodeChange, code_changes
from pytest_wickra.code.suspects import CodeCauses, Suspect, code_causes
from pytest_wickra.code.watch import watch_opens

__all__ = [
    "Code",
    "CodeCauses",
    "CodeChange",
    "CodeReader",
    "Suspect",
    "code_causes",
    "code_changes",
    "watch_opens",
]
