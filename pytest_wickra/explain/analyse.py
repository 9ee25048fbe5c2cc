"""Turns a comparison into a finding. A green one costs a few fields; only a red one is analysed."""

import traceback
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from pytest_wickra.compare import Comparison
from pytest_wickra.compare.compact import BLOCKS
from pytest_wickra.engines import Engine
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.causes import candles_changed, find_causes
from pytest_wickra.explain.chart import make_chart
from pytest_wickra.explain.diff import Difference, differences
from pytest_wickra.explain.divergence import first_divergence
from pytest_wickra.explain.trades import align_trades
from pytest_wickra.explain.words import tolerance_advice
from pytest_wickra.finding import MOST_LISTED, Change, Finding, Kind, Status, TradeDiff, reproduces
from pytest_wickra.inputs import Inputs
from pytest_wickra.paths import EVERY, join_path
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.report.names import METRICS, find_key
from pytest_wickra.report.view import ReportView


def explain(
    subject: Finding,
    comparison: Comparison,
    inputs: Inputs | None = None,
    engine: Engine | None = None,
    other_problems: Sequence[str] = (),
    with_chart: bool = False,
) -> Finding:
    """`subject` names the case. Without inputs, or an engine to rerun them, less is said."""
    expectation, problems = comparison.expectation, list(comparison.broken_limits)
    if inputs and candles_changed(expectation, inputs):
        ref = inputs.dataset_ref
        problems.append(f"the candles of {ref} differ from those the case was frozen on")
    problems += other_problems
    status: Status = "draft" if expectation.is_draft else "failed"
    if reproduces(comparison.passed, comparison.hash_match, problems):
        status = "reproduced" if comparison.hash == expectation.hash else "tolerated"
    finding = replace(
        subject,
        status=status,
        passed=comparison.passed,
        hash_match=comparison.hash_match,
        hash=comparison.hash,
        has_tolerance=comparison.rules.tolerance is not None,
        breaks_limit=bool(comparison.broken_limits),
        indicators=engine.tags(inputs.strategy) if engine and inputs else [],
        problems=problems,
    )
    if status == "failed":
        return _analyse(finding, comparison, inputs, engine, with_chart)
    if status == "draft" and with_chart:
        return replace(finding, chart=make_chart(None, _view(comparison.canonical, inputs), None))
    return finding


def explain_error(subject: Finding, error: WickraError) -> Finding:
    """The cause, and the user's own frames where it was their code that raised."""
    problems = str(error).splitlines()
    if error.__cause__ is not None and error.__cause__.__traceback__ is not None:
        problems += "".join(traceback.format_exception(error.__cause__)).splitlines()
    return subject.as_error(problems)


def _view(canonical: bytes, inputs: Inputs | None) -> ReportView:
    return ReportView(msgspec.json.decode(canonical), inputs.candles if inputs else None)


def _analyse(
    finding: Finding,
    comparison: Comparison,
    inputs: Inputs | None,
    engine: Engine | None,
    with_chart: bool,
) -> Finding:
    causes, rerun = find_causes(comparison, inputs, engine)
    finding = replace(finding, causes=causes)
    kind = _kind_without_comparing(comparison)
    if kind not in (None, "expected_edited"):
        return replace(finding, kind=kind)

    # The old strategy's report is what a compact case keeps only digests of.
    old = _view(rerun if rerun and _is_compact(comparison) else comparison.expected, inputs)
    del rerun
    new = _view(comparison.canonical, inputs)
    found = list(differences(old.report, new.report))
    values = [difference for difference in found if not difference.is_field]
    aligned = align_trades(old.trades, new.trades)
    trades, trade_time = (aligned.trades, aligned.first_time) if aligned else (None, None)
    if kind is None:
        shares_a_key = old.report.keys() & new.report.keys()
        kind = _kind_of_values(values, trades, new.trades_key) if shares_a_key else "values"
    if trade_time is not None:
        # Row by row, trades that have shifted would drown what really moved.
        values = [difference for difference in values if difference.steps[0] != new.trades_key]
    divergence = first_divergence(values, trade_time, old, new)
    has_metrics = find_key(new.report, METRICS) is not None
    return replace(
        finding,
        kind=kind,
        hints=_hints(comparison, kind, inputs, engine),
        divergence=divergence,
        trades=trades,
        moves=[d.as_change() for d in _ranked(values, has_metrics)[:MOST_LISTED]],
        fields=_fields(found)[:MOST_LISTED],
        chart=make_chart(old, new, divergence) if with_chart else None,
    )


def _is_compact(comparison: Comparison) -> bool:
    """Whether the stored report has digests in place of an array."""
    return b'"%b":' % BLOCKS.encode() in comparison.expected


def _kind_without_comparing(comparison: Comparison) -> Kind | None:
    has_frozen_hash = comparison.hash == comparison.expectation.hash
    if comparison.matches:
        return "same_report" if has_frozen_hash else "within_tolerance"
    if not has_frozen_hash:
        return "hash_edited" if comparison.passed else None
    wants_compact = comparison.frozen_form != comparison.canonical
    return "other_freeze" if _is_compact(comparison) != wants_compact else "expected_edited"


def _kind_of_values(values: list[Difference], trades: TradeDiff | None, key: str | None) -> Kind:
    if not values:
        return "fields"
    if all(difference.is_noise for difference in values):
        return "noise"
    if trades is None:
        is_resized = any(d.steps == (key,) and d.what == "resized" for d in values)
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
            path = join_path(EVERY if type(step) is int else step for step in difference.steps)
            fields[path, difference.what] = replace(difference.as_change(), path=path)
    return list(fields.values())


def _hints(
    comparison: Comparison, kind: Kind, inputs: Inputs | None, engine: Engine | None
) -> list[str]:
    rules, hints = comparison.rules, []
    has_own_hash = hash_bytes(comparison.expected) == comparison.expectation.hash
    if kind != "expected_edited" and not has_own_hash and not _is_compact(comparison):
        hints.append("`expected` no longer has its own hash: the case was also edited by hand")
    if comparison.excess is not None:
        hints.append(f"first beyond the tolerance: {comparison.excess}")
    elif kind == "noise":
        hints.append(f"to allow for this, give the case {tolerance_advice(rules)}")
    tags = engine.platform_dependent_tags(inputs.strategy) if engine and inputs else []
    if tags and rules.tolerance is None:
        hints.append(f"{', '.join(tags)} calls the platform's math library: last bits may vary")
    return hints
