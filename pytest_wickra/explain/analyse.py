"""Turns a comparison into a finding. A green one costs a few fields; only a red one is analysed."""

import json
import re
import traceback
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from pytest_wickra.compare import Comparison
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.causes import find_causes
from pytest_wickra.explain.chart import make_chart
from pytest_wickra.explain.data_changes import changed_data
from pytest_wickra.explain.diff import Difference, differences
from pytest_wickra.explain.divergence import first_divergence
from pytest_wickra.explain.kinds import (
    is_compact,
    kind_of_change,
    kind_without_comparing,
)
from pytest_wickra.explain.rounded_times import RoundedTimes, find_rounded_times
from pytest_wickra.explain.trades import align_trades
from pytest_wickra.explain.words import listed, tolerance_advice
from pytest_wickra.finding import MOST_LISTED, Change, Finding, Kind, Status, reproduces
from pytest_wickra.inputs import Inputs
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.report.names import METRICS, find_key
from pytest_wickra.report.view import ReportView
from pytest_wickra.run import Engine
from pytest_wickra.support.paths import EVERY, join_path

_ROWS_BEFORE_FIGURES = 2


def explain(
    subject: Finding,
    comparison: Comparison,
    inputs: Inputs | None = None,
    engine: Engine | None = None,
    other_problems: Sequence[str] = (),
    broken_pins: Sequence[str] = (),
    with_chart: bool = False,
) -> Finding:
    """`subject` names the case. Without inputs, or an engine to rerun them, less is said."""
    expectation, problems = comparison.expectation, list(comparison.broken_rules)
    problems += changed_data(expectation.provenance, inputs) if inputs else ()
    if broken_pins:
        verb = "differ from their pins" if broken_pins[1:] else "differs from its pin"
        problems.append(f"{listed(broken_pins)} {verb} in MANIFEST.json")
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
        lock_gap=expectation.gap,
        variant=expectation.variant,
        has_tolerance=comparison.rules.tolerance is not None,
        breaks_limit=bool(comparison.broken_rules),
        indicators=engine.tags(inputs.strategy) if engine and inputs else [],
        problems=problems,
    )
    if status == "failed":
        finding = _analyse(finding, comparison, inputs, engine, with_chart)
        if finding.causes and broken_pins:
            finding = replace(finding, causes=replace(finding.causes, breaks_pin=True))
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
    return ReportView(msgspec.json.decode(canonical), inputs.bar_times() if inputs else None)


def _analyse(
    finding: Finding,
    comparison: Comparison,
    inputs: Inputs | None,
    engine: Engine | None,
    with_chart: bool,
) -> Finding:
    causes, rerun = find_causes(comparison, inputs, engine)
    finding = replace(finding, causes=causes)
    kind = kind_without_comparing(comparison)
    if causes and causes.appended == "extended":
        kind = "extended"
    if kind not in (None, "expected_edited", "extended"):
        return replace(finding, kind=kind, hints=_hints(comparison, kind, inputs, engine))

    # The report of a rerun is what a compact case keeps only digests of.
    texts = [
        rerun if rerun and is_compact(comparison) else comparison.expected,
        comparison.with_old_exact or comparison.canonical,
    ]
    del rerun  # Like `texts` below: a long report is not kept beside its two parsed forms.
    rounding = find_rounded_times(comparison, inputs) if kind is None else None
    # Rounded times would make every trade look like another.
    if rounding and rounding.is_only_change:
        kind = "rounded_times"
    elif rounding:
        texts[1] = rounding.restored
    old, new = (_view(text, inputs) for text in texts)
    del texts
    found = list(differences(old.report, new.report))
    values = [difference for difference in found if not difference.is_field]
    aligned = None if kind == "rounded_times" else align_trades(old, new)
    trades, trade_time = (aligned.trades, aligned.first_time) if aligned else (None, None)
    if kind is None:
        shares_a_key = old.report.keys() & new.report.keys()
        kind = kind_of_change(found, aligned, new.trades_key) if shares_a_key else "values"
    if trade_time is not None:
        # Row by row, trades that have shifted would drown what really moved.
        values = [difference for difference in values if difference.steps[0] != new.trades_key]
    divergence = first_divergence(values, trade_time, old, new)
    has_metrics = find_key(new.report, METRICS) is not None
    return replace(
        finding,
        kind=kind,
        hints=[*_rounding_hints(rounding), *_hints(comparison, kind, inputs, engine)],
        divergence=divergence,
        trades=trades,
        moves=[d.as_change() for d in _ranked(values, has_metrics)[:MOST_LISTED]],
        fields=_fields(found)[:MOST_LISTED],
        chart=make_chart(old, new, divergence, trades) if with_chart else None,
    )


