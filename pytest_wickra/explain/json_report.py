"""`--wickra-json`: the findings of a run, for machines."""

from collections.abc import Sequence
from typing import Any

import msgspec

from pytest_wickra.explain.summary import failure_groups
from pytest_wickra.finding import Finding, Verdict

FORMAT_VERSION = 1
_CHECK_KEYS = ("suite", "id", "engine", "check", "status", "problems", "command", "coverage")
_CASE_KEYS = (
    *("suite", "id", "engine", "status", "passed", "hash_match", "hash", "has_tolerance"),
    *("stale_lock", "breaks_limit", "indicators", "kind", "problems", "hints", "causes"),
    *("divergence", "trades", "moves", "fields", "command", "warnings", "variant"),
)


def render(verdict: Verdict, is_bless: bool) -> bytes:
    cases = verdict.cases
    document = {
        "version": FORMAT_VERSION,
        "bless": is_bless,
        "total": len(cases),
        "reproduced": sum(finding.status in ("reproduced", "tolerated") for finding in cases),
        "blessed": sum(finding.status == "blessed" for finding in cases),
        "failed": sum(finding.is_red for finding in cases),
        "skipped": sum(finding.status == "skipped" for finding in cases),
        "xfailed": sum(finding.status == "xfailed" for finding in cases),
        "errors": verdict.errors,
        "warnings": verdict.losses,
        "groups": failure_groups(cases),
        "cases": [_with_keys(finding, _CASE_KEYS) for finding in cases],
        "checks": [_with_keys(each, _CHECK_KEYS) for each in verdict.findings if each.check],
    }
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def _with_keys(finding: Finding, keys: Sequence[str]) -> dict[str, Any]:
    return {key: getattr(finding, key) for key in keys}
