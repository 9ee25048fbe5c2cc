"""Runs a check by its name."""

from pytest_wickra.checks.fills import find_problems as fills
from pytest_wickra.checks.ledger import find_problems as ledger
from pytest_wickra.checks.lookahead import check as lookahead
from pytest_wickra.checks.repeat import find_problems as repeat
from pytest_wickra.checks.stream import find_problems as stream
from pytest_wickra.checks.subject import CheckResult, Subject
from pytest_wickra.checks.warmup import find_problems as warmup
from pytest_wickra.errors import CannotCheck

_CHECKS = {
    "repeat": repeat,
    "stream": stream,
    "ledger": ledger,
    "fills": fills,
    "warmup": warmup,
}


def run_check(name: str, subject: Subject) -> CheckResult:
    try:
        if name == "lookahead":
            return lookahead(subject)
        problems = _CHECKS[name](subject)
    except CannotCheck as reason:
        return CheckResult("skipped", str(reason))
    return CheckResult("failed" if problems else "passed", "\n".join(problems))
