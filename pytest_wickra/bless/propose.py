"""The update policy: whether a case may be frozen, and what would be written for it."""

from collections.abc import Iterator

import msgspec

from pytest_wickra.canonical import hash_bytes
from pytest_wickra.checks.lint import strategy_doubts, strategy_mistakes
from pytest_wickra.engines.indicators import platform_math_types
from pytest_wickra.explain.analyse import tolerance_advice
from pytest_wickra.explain.diff import differences
from pytest_wickra.explain.words import change_phrase
from pytest_wickra.runner import Run
from pytest_wickra.runner.compact import compact
from pytest_wickra.suite.data_root import normal_ref
from pytest_wickra.suite.lock import Entry, LockedCandles, LockedEngine, lock_candles
from pytest_wickra.suite.model import Case, Limit, Suite

_LARGE_REPORT_BYTES = 1_000_000


class Proposal(msgspec.Struct, frozen=True):
    """What bless would write for one case. It holds no path, so a remote worker can make it."""

    id: str
    # The case as it was run. If the file says something else by now, the user's edit stays.
    seen_inputs: str
    seen_expectation: str
    entry: Entry
    candles: LockedCandles
    # Canonical text; None where the frozen report stands.
    expected: str | None
    pin: str | None


def refusals(run: Run) -> list[str]:
    """Why this run must not be frozen."""
    reasons = [f"limit broken: {breach}" for breach in run.evaluation.broken_limits]
    if not needs_freezing(run):
        return reasons
    if run.engine.is_built_in:
        reasons += strategy_mistakes(run.case.strategy)
    if run.evaluation.canonical == b"{}":
        reasons.append("the report is empty, so freezing it would pin nothing")
    return reasons or list(_failure_to_repeat(run))


def doubts(run: Run) -> Iterator[str]:
    """What deserves a second look in a case that is about to be frozen."""
    case, evaluation = run.case, run.evaluation
    trades = msgspec.json.decode(evaluation.canonical, type=_TradesOnly).trades
    is_meant_to_idle = case.limits.get("metrics.num_trades", Limit()).max == 0
    if trades == msgspec.Raw(b"[]") and not is_meant_to_idle:
        yield "the case makes no trades, so it pins very little"
    if len(evaluation.frozen_form) > _LARGE_REPORT_BYTES and case.freeze == "full":
        size = f"{len(evaluation.frozen_form) / 1e6:.1f} MB"
        smaller = f"{len(compact(evaluation.canonical)) / 1e3:,.0f} KB"
        yield f'the report takes {size}; "freeze": "compact" would keep it to {smaller}'
    if (declared := run.workspace.suite.engine) not in (None, run.engine.spec.name):
        yield f"frozen on {run.engine.spec.name}, though the suite's engine is {declared}"
    if run.engine.is_built_in:
        yield from strategy_doubts(case.strategy, run.dataset.candles)
        if case.tolerance is None and (types := platform_math_types(case.strategy)):
            yield (
                f"{', '.join(types)} calls the platform's math library, whose last bit differs "
                f"between platforms; consider {tolerance_advice(case)}"
            )


def needs_freezing(run: Run) -> bool:
    return not (run.evaluation.passed and run.evaluation.hash_match)


def propose(run: Run) -> Proposal | None:
    """None when the suite, the lock and the pins all say what they should."""
    case, workspace = run.case, run.workspace
    refreezes = needs_freezing(run)
    pins = workspace.pins
    needs_pin = run.breaks_pin or (pins is not None and normal_ref(case.dataset_ref) not in pins)
    is_listed = workspace.lock is not None and case.id in workspace.lock.cases
    entry = workspace.lock_entry(case) if is_listed else None
    if refreezes or entry is None or not _describes(entry, run):
        entry = Entry(
            expected_hash=run.evaluation.hash if refreezes else case.expected_hash,
            engine=LockedEngine(run.engine.spec.name, run.engine.version),
            dataset_ref=case.dataset_ref,
            candles=run.dataset.candles.digest,
            capital=case.capital,
            strategy=msgspec.Raw(msgspec.json.encode(case.strategy)),
        )
    elif not needs_pin:
        return None
    return Proposal(
        id=case.id,
        seen_inputs=inputs_digest(workspace.suite, case),
        seen_expectation=expectation_digest(case.expected_text(), case.expected_hash),
        entry=entry,
        candles=lock_candles(run.dataset.candles),
        expected=run.evaluation.frozen_form.decode() if refreezes else None,
        pin=run.dataset.file_digest if needs_pin else None,
    )


def inputs_digest(suite: Suite, case: Case) -> str:
    """Covers all that decides a case's report, or whether it may be frozen."""
    options = repr(suite.datasets.get(normal_ref(case.dataset_ref)))
    inputs = (case.strategy, case.dataset_ref, case.capital, case.freeze, case.tolerance)
    return hash_bytes(msgspec.json.encode((inputs, case.limits, suite.engine, options)))


def expectation_digest(expected_text: bytes, expected_hash: str) -> str:
    return hash_bytes(expected_text + expected_hash.encode())


class _TradesOnly(msgspec.Struct):
    trades: msgspec.Raw = msgspec.Raw(b"null")


def _describes(entry: Entry, run: Run) -> bool:
    """The engine is left out: a newer one that gives the same report rewrites nothing."""
    case = run.case
    locked = entry.frozen_strategy(), entry.capital, entry.dataset_ref
    return not run.candles_changed and locked == (case.strategy, case.capital, case.dataset_ref)


def _failure_to_repeat(run: Run) -> Iterator[str]:
    case = run.case
    again = run.engine.canonical_report(case.strategy, run.dataset.candles, case.capital)
    if again != run.evaluation.canonical:
        first = next(differences(run.result.recomputed, msgspec.json.decode(again)), None)
        detail = f": {change_phrase(first.as_change(), with_percent=False)}" if first else ""
        yield f"the case does not repeat: a second run gave another report{detail}"
