"""The session of one pytest process. It exists only once there is something for it to do."""

import warnings
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

from pytest_wickra.errors import WickraWarning
from pytest_wickra.finding import Finding
from pytest_wickra.plugin import options
from pytest_wickra.plugin.calls import CALLS, CaseFailure, bare_message
from pytest_wickra.plugin.recorder import FINDINGS, HANDOVER, SPOILED
from pytest_wickra.plugin.selection import is_only_configured
from pytest_wickra.plugin.teardowns import fixtures_that_raised, shared_fixtures
from pytest_wickra.plugin.terminal import for_terminal
from pytest_wickra.session import Options, Session

_PLUGIN_NAME = "wickra-runner"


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
        self.session = Session(options.read_settings(config), chosen)
        self._warned: set[tuple[str, str]] = set()
        # By suite, or by a test's case: the fixtures that it shares with other items.
        self.shared_fixtures: dict[str, set[object]] = {}
        # Any report that is made meanwhile is that of a subtest, and not yet the test's outcome.
        self._is_within_test = False
        config.add_cleanup(self._stop)

    @classmethod
    def of(cls, config: pytest.Config) -> "Runner":
        runner: Runner | None = config.pluginmanager.get_plugin(_PLUGIN_NAME)
        if runner is None:
            runner = cls(config)
            config.pluginmanager.register(runner, _PLUGIN_NAME)
        return runner

    def warn(self, finding: Finding, path: Path, line: int) -> Finding:
        """Each text once per process, however many cases share a dataset."""
        for text in finding.warnings:
            if (finding.suite, text) not in self._warned:
                try:
                    warnings.warn_explicit(WickraWarning(for_terminal(text)), None, str(path), line)
                except WickraWarning:
                    cause = text.removeprefix(f"{finding.id}: ")
                    return finding.as_error(
                        [f"{cause} (a warning that your filters make an error)"]
                    )
                self._warned.add((finding.suite, text))
        return finding

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Neither `except` nor a skip after a call of the fixture hides its failure."""
        __tracebackhide__ = True
        self._is_within_test = True
        try:
            yield
        except pytest.skip.Exception:
            _raise_if_red(item)
            raise
        finally:
            self._is_within_test = False
        _raise_if_red(item)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Findings ride on reports, which reach the controller even if the worker dies next."""
        report = yield
        findings, keys = [], [key] if (key := getattr(item, "wickra_key", None)) else []
        is_verdict = report.when == "call" or (report.when == "setup" and not report.passed)
        if is_verdict and (take_finding := getattr(item, "take_wickra_finding", None)):
            findings.append(take_finding(report))
        if log := item.stash.get(CALLS, None):
            keys += log.keys
            findings += [] if self._is_within_test else log.take(report)
            if report.when == "teardown" and keys and isinstance(item, pytest.Function):
                self.shared_fixtures |= dict.fromkeys(keys, shared_fixtures(item))
            _show_failure_of_call(item, call, report)
        if findings:
            texts = {f"{f.suite}::{f.name}": msgspec.json.encode(f).decode() for f in findings}
            setattr(report, FINDINGS, texts)
        if report.when == "teardown" and report.failed and call.excinfo:
            raised = fixtures_that_raised(call.excinfo.value)
            keys += [key for key, shared in self.shared_fixtures.items() if shared & raised]
            cause = call.excinfo.exconly().partition("\n")[0]
            setattr(report, SPOILED, dict.fromkeys(keys, cause))
        return report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output[HANDOVER] = msgspec.json.encode(self.session.stop())

    def _stop(self) -> None:
        self.session.stop()


def _raise_if_red(item: pytest.Item) -> None:
    __tracebackhide__ = True
    if log := item.stash.get(CALLS, None):
        log.raise_if_red()


def _show_failure_of_call(
    item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport
) -> None:
    """As that of a suite's case: a frame of data among the test's arguments would bury it."""
    if report.failed and call.excinfo and isinstance(call.excinfo.value, CaseFailure):
        lines = [entry.lineno for entry in call.excinfo.traceback if entry.path == item.path]
        line = lines[-1] if lines else item.location[1] or 0
        item.stash[CALLS].note_shown()
        report.longrepr = bare_message(call.excinfo, item.path, line + 1)


def _memory_file(config: pytest.Config) -> Path | None:
    with suppress(OSError, AttributeError):  # pytest's cache may be read-only, or turned off.
        return config.cache.mkdir("wickra") / "passes.json"
    return None
