"""Where expectations are kept. Nothing above this package knows the files of a store."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from pytest_wickra.expectation import Expectation, Gap, Proposal
from pytest_wickra.store.inline import InlineStore
from pytest_wickra.suite.model import Case, Suite


class Store(Protocol):
    def load(self, case: Case) -> Expectation:
        """With its provenance, where that is known."""

    def is_recorded(self, case: Case) -> bool:
        """Whether the provenance is stored under the case's own id."""

    def gap(self, case: Case) -> Gap | None:
        """Why a frozen case has no provenance, though bless would have stored it."""

    def knows_candles(self, digest: str) -> bool:
        """Whether any case was frozen on these candles."""

    def orphans(self) -> list[str]:
        """The ids of what is stored for cases that the suite no longer has."""

    def prune(self) -> Path:
        """Delete the orphans, and return the file that held them."""

    def save(self, proposals: Mapping[str, Proposal]) -> Iterator[Path]:
        """Write the proposals, given by id, and yield each file once it has been replaced."""


def open_store(suite: Suite) -> Store:
    return InlineStore(suite)
