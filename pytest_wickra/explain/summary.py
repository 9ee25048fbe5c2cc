"""The lines that close a run: failures by cause, cases against engines, and the count."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pytest_wickra.data.frames import LONE_TABLE
from pytest_wickra.explain import words
from pytest_wickra.explain.code_lines import code_phrases
from pytest_wickra.finding import Causes, Coverage, Finding, Verdict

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
    return [*lines, tally(verdict.findings, is_bless)] if verdict.cases else lines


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
    lines = [*_matrix(verdict.cases, verbosity), *groups, *notes(verdict.findings)]
    return list(map(words.printable, lines))


def _bless_lines(verdict: Verdict) -> list[str]:
    """A Markdown list item per changed case, for a pull request."""
    cases = verdict.cases
    lines = [f"- `{f.suite}::{f.id}`: {_bless_phrase(f)}" for f in cases if f.status == "blessed"]
    for finding in cases:
        if finding.is_refrozen_unasked:
            lines.append(f"error: {finding.suite}::{finding.id}: {finding.problems[-1]}")
        elif finding.is_red:
            why = (
                finding.problems[0]
                if finding.status in ("error", "refused")
                else words.headline(finding)
            )
            lines.append(f"not frozen: {finding.suite}::{finding.id}: {why}")
    return list(map(words.printable, [*lines, *_check_counts(verdict.findings)]))


def _bless_phrase(finding: Finding) -> str:
    if finding.kind is None:
        return f"new, hash {(finding.hash or '')[:12]}"
    kind = "extended" if finding.kind == "extended" else words.headline(finding)
    inputs = _changed_inputs(finding, with_values=True)
    in_trades = finding.trades.first[0].changes if finding.trades and finding.trades.first else []
    moves = ", ".join(map(words.change_phrase, (finding.moves or finding.fields or in_trades)[:3]))
    return kind + (f" ({inputs})" if inputs else "") + (f"; {moves}" if moves else "")


def tally(findings: Sequence[Finding], is_bless: bool) -> str:
    statuses = Counter(finding.status for finding in findings if finding.check is None)
    reproduced = statuses["reproduced"] + statuses["tolerated"]
    excused = excused_counts(findings)
    if is_bless:
        left = (
            statuses.total()
            - reproduced
            - sum(statuses[s] for s in ("blessed", "skipped", "xfailed"))
        )
        counts = f"{excused}{statuses['blessed']} blessed, {reproduced} unchanged"
        return f"{counts}, {left} not frozen" if left else counts
    return f"{excused}{reproduced}/{statuses.total()} reproduced"


def excused_counts(findings: Sequence[Finding]) -> str:
    """Such as `2 skipped, `, to stand before the count of the other cases."""
    counts = Counter(each.status for each in findings if each.is_excused and not each.check)
    return "".join(f"{number} {status}, " for status, number in sorted(counts.items()))


def notes(findings: Sequence[Finding]) -> Iterator[str]:
    if tolerated := [finding.id for finding in findings if finding.status == "tolerated"]:
        subject = words.count(len(tolerated), "case")
        yield f"{subject} within tolerance, not byte-exact: {words.clip(', '.join(tolerated), 200)}"
    yield from _check_counts(findings)


def failure_groups(cases: Sequence[Finding]) -> list[str]:
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in cases:
        if finding.is_red:
            groups[_origin(finding), _cause(finding)].append(finding)
    has_several_origins = len({_origin(finding) for finding in cases if finding.engine}) > 1
    lines = []
    for (origin, cause), reds in sorted(groups.items(), key=lambda group: -len(group[1])):
        where = origin if has_several_origins else ""
        engine, suspects = reds[0].engine, ""
        if cause.startswith("engine"):
            greens = [finding for finding in cases if finding.is_green and finding.engine == engine]
            # An engine other than the frozen one, and wrong everywhere, points at no indicator.
            is_upgrade = all(
                f.causes and f.causes.old_engine.startswith(f"{engine} ") for f in reds
            )
            suspects = _suspects(reds, greens) if is_upgrade or greens else ""
        lines.append(f"{words.count(len(reds), 'case')}{where}: {cause}{suspects}")
    return lines


def _origin(finding: Finding) -> str:
    if _is_from_fixture(finding):
        return " from the fixture"
    return f" on {finding.engine}" if finding.engine else ""


def _is_from_fixture(finding: Finding) -> bool:
    """The name is not enough: a suite's engine may be called `test` too."""
    return finding.engine == "test" and finding.suite.endswith(".py")


def _cause(finding: Finding) -> str:
    if finding.kind in ("hash_edited", "expected_edited", "other_freeze", "other_exact", None):
        return words.clip(words.headline(finding), 160)
    if finding.breaks_limit:
        return (
            "a limit is broken" if finding.problems[0].startswith("limit") else finding.problems[0]
        )
    if finding.kind == "rounded_times":
        return words.headline(finding)
    if inputs := _changed_inputs(finding, with_values=False):
        return inputs
    if finding.report_matches:
        return finding.problems[0]
    return f"{words.headline(finding)}, with {_blameless_inputs(finding.causes)}"


