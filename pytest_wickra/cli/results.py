"""A verdict as a table or as JSON, and as an exit code."""

import click
import msgspec

from pytest_wickra.explain import summary, words
from pytest_wickra.outcome import Outcome, Verdict


def finish(verdict: Verdict, document: object = None) -> None:
    """Print the document, or else the table, and exit with 1 unless all is green."""
    rows = verdict.rows
    lines = [*summary.failure_groups(verdict.cases), *summary.notes(rows), *verdict.notes]
    lines += [f"{each.name} {each.status}: {each.problems[0]}" for each in rows if each.is_excused]
    lines += summary.file_lines("deleted", verdict.deleted)
    for line in [*lines, *summary.run_problems(verdict)]:
        click.echo(words.printable(line), err=True)
    if document is not None:
        click.echo(msgspec.json.encode(document))
    else:
        click.echo("\n".join([*_table(rows), _tally(verdict)]))
    if not verdict.is_green:
        raise SystemExit(1)


def _table(rows: list[Outcome]) -> list[str]:
    table = [["id", "passed", "hash_match", "hash"]]
    for each in rows:
        if each.check:
            table.append(
                [each.name, "-" if each.is_excused else words.value(each.is_green), "-", "-"]
            )
        else:
            flags = map(words.value, (each.passed, each.hash_match))
            table.append([each.name, *flags, (each.hash or "-")[:12]])
    return words.aligned(table)


def _tally(verdict: Verdict) -> str:
    cases = verdict.cases
    tally = f"{summary.excused_counts(cases)}{_count_green(verdict)}/{len(cases)} passed"
    failed = sum(each.is_red for each in verdict.rows if each.check)
    return f"{tally}; {words.count(failed, 'check')} failed" if failed else tally


def suite_json(verdict: Verdict) -> dict[str, object]:
    document: dict[str, object] = {
        "results": list(map(case_json, verdict.cases)),
        "passed": _count_green(verdict),
        "failed": sum(outcome.is_red for outcome in verdict.rows),
    }
    checks = [
        {"id": each.name, "status": each.status, "problems": each.problems}
        for each in verdict.rows
        if each.check
    ]
    return document | {"checks": checks} if checks else document


def case_json(outcome: Outcome) -> dict[str, object]:
    result: dict[str, object] = {
        "id": outcome.name,
        "passed": outcome.passed,
        "hash_match": outcome.hash_match,
        "recomputed": outcome.report,
        "hash": outcome.hash,
    }
    if outcome.status == "error":
        result["error"] = "\n".join(outcome.problems)
    elif outcome.is_excused:
        result[outcome.status] = outcome.problems[0]
    elif outcome.problems:
        result["problems"] = outcome.problems
    return result


def _count_green(verdict: Verdict) -> int:
    return sum(outcome.is_green for outcome in verdict.cases)
