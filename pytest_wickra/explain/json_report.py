"""`--wickra-json`: the findings of a run, for machines."""

from collections.abc import Sequence
from typing import Any

import msgspec

from pytest_wickra.explain.finding import Finding
from pytest_wickra.explain.summary import failure_groups

FORMAT_VERSION = 1


def render(findings: Sequence[Finding], errors: Sequence[str], is_bless: bool) -> bytes:
    cases = [finding for finding in findings if finding.check is None]
    document = {
        "version": FORMAT_VERSION,
        "bless": is_bless,
        "total": len(cases),
        "reproduced": sum(finding.status in ("reproduced", "tolerated") for finding in cases),
        "blessed": sum(finding.status == "blessed" for finding in cases),
        "failed": sum(finding.is_red for finding in cases),
        "errors": errors,
        "groups": failure_groups(cases),
        "cases": [_without(finding, "chart", "check") for finding in cases],
        "checks": [_check(finding) for finding in findings if finding.check],
    }
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def _without(finding: Finding, *names: str) -> dict[str, Any]:
    return {
        key: value for key, value in msgspec.structs.asdict(finding).items() if key not in names
    }


def _check(finding: Finding) -> dict[str, Any]:
    names = ("suite", "id", "engine", "check", "status", "problems", "command")
    return {name: getattr(finding, name) for name in names}
