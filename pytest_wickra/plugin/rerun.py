"""The process of one rerun for `--wickra-why`: pytest on some cases, writing nothing."""

import os
import pickle
import sys
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

import msgspec
import pytest
from msgspec.structs import replace

from pytest_wickra.backtest import Backtest
from pytest_wickra.code.imports import Project
from pytest_wickra.code.tracer import Tracer
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.attribute import with_old_params
from pytest_wickra.explain.words import printable
from pytest_wickra.outcome import Outcome
from pytest_wickra.plugin.calls import CALLS
from pytest_wickra.plugin.known_tests import name_in_module
from pytest_wickra.plugin.runner import PytestSession, Runner
from pytest_wickra.report import Report
from pytest_wickra.support.files import relative_path
from pytest_wickra.why.reruns import Job

# Whatever the flags and the configuration say, it is one process that only runs the cases.
_OPTIONS: dict[str, object] = {
    **dict.fromkeys(["wickra_bless", "wickra_relock", "wickra_prune", "wickra_bless_only"]),
    **dict.fromkeys(["wickra_case", "xmlpath", "usepdb", "trace", "pastebin", "maxfail"]),
    "log_file": os.devnull,
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "continue_on_collection_errors": True,
}
_WRITES = os.O_WRONLY | os.O_RDWR


class _NotingSession(PytestSession):
    """Notes the outcome of each case that is asked for, and lets its test go on."""

    job: Job

    def run(
        self,
        backtest: Backtest,
        report: Report | None = None,
        opened: Sequence[Path] = (),
        may_write: bool = True,
    ) -> Outcome:
        label = backtest.label
        if key := self.job.cases.get(label.suite, {}).get(label.name):
            try:
                outcome = self._without_explaining(backtest, report)
            except WickraError as error:
                outcome = label.error(str(error).partition("\n")[0])
            _append(self.job.outcomes_file, (key, outcome))
        return label.skipped("a rerun")

    def _without_explaining(self, backtest: Backtest, report: Report | None) -> Outcome:
        loaded = backtest.load(0)
        if report is None and backtest.engine:
            recorded = backtest.store.load(backtest.label.id, backtest.former_id).fingerprint
            if self.job.with_old_strategy and recorded:
                loaded = replace(
                    loaded, inputs=with_old_params(recorded, loaded.inputs) or loaded.inputs
                )
            report = backtest.engine.run(loaded.inputs)
        # With neither an engine nor code, no further run is made to explain it.
        return super().run(
            replace(backtest, engine=None, read_code=None, load=lambda _: loaded), report
        )


class _Rerun:
    def __init__(self, job: Job) -> None:
        self._job, self.tracer = job, Tracer(Path(job.copy))

    def tracing(self) -> AbstractContextManager[None]:
        return self.tracer.tracing() if self._job.trace_file else nullcontext()

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        vars(config.option).update(_OPTIONS, wickra_bless=False)
        return (yield)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        config = session.config
        config.pluginmanager.unregister(name="wickra-recorder")
        config.args = [
            str(path) for each in self._job.cases if (path := config.rootpath / each).exists()
        ]
        runner = Runner.of(config)
        runner.session = noting = _NotingSession(runner.session.settings, runner.session.options)
        noting.job = self._job
        config.add_cleanup(noting.close)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if self._keys(item)]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self.tracer.owners = tuple(self._keys(item))
        with self.tracing():  # Anew, since a plugin that measures coverage has its own tracer.
            result = yield
        if log := item.stash.get(CALLS, None):
            _append(self._job.secrets_file, log.secrets)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: "pytest.FixtureDef[Any]"
    ) -> Generator[None, Any, Any]:
        owners = self.tracer.owners
        self.tracer.owners = owners if fixturedef.scope == "function" else ()
        try:
            return (yield)
        finally:
            self.tracer.owners = owners

    def _keys(self, item: pytest.Item) -> list[str]:
        """Those of the wanted cases that it runs. A test's named call has its name after a dot."""
        name = printable(name_in_module(item))
        wanted = self._job.cases.get(relative_path(item.path, item.config.rootpath), {})
        return [key for each, key in wanted.items() if each == name or each.startswith(f"{name}.")]


class _IntoCopy:
    """Around an import hook that may lead to the real project, as an editable install's does."""

    def __init__(self, finder: Any, job: Job) -> None:
        self._finder, self._project, self._copy = finder, Project(Path(job.root)), job.copy

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if spec and spec.has_location and (file := self._project.label(str(spec.origin))):
            return spec_from_file_location(name, os.path.join(self._copy, file))
        return spec


def _guard_project(job: Job) -> None:
    """A full path leads past the copy: to a write in the work tree, or to a change not undone."""
    project, scratch = Project(Path(job.root)), Path(job.outcomes_file).parent
    undone_files = set(job.undone_files)

    def refuse(path: object, is_write: bool) -> None:
        if not isinstance(path, str | os.PathLike):
            return
        real = Path(os.path.realpath(os.fsdecode(path)))
        file = None if real.is_relative_to(scratch) else project.label(real)
        if file and is_write:
            raise PermissionError(f"a rerun may not write to the project's own {file}")
        if file in undone_files:
            raise PermissionError(f"{file} is read by its full path, so it cannot be undone")

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            refuse(arguments[0], is_write=bool(arguments[2] & _WRITES))
        elif event == "exec":  # A module's source is not opened if its bytecode is there.
            refuse(getattr(arguments[0], "co_filename", None), is_write=False)
        elif event in ("os.remove", "os.rename", "shutil.rmtree"):
            for path in arguments[:2]:
                refuse(path, is_write=True)

    sys.addaudithook(on_event)


def _append(path: str, value: object) -> None:
    """At once, since the next case may end the process."""
    with open(path, "ab") as file:
        file.write(msgspec.json.encode(value) + b"\n")


def main() -> None:
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=Job)
    sys.path[:] = job.import_path
    # The standard ones follow `sys.path`.
    sys.meta_path[:] = [
        each if each.__module__.startswith("_frozen_importlib") else _IntoCopy(each, job)
        for each in sys.meta_path
    ]
    _guard_project(job)
    rerun = _Rerun(job)
    with rerun.tracing():
        pytest.main(job.arguments, [rerun])
    if job.trace_file:
        Path(job.trace_file).write_bytes(pickle.dumps(rerun.tracer.values))


if __name__ == "__main__":
    main()
