"""Runs the check that a backtest's label names, and gives its outcome."""

from pytest_wickra.backtest import Backtest
from pytest_wickra.checks import run_check
from pytest_wickra.checks.subject import CheckResult, Subject
from pytest_wickra.model import Inputs
from pytest_wickra.outcome import Outcome
from pytest_wickra.settings import CheckOptions, Settings


def outcome_of_check(
    backtest: Backtest, inputs: Inputs, chosen: CheckOptions, settings: Settings
) -> Outcome:
    label, name = backtest.label, str(backtest.label.check)
    flags = [f"--wickra-check={name}"]
    if backtest.engine is None:
        result = CheckResult("skipped", "`verify` is only handed a result; use `run`")
    else:
        subject = Subject(inputs, backtest.engine, backtest.rules, chosen.cuts, settings.project)
        if name == "fuzz":
            from pytest_wickra.checks.fuzz import fuzz  # It imports hypothesis.

            result, variation = fuzz(subject, label.id, chosen, lambda n: backtest.load(n).inputs)
            flags = [f"--wickra-check={','.join(chosen.asked)}"] if chosen.asked else []
            flags.append(f"--wickra-variation={variation}")
        else:
            result = run_check(name, subject)
    if result.status != "skipped":
        return Outcome(
            **label.fields(),
            status=result.status,
            problems=result.message.splitlines(),
            coverage=result.coverage,
            command=None if result else backtest.command(name, flags),
        )
    # `stream` skips only where there is no twin to run, and `all` does not promise one.
    is_due = name != "stream" or name in chosen.asked
    if name in backtest.required_checks:
        problem = f"`{name}` is named in `checks`, but cannot run: {result.message}"
    elif settings.strict and is_due:
        problem = f"`{name}` skipped, which a strict run does not allow: {result.message}"
    else:
        return label.skipped(result.message)
    return Outcome(**label.fields(), status="failed", problems=[problem])