def _ranked(values: list[Difference], has_metrics: bool) -> list[Difference]:
    """The largest first, except that rows do not crowd out the figures that sum a report up."""
    by_size = sorted(values, key=lambda each: (each.is_noise, each.what == "block", -each.size))
    rows = [each for each in by_size if each.is_in_rows and not each.is_noise]
    demoted = set(map(id, rows if has_metrics else rows[_ROWS_BEFORE_FIGURES:]))
    return sorted(by_size, key=lambda each: (each.is_noise, id(each) in demoted))


def _fields(found: list[Difference]) -> list[Change]:
    """A field that came or went in many rows is named once, as `trades[*].note`."""
    fields = {}
    for difference in found:
        if difference.is_field:
            path = join_path(EVERY if type(step) is int else step for step in difference.steps)
            fields[path, difference.what] = replace(difference.as_change(), path=path)
    return list(fields.values())


def _rounding_hints(rounding: RoundedTimes | None) -> list[str]:
    if rounding is None:
        return []
    return [
        f"the engine was given the time {rounding.given} and reported {rounding.reported}, the "
        "nearest double, as JSON.parse would; times must stay 64-bit integers, in and out",
        "nothing else differs: with its times put back, this is the frozen report"
        if rounding.is_only_change
        else "the differences above are those that remain with the times put back",
    ]


def _hints(
    comparison: Comparison, kind: Kind, inputs: Inputs | None, engine: Engine | None
) -> list[str]:
    rules, frozen, hints = comparison.rules, comparison.expectation, []
    if kind == "shape":
        edit = "" if frozen.blessed_hash == frozen.hash else ", unless `expected_hash` was edited"
        return [f"a series by label has become a list of its rows, or the reverse{edit}"]
    if kind in (
        "extended",
        "same_report",
        "within_tolerance",
        "hash_edited",
        "other_freeze",
        "other_exact",
    ):
        return []
    # `or`, since `text` copies the report at the moment when most memory is in use.
    has_own_hash = frozen.hash == hash_bytes(comparison.expected) or (
        frozen.hash == hash_bytes(frozen.text())
    )
    if kind != "expected_edited" and not has_own_hash and not is_compact(comparison):
        hints.append("`expected` no longer has its own hash: the case was also edited by hand")
    if excess := comparison.excess:
        hints.append(f"first beyond the tolerance: {excess.path}")
        if excess.is_guessed:
            key = json.dumps(re.sub(r"\[\d+]", "[*]", excess.path), ensure_ascii=False)
            hints.append(
                "that looks like a time or a count, which stays exact; "
                f'if it is not, add {key}: {{"rel": ...}} to the tolerance'
            )
    elif kind == "noise":
        hints.append(f"to allow for this, give the case {tolerance_advice(comparison)}")
    tags = engine.platform_dependent_tags(inputs.strategy) if engine and inputs else []
    if tags and rules.tolerance is None:
        verb = "call" if tags[1:] else "calls"
        hints.append(f"{', '.join(tags)} {verb} the platform's math library: last bits may vary")
    return hints