def _blameless_inputs(causes: Causes | None) -> str:
    """What is known of the inputs, where no change to them explains the failure."""
    if causes is None:
        return "no lock entry"
    if causes.strategy:
        noun = "params" if causes.is_of_test else "strategy"
        return f"a change to the {noun} that does not explain it"
    if causes.code and causes.code.file_count:
        return "no new change to what is tracked"
    if causes.is_of_test:
        return "code that is not tracked"
    return "no input changed" if causes.has_engine_version else "the same strategy and data"


def _changed_inputs(finding: Finding, with_values: bool) -> str:
    if (causes := finding.causes) is None:
        return ""
    changed = []
    if causes.engine != causes.old_engine and causes.old_strategy_gives != "frozen":
        old, new = causes.old_engine, causes.engine
        if old.startswith(prefix := f"{finding.engine} ") and new.startswith(prefix):
            old, new = old.removeprefix(prefix), new.removeprefix(prefix)
        changed.append(f"engine {old} → {new}")
    # If the old inputs still give the frozen report, the code is not to blame.
    is_code_cleared = causes.old_strategy_gives == "frozen" or causes.appended == "extended"
    if causes.code and not is_code_cleared and not finding.report_matches:
        changed += code_phrases(causes.code)
    changed += [f"{key} changed" for key in causes.keys]
    names = [table.ref or table.old_ref or table.name for table in causes.changed_tables]
    if causes.data and causes.dataset != causes.old_dataset:
        changed.append(f"dataset {causes.old_dataset or 'none'} → {causes.dataset or 'none'}")
    elif causes.data:
        names.insert(0, causes.dataset)
    if names:
        verb = "extended" if finding.kind == "extended" else "changed"
        where = "" if names == [LONE_TABLE] else f" in {words.listed(names, 3)}"
        changed.append(f"data {verb}{where}")
    if causes.strategy and causes.old_strategy_gives != "new":
        first, others = causes.strategy[0], words.and_more(causes.strategy, 1, lead=" ")
        what = words.change_phrase(first, with_percent=False) if with_values else first.path
        noun = "params" if causes.is_of_test else "strategy"
        changed.append(f"{noun} changed at {what}{others}")
    return ", ".join(changed)


def _suspects(reds: Sequence[Finding], greens: Sequence[Finding]) -> str:
    """The fewest indicator types that cover the red cases, preferring those no green case uses."""
    if not all(finding.indicators for finding in reds):
        return ""
    green_uses = Counter(name for finding in greens for name in finding.indicators)
    users: dict[str, set[int]] = defaultdict(set)
    for number, finding in enumerate(reds):
        for name in finding.indicators:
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


def _matrix(cases: Sequence[Finding], verbosity: int) -> list[str]:
    """Cases against engines, when a case has run on more than one."""
    cases = [finding for finding in cases if not _is_from_fixture(finding)]
    rows: dict[tuple[str, str], dict[str, Finding]] = defaultdict(dict)
    for finding in cases:
        rows[finding.suite, finding.id][finding.engine] = finding
    if len(rows) == len(cases):
        return []
    engines = list(dict.fromkeys(finding.engine for finding in cases if finding.engine))
    shows_all = verbosity > 0 or len(rows) <= _LARGEST_FULL_MATRIX
    has_one_suite = len({suite for suite, _ in rows}) == 1
    table = [["case", *engines]]
    for (suite, case_id), row in rows.items():
        if shows_all or any(finding.is_red for finding in row.values()):
            name = case_id if has_one_suite else f"{suite}::{case_id}"
            table.append([name, *(_cell(row.get(engine)) for engine in engines)])
    by_engine = ([finding for finding in cases if finding.engine == name] for name in engines)
    table.append(
        ["reproduced", *(f"{sum(f.is_green for f in own)}/{len(own)}" for own in by_engine)]
    )
    return words.aligned(table)


def _cell(finding: Finding | None) -> str:
    if finding is None:
        return "-"
    return "ok" if finding.is_green else finding.status.upper()


def _check_counts(findings: Sequence[Finding]) -> Iterator[str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for finding in findings:
        if finding.check:
            counts[finding.check]["failed" if finding.is_red else finding.status] += 1
    for check, statuses in counts.items():
        yield f"{check}: " + ", ".join(f"{n} {status}" for status, n in sorted(statuses.items()))
        if covered := [f.coverage for f in findings if f.check == check and f.coverage]:
            yield f"{check} covered {_total(covered)}"


def _total(covered: Sequence[Coverage]) -> Coverage:
    return Coverage(
        cuts=sum(each.cuts for each in covered),
        decisions_cut=sum(each.decisions_cut for each in covered),
        decisions=sum(each.decisions for each in covered),
        unchanged_columns=tuple(sorted({c for each in covered for c in each.unchanged_columns})),
    )
