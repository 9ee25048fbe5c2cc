"""What the controller gathers from items and workers while pytest runs. Imports nothing heavy."""

from dataclasses import dataclass, field
from typing import NamedTuple

import pytest

# Attributes of reports, and keys of xdist's `workeroutput`: what crosses from a worker.
OUTCOMES = "wickra_outcomes"
HELD_BACK = "wickra_held_back"
BROKEN_SUITE = "wickra_broken_suite"
CODE_RECORDS = "wickra_code_records"
COLLECTED_BY_WORKER = "wickra_collected"
# By its path from the root folder, each suite that pytest has found, and whether it was loaded.
COLLECTED = pytest.StashKey[dict[str, bool]]()
# Likewise, the files and folders that a conftest or a hook has ignored or skipped.
PASSED_OVER = pytest.StashKey[set[str]]()


class Record(NamedTuple):
    nodeid: str
    location: tuple[str, int | None, str]
    # As JSON; None if the item's xdist worker died.
    outcome: str | None


@dataclass
class RunLog:
    # By an outcome's key, so that a case which a plugin reruns counts once.
    records: dict[str, Record] = field(default_factory=dict)
    # Why nothing is to be stored, by an outcome's key or by a whole suite.
    held_back: dict[str, str] = field(default_factory=dict)
    code_records: list[bytes] = field(default_factory=list)
    broken_suites: dict[str, str] = field(default_factory=dict)
    # Node ids, by what has been reported of any of their phases and subtests.
    failed: set[str] = field(default_factory=set)
    not_passed: set[str] = field(default_factory=set)
    called_and_passed: set[str] = field(default_factory=set)
    was_interrupted: bool = False
    was_cut_short: bool = False
