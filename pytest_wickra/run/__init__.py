"""Engines: anything that turns inputs into a report. Each overrides what it knows better."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from pytest_wickra.code import Code, CodeReader
from pytest_wickra.errors import CannotCheck
from pytest_wickra.model import EngineVersion, Inputs
from pytest_wickra.report import Report
from pytest_wickra.settings.engine_spec import EngineSpec


class Engine(ABC):
    # Whether a run on the first bars of a series is the start of a run on all of them.
    ignores_series_length = False
    # Whether it runs the user's code in this process, and so can crash it.
    runs_user_code = False
    # Whether its results depend on code in the project, whose changes a failure should name.
    has_project_code = False
    # Whether Python's hash seed, and so the order of a set, can reach the report.
    may_use_hash_seed = True
    # Modules that are slow to import, and safe to fork once imported.
    libraries: tuple[str, ...] = ()

    def __init__(self, spec: EngineSpec) -> None:
        self.spec = spec

    @abstractmethod
    def run(self, inputs: Inputs) -> Report:
        """The report, or an EngineError or ReportError. The inputs are left as they were."""

    @abstractmethod
    def version(self) -> str | None:
        """None if the engine states none."""

    def name_and_version(self) -> EngineVersion | None:
        return EngineVersion(self.spec.name, self.version())

    def can_run(self, inputs: Inputs) -> bool:
        """Whether these inputs, which may be from an old record, mean anything to it."""
        return True

    def code(self, reader: CodeReader, inputs: Inputs) -> Code | None:
        """The project's code and the packages that a run uses; None if that is not known."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release what the engine holds."""

    def mistakes(self, inputs: Inputs) -> list[str]:
        """What the engine accepts but cannot be meant. Bless refuses these."""
        return []

    def warnings(self, inputs: Inputs) -> list[str]:
        """What bless should warn of."""
        return []

    def batch_and_stream(self) -> tuple["Engine", "Engine"]:
        """This engine for a whole series at once, and its twin that runs bar by bar."""
        raise CannotCheck("a cmd: engine is given the whole series and cannot run bar by bar")

    def factory(self) -> Callable[[], "Engine"]:
        """Makes this engine in another process, so it can be pickled."""
        return partial(type(self), self.spec)
