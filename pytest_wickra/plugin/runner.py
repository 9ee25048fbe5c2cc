"""The session of one pytest process. It exists only once there is something for it to do."""

from collections.abc import Generator

import msgspec
import pytest

from pytest_wickra.plugin import options
from pytest_wickra.plugin.recorder import FINDING, HANDOVER, SPOILED
from pytest_wickra.plugin.selection import is_only_configured
from pytest_wickra.plugin.teardowns import fixtures_that_raised
from pytest_wickra.session import Options, Session

_PLUGIN_NAME = "wickra-runner"


class Runner:
    def __init__(self, config: pytest.Config) -> None:
        chosen = Options(
            bless=config.option.wickra_bless,
            bless_only=options.kinds_to_bless(config),
            bless_is_configured=is_only_configured(config, "--wickra-bless"),
            prune=config.option.wickra_prune,
            checks=options.check_options(config),
            with_charts=options.output_path(config, "wickra_html") is not None,
            isolates_imports=False,
            root=config.rootpath,
            pytest_flags=options.flags_to_repeat(config),
        )
        self.session = Session(options.read_settings(config), chosen)
        self.warned: set[tuple[str, str]] = set()
        # By suite: the fixtures that its items share with others.
        self.shared_fixtures: dict[str, set[object]] = {}
        config.add_cleanup(self._stop)

    @classmethod
    def of(cls, config: pytest.Config) -> "Runner":
        runner: Runner | None = config.pluginmanager.get_plugin(_PLUGIN_NAME)
        if runner is None:
            runner = cls(config)
            config.pluginmanager.register(runner, _PLUGIN_NAME)
        return runner

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Findings ride on reports, which reach the controller even if the worker dies next."""
        report = yield
        is_verdict = report.when == "call" or (report.when == "setup" and not report.passed)
        if is_verdict and (take_finding := getattr(item, "take_wickra_finding", None)):
            setattr(report, FINDING, take_finding(report))
        if report.when == "teardown" and report.failed and call.excinfo:
            raised = fixtures_that_raised(call.excinfo.value)
            keys = [suite for suite, shared in self.shared_fixtures.items() if shared & raised]
            keys += [key] if (key := getattr(item, "wickra_key", None)) else []
            cause = call.excinfo.exconly().partition("\n")[0]
            setattr(report, SPOILED, dict.fromkeys(keys, cause))
        return report

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output[HANDOVER] = msgspec.json.encode(self.session.stop())

    def _stop(self) -> None:
        self.session.stop()
