"""A suite together with the files around it: its lock, its datasets and their pins."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_wickra.datasets import Dataset, ReadOptions, load_dataset
from pytest_wickra.suite.data_root import dataset_path, find_data_root, normal_ref
from pytest_wickra.suite.lock import Entry, Lock, read_lock
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.suite.pins import matches_pin, read_pins

_NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Workspace:
    suite: Suite
    lock: Lock | None
    data_root: Path
    pins: dict[str, str] | None
    _paths: dict[str, Path] = field(default_factory=dict, repr=False)

    @classmethod
    def around(cls, suite: Suite, data_root: Path | None) -> "Workspace":
        root = resolve_data_root(suite.path, data_root)
        return cls(suite, read_lock(suite.path), root, read_pins(root))

    def dataset(self, case: Case) -> Dataset:
        options = self.suite.datasets.get(normal_ref(case.dataset_ref), _NO_OPTIONS)
        return load_dataset(self._path(case), options)

    def breaks_pin(self, case: Case, dataset: Dataset) -> bool:
        ref = normal_ref(case.dataset_ref)
        pin = (
            (self.pins.get(ref) or self._pins_in_any_case.get(ref.casefold()))
            if self.pins
            else None
        )
        return pin is not None and not matches_pin(self._path(case), dataset.file_digest, pin)

    def lock_entry(self, case: Case) -> Entry | None:
        return self.lock.entry_for(case) if self.lock else None

    def has_stale_lock(self, case: Case) -> bool:
        """Whether there is a lock, but it does not describe this frozen case."""
        return self.lock is not None and not self.lock_entry(case) and not case.is_draft

    @cached_property
    def _pins_in_any_case(self) -> dict[str, str]:
        """On macOS and Windows, `Btc.csv` opens `BTC.csv`, and must not slip past its pin."""
        return {ref.casefold(): pin for ref, pin in (self.pins or {}).items()}

    def _path(self, case: Case) -> Path:
        if case.dataset_ref not in self._paths:
            self._paths[case.dataset_ref] = dataset_path(self.data_root, case.dataset_ref)
        return self._paths[case.dataset_ref]


def resolve_data_root(suite_path: Path, configured: Path | None) -> Path:
    return (configured or find_data_root(suite_path)).resolve()
