"""Whether a run is green. A green one costs a comparison of bytes; `explain` does the rest."""

from collections.abc import Iterator

from msgspec.structs import replace

from pytest_wickra.backtest import Run
from pytest_wickra.comparison import Comparison
from pytest_wickra.data.frames import LONE_TABLE
from pytest_wickra.explain.words import GAPS, listed
from pytest_wickra.model import Fingerprint, Inputs
from pytest_wickra.outcome import Outcome, Status
from pytest_wickra.wickra.strategy import indicator_types


def judge(run: Run, comparison: Comparison, needs_fingerprint: bool) -> Outcome:
    """Green takes the frozen report and its hash, every limit, and the very same data."""
    backtest, frozen = run.backtest, comparison.expectation
    problems = [*comparison.broken_rules, *comparison.lost_frames]
    if frozen.fingerprint:
        problems += _other_data(frozen.fingerprint, run.inputs)
    if refs := broken_pins(run, frozen.fingerprint):
        verb = "differ from their pins" if refs[1:] else "differs from its pin"
        problems.append(f"{listed(refs)} {verb} in MANIFEST.json")
    if frozen.gap and needs_fingerprint:
        problems.append(f"{GAPS[frozen.gap]}, which a strict run requires")

    status: Status = "draft" if frozen.is_draft else "failed"
    if comparison.matches and not problems:
        status = "reproduced" if comparison.hash == frozen.hash else "tolerated"
    return Outcome(
        **backtest.label.fields(),
        status=status,
        passed=comparison.passed,
        hash_match=comparison.hash_match,
        hash=comparison.hash,
        problems=problems,
        variant=frozen.variant,
        former_id=backtest.former_id,
        lock_gap=frozen.gap,
        has_tolerance=backtest.rules.tolerance is not None,
        breaks_limit=bool(comparison.broken_rules),
        indicators=indicator_types(run.inputs.params) if backtest.engine else [],
    )


def with_xfail(outcome: Outcome, reason: str) -> Outcome:
    """That of a backtest which is expected to fail."""
    if outcome.report_matches and not outcome.breaks_limit:
        return outcome  # It is red for its data alone, which is not what was expected.
    if outcome.is_red:
        return replace(outcome, status="xfailed", problems=[reason], lock_gap=None)
    problem = f'it reproduces, though its "xfail" says that it does not: {reason}'
    return replace(outcome, status="failed", problems=[problem], lock_gap=None)


def broken_pins(run: Run, recorded: Fingerprint | None) -> list[str]:
    """A pin covers a whole file, but what happens outside a window is nothing to its case."""
    if run.inputs.window and recorded and recorded.has_data_of(run.inputs):
        return []
    return list(dict.fromkeys(file.ref for file in run.loaded.files if file.breaks_pin))


def _other_data(recorded: Fingerprint, inputs: Inputs) -> Iterator[str]:
    if recorded.candles_digest != inputs.candles_digest:
        ref = inputs.dataset_ref or recorded.dataset_ref
        yield f"the candles of {ref} differ from those the case was frozen on"
    if names := recorded.other_tables(inputs):
        which = "" if names == [LONE_TABLE] else f" of {listed(names)}"
        yield f"the data{which} differs from what the case was frozen on"
