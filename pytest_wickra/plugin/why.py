"""`--wickra-why` at the end of a pytest run: its progress, and its proofs in the messages."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pytest

from pytest_wickra.explain.message import failure_message
from pytest_wickra.explain.words import for_terminal
from pytest_wickra.outcome import Outcome
from pytest_wickra.plugin.options import STARTED
from pytest_wickra.session import Session
from pytest_wickra.why import prove
from pytest_wickra.why.reruns import Invocation


def with_proofs(
    config: pytest.Config, session: Session, outcomes: Sequence[Outcome]
) -> list[Outcome]:
    """No verdict changes: a proof only adds to a red outcome, or to a blessed one."""
    terminal: Any = config.pluginmanager.get_plugin("terminalreporter")

    def show_progress(text: str) -> None:
        if terminal:
            if terminal._tw.width_of_current_line:  # The last of pytest's own progress.
                terminal.line("")
            terminal.line(for_terminal(f"wickra-why: {text}"))
            terminal.flush()

    cache = None
    with suppress(OSError, AttributeError):  # pytest's cache may be read-only, or turned off.
        cache = config.cache.mkdir("wickra") / "wheels"
    invocation = Invocation(
        arguments=list(map(str, config.invocation_params.args)),
        folder=config.invocation_params.dir,
        rootdir=config.rootpath,
        seconds=(time.time_ns() - config.stash[STARTED]) / 1e9,
        cache=cache,
        show_progress=show_progress,
    )
    proved = {
        each.key: each
        for each in prove(outcomes, session.settings.project, session.store, invocation)
    }
    messages = {
        _message(config, each): _message(config, proved[each.key])
        for each in outcomes
        if each.key in proved and each.is_red
    }
    for report in terminal.stats.get("failed", []) if terminal else ():
        _rewrite(report, messages)
    _rewrite_junit(config, messages)
    return [proved.get(each.key, each) for each in outcomes]


def _message(config: pytest.Config, outcome: Outcome) -> str:
    return for_terminal(failure_message(outcome, config.option.verbose))


def _rewrite(report: pytest.TestReport, messages: dict[str, str]) -> None:
    """pytest prints failures after this, from the reports that it has kept."""
    entries = getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", [])
    for entry in entries[-1:]:
        entry.lines = _replaced("\n".join(entry.lines), messages).split("\n")


def _rewrite_junit(config: pytest.Config, messages: dict[str, str]) -> None:
    """Its elements are complete by now, and are written after this."""
    plugins: set[Any] = config.pluginmanager.get_plugins()
    for plugin in plugins:
        for test in plugin.node_reporters_ordered if type(plugin).__name__ == "LogXML" else ():
            for failure in test.to_xml().iter("failure"):
                failure.text = _replaced(failure.text or "", messages)


def _replaced(text: str, messages: dict[str, str]) -> str:
    for old, new in messages.items():
        text = text.replace(old, new)
    return text
