"""Writes the files that `--wickra-html` and `--wickra-json` ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pytest

from pytest_wickra.explain import json_report, page
from pytest_wickra.explain.finding import Finding
from pytest_wickra.files import atomic_write, shown_path
from pytest_wickra.plugin.options import output_path


@dataclass
class RunLog:
    """What a run has to say beside its cases' findings."""

    written: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        written = [f"wrote {path}" for path in dict.fromkeys(self.written)]
        return self.notes + written + [f"error: {error}" for error in self.errors]


def write_reports(config: pytest.Config, findings: Sequence[Finding], log: RunLog) -> None:
    for option, render in (("wickra_html", page.render), ("wickra_json", json_report.render)):
        if path := output_path(config, option):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as file:
                    file.write(render(findings, log.errors, config.option.wickra_bless))
                log.written.append(shown_path(path))
            except OSError as error:
                log.errors.append(f"{shown_path(path)} could not be written: {error.strerror}")
