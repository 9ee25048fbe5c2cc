"""The session of one pytest process. It exists only once there is something for it to do."""

import traceback
import warnings
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_wickra.errors import WickraWarning
from pytest_wickra.explain.words import for_terminal
from pytest_wickra.outcome import Outcome
from pytest_wickra.plugin import options
from pytest_wickra.plugin.calls import CALLS, CaseFailure, bare_message
from pytest_wickra.plugin.run_log import CODE_RECORDS, HELD_BACK, OUTCOMES
from pytest_wickra.plugin.selection import is_only_configured
from pytest_wickra.session import Session
from pytest_wickra.settings import Options
from pytest_wickra.store import Claims, Store
from pytest_wickra.store.folder import Unclaimed
from pytest_wickra.support.layout import any_parameters

_PLUGIN_NAME = "wickra-runner"


class ModuleStore(Store):
    def _orphaned_files(self, claims: Claims) -> Iterator[Unclaimed]:
        """Only the files of tests: `test_x.py` and `test_x.json` would share the folder."""
        files = self.folder.unclaimed(claims.ids | claims.unfinished_tests)
        fileless = claims.deselected_tests - {file.test for file in files}
        if all(map(self.folder.has_file, fileless)):  # Or else one of them may have been renamed.
            for file in files:
                names = file.test, any_parameters(file.test)
                if file.test and claims.unfinished_tests.isdisjoint(names):
                    yield file


class PytestSession(Session):
    def _open_store(self, path: Path) -> Store:
        if path.suffix == ".py":
            return ModuleStore(path, self.settings.variant)
        return super()._open_store(path)


class Runner:
    def __init__(self, config: pytest.Config) -> None:
        chosen = Options(
            bless=config.option.wickra_bless,
            bless_only=options.kinds_to_bless(config),
            bless_is_configured=is_only_configured(config, "--wickra-bless"),
            relock=config.option.wickra_relock,
            prune=config.option.wickra_prune,
            checks=options.check_options(config),
            with_charts=options.output_path(config, "wickra_html") is not None,
            isolates_imports=False,
            root=config.rootpath,
            memory_file=_memory_file(config),
            started=config.stash[options.STARTED],
            test_files=tuple(config.getini("python_files")),
            pytest_flags=options.flags_to_repeat(config),
        )
        self.session = PytestSession(options.read_settings(config), chosen)
        self._warned: set[tuple[str, str]] = set()
        # By suite, or by a test's case: the fixtures that it shares with other items.
        self.shared_fixtures: dict[str, set[object]] = {}
        # Any report that is made meanwhile is that of a subtest, and not yet the test's outcome.
        self._is_within_test = False
        config.add_cleanup(self.session.close)

    @classmethod
    def of(cls, config: pytest.Config) -> "Runner":
        runner: Runner | None = config.pluginmanager.get_plugin(_PLUGIN_NAME)
        if runner is None:
            runner = cls(config)
            config.pluginmanager.register(runner, _PLUGIN_NAME)
        return runner

    def warn(self, outcome: Outcome, path: Path, line: int) -> Outcome:
        """Each text once per process, however many cases share a dataset."""
        for text in outcome.warnings:
            if (outcome.suite, text) not in self._warned:
                try:
                    warnings.warn_explicit(WickraWarning(for_terminal(text)), None, str(path), line)
                except WickraWarning as warning:
                    if text not in outcome.doubts:
                        cause = text.removeprefix(f"{outcome.id}: ")
                        return outcome.error(f"{cause} (a warning that your filters make an error)")
                    warnings.showwarning(warning, WickraWarning, str(path), line)
                self._warned.add((outcome.suite, text))
        return outcome

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        if log := item.stash.get(CALLS, None):  # A plugin is retrying it.
            log.start_attempt()
        return (yield)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        self._is_within_test = True
        try:
            yield
        finally:
            self._is_within_test = False
        if log := item.stash.get(CALLS, None):
            log.raise_if_caught()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Outcomes ride on reports, which reach the controller even if the worker dies next."""
        report = yield
        outcomes, log = [], item.stash.get(CALLS, None)
        is_verdict = report.when == "call" or (report.when == "setup" and not report.passed)
        if is_verdict and (take_outcome := getattr(item, "take_wickra_outcome", None)):
            outcomes.append(take_outcome(report))
        if log and report.failed and call.excinfo and isinstance(call.excinfo.value, CaseFailure):
            log.note_shown()
            report.longrepr = _at_line_of_call(item, call.excinfo)
        if log:
            outcomes += [] if self._is_within_test else log.settle(report)
            log.hide_secrets(report)
        if outcomes:
            texts = {each.key: msgspec.json.encode(each).decode() for each in outcomes}
            setattr(report, OUTCOMES, texts)
        if report.when == "teardown":
            self._after_teardown(item, call, report)
        return report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output[CODE_RECORDS] = msgspec.json.encode(self.session.code_records)

    def _after_teardown(
        self, item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport
    ) -> None:
        """One that failed holds back the bless of all that ran under the fixture which raised."""
        keys = [key] if (key := getattr(item, "wickra_key", None)) else []
        if log := item.stash.get(CALLS, None):
            keys += log.end_attempt()
            if isinstance(item, pytest.Function):
                self.shared_fixtures |= dict.fromkeys(keys, shared_fixtures(item))
        if report.failed and call.excinfo:
            raised = _fixtures_that_raised(call.excinfo.value)
            keys += [key for key, shared in self.shared_fixtures.items() if shared & raised]
            cause = call.excinfo.exconly().partition("\n")[0]
            setattr(report, HELD_BACK, dict.fromkeys(keys, cause))


def shared_fixtures(item: pytest.Function) -> set[Any]:
    """The definitions of the item's fixtures that outlive it."""
    by_name = item._fixtureinfo.name2fixturedefs
    return {each for found in by_name.values() for each in found if each.scope != "function"}


def _fixtures_that_raised(error: BaseException) -> set[Any]:
    """Each fixture's finalizers run in a method of its definition, so the traceback has it."""
    owners = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    definitions = [owner for owner in owners if type(owner).__name__ == "FixtureDef"]
    inner = map(_fixtures_that_raised, getattr(error, "exceptions", ()))
    return set(definitions[-1:]).union(*inner)


def _at_line_of_call(item: pytest.Item, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:
    """Shown as that of a suite's case: a frame of data among the test's arguments would bury it."""
    lines = [entry.lineno for entry in excinfo.traceback if entry.path == item.path]
    return bare_message(excinfo, item.path, (lines[-1] if lines else item.location[1] or 0) + 1)


def _memory_file(config: pytest.Config) -> Path | None:
    with suppress(OSError, AttributeError):  # pytest's cache may be read-only, or turned off.
        return config.cache.mkdir("wickra") / "passes.json"
    return None
