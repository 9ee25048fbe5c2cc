"""`--wickra-json`: the outcomes of a run, for machines."""

from collections.abc import Sequence
from typing import Any

import msgspec

from pytest_wickra.explain.summary import failure_groups
from pytest_wickra.outcome import Outcome, Verdict

FORMAT_VERSION = 1
_CHECK_KEYS = ("suite", "id", "engine", "check", "status", "problems", "command", "coverage")
_CASE_KEYS = (
    *("suite", "id", "engine", "status", "passed", "hash_match", "hash", "has_tolerance"),
    *("breaks_limit", "indicators", "problems", "hints", "causes", "command", "warnings"),
    *("variant", "former_id", "why"),
)
_DIFF_KEYS = ("kind", "divergence", "trades", "moves", "fields", "frames", "has_same_equity")


def render(verdict: Verdict, is_bless: bool) -> bytes:
    cases = verdict.cases
    document = {
        "version": FORMAT_VERSION,
        "bless": is_bless,
        "total": len(cases),
        "reproduced": sum(outcome.status in ("reproduced", "tolerated") for outcome in cases),
        "blessed": sum(outcome.status == "blessed" for outcome in cases),
        "failed": sum(outcome.is_red for outcome in cases),
        "skipped": sum(outcome.status == "skipped" for outcome in cases),
        "xfailed": sum(outcome.status == "xfailed" for outcome in cases),
        "errors": verdict.errors,
        "warnings": verdict.losses,
        "groups": failure_groups(cases),
        "cases": list(map(_case, cases)),
        "checks": [_with_keys(each, _CHECK_KEYS) for each in verdict.rows if each.check],
    }
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def _case(outcome: Outcome) -> dict[str, Any]:
    stale_lock = {"stale_lock": outcome.lock_gap == "stale"}
    return _with_keys(outcome, _CASE_KEYS) | _with_keys(outcome.diff, _DIFF_KEYS) | stale_lock


def _with_keys(source: object, keys: Sequence[str]) -> dict[str, Any]:
    return {key: getattr(source, key) for key in keys}
