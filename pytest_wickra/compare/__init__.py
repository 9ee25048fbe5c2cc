"""An expectation, a report and a case's rules give the two checks. Runs nothing, reads nothing."""

from msgspec import Struct

from pytest_wickra.compare.compact import compact
from pytest_wickra.compare.limits import broken_limits
from pytest_wickra.compare.tolerance import first_excess
from pytest_wickra.expectation import Expectation
from pytest_wickra.report import Report
from pytest_wickra.report.canonical import encode, hash_bytes
from pytest_wickra.suite.model import Rules


class Comparison(Struct, frozen=True):
    expectation: Expectation
    rules: Rules
    passed: bool
    hash_match: bool
    # The new report's hash, its canonical form, and what bless would store: that, or compact.
    hash: str
    canonical: bytes
    frozen_form: bytes
    # The canonical form of the stored report.
    expected: bytes
    broken_limits: tuple[str, ...]
    # The first path that is beyond the tolerance.
    excess: str | None

    @property
    def matches(self) -> bool:
        """Whether the frozen report stands."""
        return self.passed and self.hash_match


def compare(expectation: Expectation, report: Report, rules: Rules) -> Comparison:
    canonical = report.canonical
    digest = hash_bytes(canonical)
    frozen_form = compact(canonical) if rules.freeze == "compact" else canonical
    expected = _canonical_form(expectation, frozen_form)
    passed, hash_match, excess = expected == frozen_form, digest == expectation.hash, None
    if rules.tolerance and not passed and not expectation.is_draft:
        excess = first_excess(expectation.report(), report.values, rules.tolerance)
        passed, hash_match = excess is None, hash_bytes(expected) == expectation.hash
    broken = broken_limits(report.values, rules.limits) if rules.limits else ()
    return Comparison(
        expectation,
        rules,
        passed,
        hash_match,
        digest,
        canonical,
        frozen_form,
        expected,
        broken,
        excess,
    )


def _canonical_form(expectation: Expectation, likely: bytes) -> bytes:
    """Bless writes canonical text, so what it wrote need not be parsed."""
    text = expectation.text()
    if text == likely or (expectation.provenance and hash_bytes(text) == expectation.hash):
        return text
    return encode(expectation.report())
