"""Why a backtest is red, or what a bless changed; and that as text, HTML and JSON.

`explain` adds three things to a red outcome: `changes`, what is new since the bless; `attribute`,
what reruns show of those; and `diff`, what moved in the report.
"""

import dataclasses
import re
import traceback

import msgspec
from msgspec.structs import replace

from pytest_wickra.backtest import Loaded, Run
from pytest_wickra.comparison import Comparison, kind_without_comparing
from pytest_wickra.errors import WickraError
from pytest_wickra.explain import words
from pytest_wickra.explain.attribute import attribute, view_of, without_appended_rows
from pytest_wickra.explain.code_history import CodeHistory
from pytest_wickra.explain.rounded_times import RoundedTimes, find_rounded_times
from pytest_wickra.outcome import Label, Outcome
from pytest_wickra.report.canonical import hash_bytes
from pytest_wickra.report.compact import is_compact
from pytest_wickra.report.diff import Diff, diff
from pytest_wickra.report.diff.chart import make_chart
from pytest_wickra.report.diff.kinds import Kind
from pytest_wickra.support.secrets import hide, secrets_in
from pytest_wickra.wickra.strategy import platform_math_types

# The report is the frozen one, or is so in another form.
_NEED_NO_HINT = (
    *("extended", "same_report", "within_tolerance"),
    *("hash_edited", "other_freeze", "other_exact"),
)


def explain(
    outcome: Outcome, run: Run, comparison: Comparison, history: CodeHistory, with_chart: bool
) -> Outcome:
    """For an outcome that has failed."""
    causes, old_report = None, None
    if recorded := comparison.expectation.fingerprint:
        causes, old_report = attribute(run, comparison, recorded, history)
    kind = kind_without_comparing(comparison)
    if causes and causes.appended == "extended":
        kind = "extended"
    if kind not in (None, "expected_edited", "extended"):
        hints = _hints(run, comparison, kind)
        return replace(outcome, causes=causes, diff=Diff(kind), hints=hints)

    # The report of a rerun is what a compact case keeps only digests of.
    then = old_report if old_report and is_compact(comparison.old.text) else comparison.old
    now = comparison.with_old_exact or comparison.beyond
    rounding = find_rounded_times(comparison, run.inputs) if kind is None else None
    # Rounded times would make every trade look like another.
    if rounding and rounding.is_only_change:
        kind = "rounded_times"
    elif rounding:
        now = dataclasses.replace(comparison.new, text=rounding.restored)
    old, new = view_of(then, run.inputs), view_of(now, run.inputs)
    moved = diff(old, new, with_trades=kind != "rounded_times", with_chart=with_chart)
    if kind is None and moved.kind == "noise" and causes and causes.has_other_data:
        kind = "values"  # Prices that were adjusted anew move returns by as little as noise does.
    moved = replace(moved, kind=kind or moved.kind)
    hints = [*_rounding_hints(rounding), *_hints(run, comparison, moved.kind)]
    return replace(outcome, causes=causes, diff=moved, hints=hints)


def with_first_chart(outcome: Outcome, run: Run, comparison: Comparison) -> Outcome:
    """For a draft, which has no curve to be compared with."""
    chart = make_chart(None, view_of(comparison.new, run.inputs), None)
    return replace(outcome, diff=Diff(chart=chart))


def explain_error(label: Label, error: WickraError, loaded: Loaded | None) -> Outcome:
    """The cause, and the user's own frames where it was their code that raised."""
    problems = str(error).splitlines()
    if error.__cause__ is not None and error.__cause__.__traceback__ is not None:
        problems += "".join(traceback.format_exception(error.__cause__)).splitlines()
    secrets = set(secrets_in(loaded.inputs.params)) if loaded else set()
    return label.error(*(hide(secrets, line) for line in problems))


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


def _hints(run: Run, comparison: Comparison, kind: Kind | None) -> list[str]:
    label, engine = run.backtest.label, run.backtest.engine
    frozen, hints = comparison.expectation, []
    if kind == "shape":
        edit = "" if frozen.blessed_hash == frozen.hash else ", unless `expected_hash` was edited"
        return [f"a series by label has become a list of its rows, or the reverse{edit}"]
    if kind in _NEED_NO_HINT:
        return []
    # `or`, since `text` copies the report at the moment when most memory is in use.
    has_own_hash = frozen.hash == hash_bytes(comparison.old.text) or (
        frozen.hash == hash_bytes(frozen.text())
    )
    if kind != "expected_edited" and not has_own_hash and not is_compact(comparison.old.text):
        hints.append("`expected` no longer has its own hash: the case was also edited by hand")
    if not engine and frozen.fingerprint and without_appended_rows(frozen.fingerprint, run.inputs):
        hints.append("rows were only appended; `wickra.run` could prove that the past is unchanged")
    if excess := comparison.excess:
        hints.append(f"first beyond the tolerance: {excess.path}")
        if excess.is_guessed:
            key = msgspec.json.encode(re.sub(r"\[\d+]", "[*]", excess.path)).decode()
            hints.append(
                "that looks like a time or a count, which stays exact; "
                f'if it is not, add {key}: {{"rel": ...}} to the tolerance'
            )
    elif kind == "noise":
        advice = words.tolerance_advice(label, comparison)
        hints.append(f"to allow for this, give the case {advice}")
    tags = platform_math_types(run.inputs.params) if engine else []
    if tags and comparison.rules.tolerance is None:
        verb = "call" if tags[1:] else "calls"
        hints.append(f"{', '.join(tags)} {verb} the platform's math library: last bits may vary")
    return hints
