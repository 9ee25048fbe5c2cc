"""Where expectations are kept. Nothing above this package knows the files of a store."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from pytest_wickra.expectation import Expectation, Proposal
from pytest_wickra.store.inline import InlineStore
from pytest_wickra.suite.model import Case, Suite


class Store(Protocol):
    def load(self, case: Case) -> Expectation:
        """With its provenance, where that is known."""

    def is_recorded(self, case: Case) -> bool:
        """Whether the provenance is stored under the case's own id."""

    def is_stale(self, case: Case) -> bool:
        """Whether provenance is kept for the suite, but none describes this frozen case."""

    def save(self, proposals: Mapping[str, Proposal]) -> Iterator[Path]:
        """Write the proposals, given by id, and yield each file once it has been replaced."""


def open_store(suite: Suite) -> Store:
    return InlineStore(suite)
