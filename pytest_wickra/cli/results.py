"""A verdict as a table or as JSON, and as an exit code."""

import click
import msgspec

from pytest_wickra.explain import summary, words
from pytest_wickra.outcome import Outcome, Verdict


def finish(verdict: Verdict, document: object = None) -> None:
    """Print the document, or else the table, and exit with 1 unless all is green."""
    outcomes = verdict.rows
    lines = [*summary.failure_groups(outcomes), *summary.notes(outcomes), *verdict.notes]
    lines += [f"{f.name} {f.status}: {f.problems[0]}" for f in outcomes if f.is_excused]
    lines += summary.file_lines("deleted", verdict.deleted)
    for line in [*lines, *summary.run_problems(verdict)]:
        click.echo(words.printable(line), err=True)
    if document is not None:
        click.echo(msgspec.json.encode(document))
    else:
        table = [["id", "passed", "hash_match", "hash"]]
        for f in outcomes:
            table.append(
                [f.name, *map(words.value, (f.passed, f.hash_match)), (f.hash or "-")[:12]]
            )
        click.echo("\n".join(words.aligned(table)))
        click.echo(
            f"{summary.excused_counts(outcomes)}{_count_green(verdict)}/{len(outcomes)} passed"
        )
    if not verdict.is_green:
        raise SystemExit(1)


def suite_json(verdict: Verdict) -> dict[str, object]:
    return {
        "results": list(map(case_json, verdict.rows)),
        "passed": _count_green(verdict),
        "failed": sum(outcome.is_red for outcome in verdict.rows),
    }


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
    return sum(outcome.is_green for outcome in verdict.rows)
