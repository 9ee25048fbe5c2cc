"""What a front asks of a session, beside the project's settings."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from pytest_wickra.settings import CheckOptions


@dataclass(frozen=True)
class Options:
    bless: bool = False
    # The kinds of change that the bless is limited to.
    bless_only: frozenset[str] | None = None
    # Whether it is the configuration that asks for the bless, and not whoever started the run.
    bless_is_configured: bool = False
    relock: bool = False
    prune: bool = False
    checks: CheckOptions = field(default_factory=CheckOptions)
    with_charts: bool = False
    keeps_reports: bool = False
    isolates_imports: bool = True
    # Findings name their suite by its path from here; by default, from the current folder.
    root: Path | None = None
    # Where to remember with which code each case last passed; and the patterns of test modules.
    memory_file: Path | None = None
    test_files: tuple[str, ...] = ("test_*.py", "*_test.py")
    # A source file that was saved after this time may not be the one that was imported.
    started: int = field(default_factory=time.time_ns)
    # What a pytest command needs to run a case as this session does. None offers no command.
    pytest_flags: tuple[str, ...] | None = ()
