"""A suite file as a pytest collector."""

from collections.abc import Iterator

import pytest

from pytest_wickra.errors import EngineError, WickraError
from pytest_wickra.plugin.item import WickraItem
from pytest_wickra.plugin.runner import Runner
from pytest_wickra.plugin.terminal import for_terminal
from pytest_wickra.suite.load import load_suite
from pytest_wickra.support.files import shown_path


class SuiteFile(pytest.File):
    is_wickra_suite = True

    def collect(self) -> Iterator[pytest.Item]:
        try:
            runner = Runner.of(self.config)
            jobs = runner.session.jobs(load_suite(self.path))
        except (WickraError, pytest.UsageError) as error:
            where = f"{shown_path(self.path)}: " if isinstance(error, EngineError) else ""
            raise self.CollectError(for_terminal(f"{where}{error}")) from None
        self.add_marker("wickra")
        for job in jobs:
            yield WickraItem.of(job, runner, self)
