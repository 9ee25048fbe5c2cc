"""What the items of one pytest process share. It exists only once a suite has been found."""

from collections.abc import Generator

import pytest

from pytest_wickra.engines import EnginePool
from pytest_wickra.plugin import options
from pytest_wickra.plugin.recorder import DISTRUSTED, OUTCOME, RECORDER

_PLUGIN_NAME = "wickra-context"


class Context:
    def __init__(self, config: pytest.Config) -> None:
        self.settings = options.read_settings(config)
        self.checks = options.chosen_checks(config)
        self.fuzz_examples = options.fuzz_examples(config)
        self.wants_charts = options.output_path(config, "wickra_html") is not None
        self.engines = EnginePool()
        self.warned: set[str] = set()

    @classmethod
    def of(cls, config: pytest.Config) -> "Context":
        context: Context | None = config.pluginmanager.get_plugin(_PLUGIN_NAME)
        if context is None:
            context = cls(config)
            config.pluginmanager.register(context, _PLUGIN_NAME)
        return context

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Outcomes ride on reports, which reach the controller even if the worker dies next."""
        report = yield
        is_verdict = report.when == "call" or (report.when == "setup" and not report.passed)
        if is_verdict and (take_outcome := getattr(item, "take_wickra_outcome", None)):
            setattr(report, OUTCOME, take_outcome(report))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Only once a command has ended is it known whether it sent replies too many."""
        self.engines.close()
        names = [engine.spec.name for engine in self.engines if engine.has_replied_out_of_turn]
        if recorder := session.config.pluginmanager.get_plugin(RECORDER):
            recorder.distrusted.update(names)
        else:
            vars(session.config)["workeroutput"][DISTRUSTED] = names
