"""An expectation, a report and a case's rules give the two checks. Runs nothing, reads nothing."""

from msgspec import Struct

from pytest_wickra.compare.compact import compact
from pytest_wickra.compare.limits import broken_limits
from pytest_wickra.compare.tolerance import Excess, first_excess, unknown_paths
from pytest_wickra.model import Expectation
from pytest_wickra.report import Report
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.report.rules import Rules


class Comparison(Struct, frozen=True):
    expectation: Expectation
    rules: Rules
    passed: bool
    hash_match: bool
    # The new report's hash, its canonical form, and what bless would store: that, or compact.
    hash: str
    canonical: bytes
    frozen_form: bytes
    # If `exact` has changed since the bless: the new report's canonical form as it was then.
    with_old_exact: bytes | None
    # The canonical form of the stored report.
    expected: bytes
    # Sentences on limits that are not met, and on paths of the tolerance that lead nowhere.
    broken_rules: list[str]
    # The first place that is beyond the tolerance.
    excess: Excess | None

    @property
    def matches(self) -> bool:
        """Whether the frozen report stands."""
        return self.passed and self.hash_match


def compare(expectation: Expectation, report: Report, rules: Rules) -> Comparison:
    broken = broken_limits(report.values, rules.limits) if rules.limits else []
    report = report.without(rules.ignore)
    canonical = report.encoded(rules.exact)
    digest = hash_bytes(canonical)
    frozen_form = compact(canonical) if rules.freeze == "compact" else canonical
    expected = _expected_form(expectation, frozen_form, rules.exact)
    passed, hash_match, excess = expected == frozen_form, digest == expectation.hash, None
    if rules.tolerance:
        broken += unknown_paths(report.values, rules.tolerance) if rules.tolerance.by_path else []
        if not passed and not expectation.is_draft:
            excess = first_excess(expectation.report(), report.values, rules.tolerance, rules.exact)
            passed, hash_match = excess is None, hash_bytes(expected) == expectation.hash
    was_exact = expectation.fingerprint.exact if expectation.fingerprint else rules.exact
    return Comparison(
        expectation=expectation,
        rules=rules,
        passed=passed,
        hash_match=hash_match,
        hash=digest,
        canonical=canonical,
        frozen_form=frozen_form,
        with_old_exact=None if was_exact == rules.exact else report.encoded(was_exact),
        expected=expected,
        broken_rules=broken,
        excess=excess,
    )


def canonical_form(report: Report, rules: Rules) -> bytes:
    """The bytes that a case with these rules hashes."""
    return report.without(rules.ignore).encoded(rules.exact)


def _expected_form(expectation: Expectation, likely: bytes, exact: bool) -> bytes:
    """Bless writes canonical text, so what it wrote need not be parsed."""
    text = expectation.text()
    if text == likely or (expectation.fingerprint and hash_bytes(text) == expectation.hash):
        return text
    return Report(expectation.report()).encoded(exact)
