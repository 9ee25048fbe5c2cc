"""A case on an engine, with the files around its suite."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from pytest_wickra.datasets import Dataset
from pytest_wickra.engines import Engine
from pytest_wickra.finding import Finding
from pytest_wickra.store import Store
from pytest_wickra.suite.data_root import dataset_path
from pytest_wickra.suite.model import Case, Suite
from pytest_wickra.suite.pins import Pins, matches_pin


@dataclass(frozen=True)
class OpenSuite:
    suite: Suite
    # The path from the session's root, which a worker with its own copy of the tree shares.
    label: str
    store: Store
    data_root: Path
    pins: Pins
    # All the engines that its cases run on.
    engines: list[Engine]
    _paths: dict[str, Path] = field(default_factory=dict)

    def dataset_path(self, case: Case) -> Path:
        if case.dataset_ref not in self._paths:
            self._paths[case.dataset_ref] = dataset_path(self.data_root, case.dataset_ref)
        return self._paths[case.dataset_ref]

    def breaks_pin(self, case: Case, dataset: Dataset) -> bool:
        pin = self.pins.get(case.dataset_ref)
        return pin is not None and not matches_pin(
            self.dataset_path(case), dataset.file_digest, pin
        )


class Job(Struct, frozen=True):
    source: OpenSuite
    case: Case
    engine: Engine
    # The name of a check, or "fuzz"; None to reproduce the case.
    check: str | None = None

    @property
    def line(self) -> int:
        return self.source.suite.lines[self.case.id]

    @property
    def has_other_engines(self) -> bool:
        return len(self.source.engines) > 1

    @property
    def name(self) -> str:
        """`id`, `id[engine]`, `id[check]` or `id[engine-check]`."""
        labels = [self.engine.spec.name] if self.has_other_engines else []
        labels += [self.check] if self.check else []
        return self.case.id + (f"[{'-'.join(labels)}]" if labels else "")

    def finding(self) -> Finding:
        """One that names the job, and is red until something is known."""
        return Finding(
            suite=self.source.label,
            id=self.case.id,
            engine=self.engine.spec.name,
            check=self.check,
            status="error",
            name=self.name,
            position=(self.line, self.source.engines.index(self.engine)),
            audit_id=self.engine.audit_id,
        )
