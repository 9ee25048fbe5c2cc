"""`--wickra-bless-only`: which red cases a bless may touch."""

from collections.abc import Collection
from typing import get_args

from pytest_wickra.errors import WickraError, did_you_mean
from pytest_wickra.finding import Finding, Kind

KINDS = (*get_args(Kind), "draft")
# These speak of a case's form alone, so nobody who names them means to accept other data.
_OF_FORM = ("fields", "shape", "hash_edited", "expected_edited", "other_freeze", "other_exact")


def parse_kinds(text: str) -> frozenset[str]:
    kinds = text.replace(",", " ").split()
    for kind in kinds or [""]:
        if kind not in KINDS:
            hint = did_you_mean(kind, KINDS)
            raise WickraError(f"unknown kind {kind!r}{hint}; the kinds are {', '.join(KINDS)}")
    return frozenset(kinds)


def is_chosen(finding: Finding, kinds: Collection[str], breaks_pin: bool) -> bool:
    has_other_data = finding.causes.has_other_data if finding.causes else breaks_pin
    if finding.kind in _OF_FORM and has_other_data:
        return False
    return (finding.kind or finding.status) in kinds
