"""The lines that close a run: failures by cause, cases against engines, and the count."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pytest_wickra.data.frames import LONE_TABLE
from pytest_wickra.explain import words
from pytest_wickra.explain.code_lines import code_phrases
from pytest_wickra.explain.overview import is_figure
from pytest_wickra.explain.why_lines import why_phrase
from pytest_wickra.outcome import Coverage, Outcome, Verdict

_MOST_GROUPS = 15
_MOST_FILES_NAMED = 5
_LARGEST_FULL_MATRIX = 30


def closing_lines(verdict: Verdict, is_bless: bool, verbosity: int = 0) -> list[str]:
    lines = _bless_lines(verdict) if is_bless else _failure_lines(verdict, verbosity)
    lines += [
        *map(words.printable, verdict.notes),
        *file_lines("wrote", verdict.written),
        *file_lines("deleted", verdict.deleted),
    ]
    lines += run_problems(verdict)
    return [*lines, tally(verdict.rows, is_bless)] if verdict.cases else lines


def file_lines(verb: str, paths: Iterable[str]) -> Iterator[str]:
    """Many files of one folder take one line."""
    folders = defaultdict(list)
    for path in dict.fromkeys(paths):
        folders[posixpath.dirname(path)].append(path)
    for folder, files in folders.items():
        if len(files) > _MOST_FILES_NAMED:
            yield f"{verb} {len(files):,} files in {folder or '.'}"
        else:
            yield from (f"{verb} {path}" for path in files)


def run_problems(verdict: Verdict) -> list[str]:
    """What is wrong beside the cases."""
    return [*map(words.printable, verdict.losses), *(f"error: {error}" for error in verdict.errors)]


def _failure_lines(verdict: Verdict, verbosity: int) -> list[str]:
    groups = failure_groups(verdict.cases)
    if verbosity < 1 and len(groups) > _MOST_GROUPS:
        groups[_MOST_GROUPS:] = [f"and {len(groups) - _MOST_GROUPS} more causes (-v shows them)"]
    lines = [*_matrix(verdict.cases, verbosity), *groups, *notes(verdict.rows)]
    return list(map(words.printable, lines))


def _bless_lines(verdict: Verdict) -> list[str]:
    """A Markdown list item per changed case, for a pull request."""
    cases = verdict.cases
    lines = [
        f"- {words.code_span(f'{each.suite}::{each.id}')}: {_bless_phrase(each)}"
        for each in cases
        if each.status == "blessed"
    ]
    for outcome in cases:
        if outcome.is_red:
            why = (
                outcome.problems[0]
                if outcome.status in ("error", "refused")
                else words.headline(outcome)
            )
            lines.append(f"not frozen: {outcome.suite}::{outcome.id}: {why}")
    return list(map(words.printable, [*lines, *_check_counts(verdict.rows)]))


def _bless_phrase(outcome: Outcome) -> str:
    """In Markdown."""
    if outcome.kind is None:
        return f"new, hash {(outcome.hash or '')[:12]}"
    kind = words.KINDS[outcome.kind] if outcome.kind != "extended" else "extended"
    inputs = _changed_inputs(outcome, with_values=True)
    moved = outcome.diff
    in_trades = moved.trades.first[0].changes if moved.trades and moved.trades.first else []
    # Of a curve, where it ends says more than its largest move.
    listed = sorted(moved.moves, key=lambda change: not (is_figure(change) or change.final))
    shown = [change.final or change for change in listed] or moved.fields or in_trades
    moves = ", ".join(list(dict.fromkeys(map(words.change_phrase, shown)))[:3])
    details = f", but {outcome.problems[0]}" if outcome.report_matches else ""
    details += f", against {outcome.former_id}, which is gone" if outcome.former_id else ""
    details += (f" ({inputs})" if inputs else "") + (f"; {moves}" if moves else "")
    return kind + words.as_markdown(words.printable(details))


def tally(outcomes: Sequence[Outcome], is_bless: bool) -> str:
    statuses = Counter(outcome.status for outcome in outcomes if outcome.check is None)
    reproduced = statuses["reproduced"] + statuses["tolerated"]
    excused = excused_counts(outcomes)
    if is_bless:
        left = (
            statuses.total()
            - reproduced
            - sum(statuses[s] for s in ("blessed", "skipped", "xfailed"))
        )
        upgraded = sum(
            bool(each.proposal and each.proposal.is_upgrade)
            for each in outcomes
            if each.status in ("reproduced", "tolerated")
        )
        counts = f"{excused}{statuses['blessed']} blessed, "
        counts += f"{upgraded} upgraded, " * bool(upgraded) + f"{reproduced - upgraded} unchanged"
        return f"{counts}, {left} not frozen" if left else counts
    return f"{excused}{reproduced}/{statuses.total()} reproduced"


def excused_counts(outcomes: Sequence[Outcome]) -> str:
    """Such as `2 skipped, `, to stand before the count of the other cases."""
    counts = Counter(each.status for each in outcomes if each.is_excused and not each.check)
    return "".join(f"{number} {status}, " for status, number in sorted(counts.items()))


def notes(outcomes: Sequence[Outcome]) -> Iterator[str]:
    if tolerated := [outcome.id for outcome in outcomes if outcome.status == "tolerated"]:
        subject = words.count(len(tolerated), "case")
        yield f"{subject} within tolerance, not byte-exact: {words.clip(', '.join(tolerated), 200)}"
    yield from _check_counts(outcomes)


def failure_groups(cases: Sequence[Outcome]) -> list[str]:
    groups: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
    for outcome in cases:
        if outcome.is_red:
            groups[_origin(outcome), _cause(outcome)].append(outcome)
    has_several_origins = len({_origin(outcome) for outcome in cases if outcome.engine}) > 1
    lines = []
    for (origin, cause), reds in sorted(groups.items(), key=lambda group: -len(group[1])):
        where = origin if has_several_origins else ""
        engine, suspects = reds[0].engine, ""
        if cause.startswith("engine") and not (reds[0].causes and reds[0].causes.has_other_inputs):
            greens = [outcome for outcome in cases if outcome.is_green and outcome.engine == engine]
            # An engine other than the frozen one, and wrong everywhere, points at no indicator.
            is_upgrade = all(
                f.causes and f.causes.old_engine.startswith(f"{engine} ") for f in reds
            )
            suspects = _suspects(reds, greens) if is_upgrade or greens else ""
        lines.append(f"{words.count(len(reds), 'case')}{where}: {cause}{suspects}")
    return lines


def _origin(outcome: Outcome) -> str:
    if outcome.wording.origin:
        return f" {outcome.wording.origin}"
    return f" on {outcome.engine}" if outcome.engine else ""


def _cause(outcome: Outcome) -> str:
    if not outcome.engine:  # Nothing ran: the case is lost, or its worker is.
        return words.clip(outcome.problems[0], 160)
    if outcome.kind in ("hash_edited", "expected_edited", "other_freeze", "other_exact", None):
        return words.clip(words.headline(outcome), 160)
    if outcome.breaks_limit:
        return (
            "a limit is broken" if outcome.problems[0].startswith("limit") else outcome.problems[0]
        )
    if outcome.kind == "rounded_times":
        return words.headline(outcome)
    if inputs := _changed_inputs(outcome, with_values=False):
        return inputs
    if outcome.report_matches:
        return outcome.problems[0]
    return f"{words.headline(outcome)}, with {_blameless_inputs(outcome)}"


def _blameless_inputs(outcome: Outcome) -> str:
    """What is known of the inputs, where no change to them explains the failure."""
    if (causes := outcome.causes) is None:
        return "no lock entry"
    if causes.strategy:
        return f"a change to the {outcome.wording.params} that does not explain it"
    if causes.code and causes.code.file_count:
        return "no new change to what is tracked"
    if not causes.engine:
        return "code that is not tracked"
    return "no input changed" if causes.has_engine_version else "the same strategy and data"


def _changed_inputs(outcome: Outcome, with_values: bool) -> str:
    if outcome.why and outcome.why.proved:
        return why_phrase(outcome.why)
    if (causes := outcome.causes) is None:
        return ""
    changed = []
    if causes.engine != causes.old_engine:
        old, new = causes.old_engine, causes.engine
        if old.startswith(prefix := f"{outcome.engine} ") and new.startswith(prefix):
            old, new = old.removeprefix(prefix), new.removeprefix(prefix)
        changed.append(f"engine {old} → {new}")
    if causes.code and not outcome.report_matches:
        changed += code_phrases(causes.code)
    changed += [f"{key} changed" for key in causes.keys]
    names = [table.ref or table.old_ref or table.name for table in causes.changed_tables]
    if causes.data and causes.dataset != causes.old_dataset:
        changed.append(f"dataset {causes.old_dataset or 'none'} → {causes.dataset or 'none'}")
    elif causes.data:
        names.insert(0, causes.dataset)
    if names:
        verb = "extended" if outcome.kind == "extended" else "changed"
        where = "" if names == [LONE_TABLE] else f" in {words.listed(names, 3)}"
        changed.append(f"data {verb}{where}")
    if causes.strategy and causes.old_strategy_gives != "new":
        first, others = causes.strategy[0], words.and_more(causes.strategy, 1, lead=" ")
        what = words.change_phrase(first, with_percent=False) if with_values else first.path
        changed.append(f"{outcome.wording.params} changed at {what}{others}")
    return ", ".join(changed)


def _suspects(reds: Sequence[Outcome], greens: Sequence[Outcome]) -> str:
    """The fewest indicator types that cover the red cases, preferring those no green case uses."""
    if not all(outcome.indicators for outcome in reds):
        return ""
    green_uses = Counter(name for outcome in greens for name in outcome.indicators)
    users: dict[str, set[int]] = defaultdict(set)
    for number, outcome in enumerate(reds):
        for name in outcome.indicators:
            users[name].add(number)
    uncovered, named = set(range(len(reds))), []

    def suspicion(name: str) -> tuple[float, int]:
        covered = len(users[name] & uncovered)
        return covered / (covered + green_uses[name]) if covered else 0, covered

    while uncovered:
        best = max(sorted(users), key=suspicion)
        # Types that only ever fail together cannot be told apart.
        twins = [
            n for n in sorted(users) if (users[n], green_uses[n]) == (users[best], green_uses[best])
        ]
        named.append(" with ".join(twins))
        uncovered -= users[best]
    *most, last = sorted(named)
    listed = f"{', '.join(most)} or {last}" if most else last
    return f", {'it uses' if len(reds) == 1 else 'all use'} {listed}"


def _matrix(cases: Sequence[Outcome], verbosity: int) -> list[str]:
    """Cases against engines, when a case has run on more than one."""
    cases = [outcome for outcome in cases if outcome.has_other_engines]
    rows: dict[tuple[str, str], dict[str, Outcome]] = defaultdict(dict)
    for outcome in cases:
        rows[outcome.suite, outcome.id][outcome.engine] = outcome
    if len(rows) == len(cases):
        return []
    engines = list(dict.fromkeys(outcome.engine for outcome in cases if outcome.engine))
    shows_all = verbosity > 0 or len(rows) <= _LARGEST_FULL_MATRIX
    has_one_suite = len({suite for suite, _ in rows}) == 1
    table = [["case", *engines]]
    for (suite, case_id), row in rows.items():
        if shows_all or any(outcome.is_red for outcome in row.values()):
            name = case_id if has_one_suite else f"{suite}::{case_id}"
            table.append([name, *(_cell(row.get(engine)) for engine in engines)])
    by_engine = ([outcome for outcome in cases if outcome.engine == name] for name in engines)
    table.append(
        ["reproduced", *(f"{sum(f.is_green for f in own)}/{len(own)}" for own in by_engine)]
    )
    return words.aligned(table)


def _cell(outcome: Outcome | None) -> str:
    if outcome is None:
        return "-"
    return "ok" if outcome.is_green else outcome.status.upper()


def _check_counts(outcomes: Sequence[Outcome]) -> Iterator[str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in outcomes:
        if outcome.check:
            counts[outcome.check]["failed" if outcome.is_red else outcome.status] += 1
    for check, statuses in counts.items():
        yield f"{check}: " + ", ".join(f"{n} {status}" for status, n in sorted(statuses.items()))
        if covered := [f.coverage for f in outcomes if f.check == check and f.coverage]:
            yield f"{check} covered {_total(covered)}"


def _total(covered: Sequence[Coverage]) -> Coverage:
    return Coverage(
        cuts=sum(each.cuts for each in covered),
        decisions_cut=sum(each.decisions_cut for each in covered),
        decisions=sum(each.decisions for each in covered),
        unchanged_columns=tuple(sorted({c for each in covered for c in each.unchanged_columns})),
    )
