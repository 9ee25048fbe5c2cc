"""A suite file as a pytest collector."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pytest

from pytest_wickra.errors import EngineError, WickraError
from pytest_wickra.files import shown_path
from pytest_wickra.plugin.case_item import CaseItem
from pytest_wickra.plugin.check_items import check_items
from pytest_wickra.plugin.context import Context
from pytest_wickra.plugin.item import Subject
from pytest_wickra.plugin.terminal import for_terminal
from pytest_wickra.suite.load import load_suite
from pytest_wickra.suite.workspace import Workspace


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            context = Context.of(self.config)
            workspace = Workspace.around(load_suite(self.path), context.settings.data_root)
            specs = context.settings.engines_for(workspace.suite.engine)
            if self.config.option.wickra_bless and len(specs) > 1:
                raise EngineError("bless takes one engine; choose it with --wickra-engine")
        except (WickraError, pytest.UsageError) as error:
            where = f"{shown_path(self.path)}: " if isinstance(error, EngineError) else ""
            raise self.CollectError(for_terminal(f"{where}{error}")) from None
        self.add_marker("wickra")
        engines = [context.engines.get(spec) for spec in specs]
        for case in workspace.suite.cases:
            for engine in engines:
                subject = Subject(context, workspace, self.suite_label, case, engine, engines)
                yield CaseItem.about(subject, self)
                yield from check_items(subject, self)

    @cached_property
    def suite_label(self) -> str:
        """The path from the root folder, which a worker with its own copy of the tree shares."""
        try:
            return Path(os.path.relpath(self.path, self.config.rootpath)).as_posix()
        except ValueError:  # Another drive, on Windows.
            return self.path.as_posix()
