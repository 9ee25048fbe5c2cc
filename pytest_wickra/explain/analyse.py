"""Turns a run into a finding. A green run costs a few fields; only a red one is compared."""

import traceback
from functools import reduce

import msgspec
from msgspec.structs import replace

from pytest_wickra.canonical import hash_bytes
from pytest_wickra.engines.indicators import indicator_types, platform_math_types
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.causes import find_causes
from pytest_wickra.explain.curves import make_chart
from pytest_wickra.explain.diff import Difference, differences
from pytest_wickra.explain.divergence import first_divergence
from pytest_wickra.explain.finding import MOST_LISTED, Change, Finding, Kind, Status, Trades
from pytest_wickra.explain.trades import align_trades
from pytest_wickra.paths import EVERY, child_path
from pytest_wickra.runner import Run
from pytest_wickra.runner.compact import BLOCKS
from pytest_wickra.suite.model import Case


def explain(run: Run, suite: str, *, with_chart: bool = False) -> Finding:
    case, evaluation, problems = run.case, run.evaluation, run.problems
    status: Status = "draft" if case.is_draft else "failed"
    if evaluation.passed and evaluation.hash_match and not problems:
        status = "reproduced" if evaluation.hash == case.expected_hash else "tolerated"
    finding = Finding(
        suite=suite,
        id=case.id,
        engine=run.engine.spec.name,
        status=status,
        passed=evaluation.passed,
        hash_match=evaluation.hash_match,
        hash=evaluation.hash,
        has_tolerance=case.tolerance is not None,
        stale_lock=run.workspace.has_stale_lock(case),
        breaks_limit=bool(evaluation.broken_limits),
        indicators=indicator_types(case.strategy),
        problems=list(problems),
    )
    if status == "failed":
        return _compare(run, finding, with_chart)
    if status == "draft" and with_chart:
        chart = make_chart({}, run.result.recomputed, run.dataset.candles, None)
        return replace(finding, chart=chart)
    return finding


def explain_error(error: WickraError, suite: str, case_id: str, engine: str) -> Finding:
    """The cause, and the user's own frames where it was their code that raised."""
    problems = str(error).splitlines()
    if error.__cause__ is not None and error.__cause__.__traceback__ is not None:
        problems += "".join(traceback.format_exception(error.__cause__)).splitlines()
    return Finding(
        suite=suite,
        id=case_id,
        engine=engine,
        status="error",
        passed=False,
        hash_match=False,
        hash="",
        problems=problems,
    )


def tolerance_advice(case: Case) -> str:
    advice = '"tolerance": {"rel": 1e-9, "abs": 1e-8}'
    return advice if case.freeze == "full" else f'{advice} and "freeze": "full"'


def _compare(run: Run, finding: Finding, with_chart: bool) -> Finding:
    causes, rerun = find_causes(run)
    finding = replace(finding, causes=causes)
    kind = _kind_without_comparing(run)
    if kind not in (None, "expected_edited"):
        return replace(finding, kind=kind)

    candles = run.dataset.candles
    is_compact = _is_frozen_compactly(run)
    # The old strategy's report is what a compact case keeps only digests of.
    old = msgspec.json.decode(rerun if rerun and is_compact else run.evaluation.expected)
    del rerun
    new = run.result.recomputed
    found = list(differences(old, new))
    values = [difference for difference in found if not difference.is_field]
    aligned = align_trades(old, new, like=int(candles.time[0]))
    trades, trade_time = (aligned.trades, aligned.first_time) if aligned else (None, None)
    kind = kind or (_kind_of_values(values, trades) if old.keys() & new.keys() else "values")
    if aligned and trade_time is not None:
        # Row by row, trades that have shifted would drown what really moved.
        values = [difference for difference in values if difference.steps[0] != aligned.key]
    divergence = first_divergence(values, trade_time, old, new, candles)
    chart = make_chart(old, new, candles, divergence) if with_chart else None
    return replace(
        finding,
        kind=kind,
        hints=_hints(run, kind, is_compact),
        divergence=divergence,
        trades=trades,
        moves=[d.as_change() for d in _ranked(values, "metrics" in new)[:MOST_LISTED]],
        fields=_fields(found)[:MOST_LISTED],
        chart=chart,
    )


def _is_frozen_compactly(run: Run) -> bool:
    return b'"%b":' % BLOCKS.encode() in run.evaluation.expected


def _kind_without_comparing(run: Run) -> Kind | None:
    evaluation = run.evaluation
    has_frozen_hash = evaluation.hash == run.case.expected_hash
    if evaluation.passed and evaluation.hash_match:
        return "same_report" if has_frozen_hash else "within_tolerance"
    if not has_frozen_hash:
        return "hash_edited" if evaluation.passed else None
    wants_compact = evaluation.frozen_form != evaluation.canonical
    return "other_freeze" if _is_frozen_compactly(run) != wants_compact else "expected_edited"


def _kind_of_values(values: list[Difference], trades: Trades | None) -> Kind:
    if not values:
        return "fields"
    if all(difference.is_noise for difference in values):
        return "noise"
    if trades is None:
        is_resized = any(d.steps == ("trades",) and d.what == "resized" for d in values)
        return "trades" if is_resized else "values"
    if not trades.old == trades.new == trades.same_timing:
        return "trades"
    moves_a_number = any(type(difference.new) is not str for difference in values)
    return "accounting" if moves_a_number and trades.new else "values"


def _ranked(values: list[Difference], has_metrics: bool) -> list[Difference]:
    """The largest first. Where a report sums itself up in metrics, those lead its arrays' rows."""

    def rank(difference: Difference) -> tuple[bool, bool, float]:
        is_row = difference.first is not None or int in map(type, difference.steps)
        return (
            difference.is_noise,
            difference.what == "block" or (has_metrics and is_row),
            -difference.size,
        )

    return sorted(values, key=rank)


def _fields(found: list[Difference]) -> list[Change]:
    """A field that came or went in many rows is named once, as `trades[*].note`."""
    fields = {}
    for difference in found:
        if difference.is_field:
            path = reduce(
                child_path, (EVERY if type(s) is int else s for s in difference.steps), ""
            )
            fields[path, difference.what] = replace(difference.as_change(), path=path)
    return list(fields.values())


def _hints(run: Run, kind: Kind, is_compact: bool) -> list[str]:
    case, hints = run.case, []
    is_intact = is_compact or hash_bytes(run.evaluation.expected) == case.expected_hash
    if kind != "expected_edited" and not is_intact:
        hints.append("`expected` no longer has its own hash: the case was also edited by hand")
    if run.evaluation.excess is not None:
        hints.append(f"first beyond the tolerance: {run.evaluation.excess}")
    elif kind == "noise":
        hints.append(f"to allow for this, give the case {tolerance_advice(case)}")
    if case.tolerance is None and (types := platform_math_types(case.strategy)):
        hints.append(f"{', '.join(types)} calls the platform's math library: last bits may vary")
    return hints
