"""A verdict as a table or as JSON, and as an exit code."""

import click
import msgspec

from pytest_wickra.explain import summary, words
from pytest_wickra.finding import Finding, Verdict


def finish(verdict: Verdict, document: object = None) -> None:
    """Print the document, or else the table, and exit with 1 unless all is green."""
    findings = verdict.findings
    lines = [*summary.failure_groups(findings), *summary.notes(findings), *verdict.notes]
    lines += [f"{f.name} {f.status}: {f.problems[0]}" for f in findings if f.is_excused]
    lines += summary.file_lines("deleted", verdict.deleted)
    for line in [*lines, *summary.run_problems(verdict)]:
        click.echo(words.printable(line), err=True)
    if document is not None:
        click.echo(msgspec.json.encode(document))
    else:
        table = [["id", "passed", "hash_match", "hash"]]
        for f in findings:
            table.append(
                [f.name, *map(words.value, (f.passed, f.hash_match)), (f.hash or "-")[:12]]
            )
        click.echo("\n".join(words.aligned(table)))
        click.echo(
            f"{summary.excused_counts(findings)}{_count_green(verdict)}/{len(findings)} passed"
        )
    if not verdict.is_green:
        raise SystemExit(1)


def suite_json(verdict: Verdict) -> dict[str, object]:
    return {
        "results": list(map(case_json, verdict.findings)),
        "passed": _count_green(verdict),
        "failed": sum(finding.is_red for finding in verdict.findings),
    }


def case_json(finding: Finding) -> dict[str, object]:
    result: dict[str, object] = {
        "id": finding.name,
        "passed": finding.passed,
        "hash_match": finding.hash_match,
        "recomputed": finding.report,
        "hash": finding.hash,
    }
    if finding.status == "error":
        result["error"] = "\n".join(finding.problems)
    elif finding.is_excused:
        result[finding.status] = finding.problems[0]
    elif finding.problems:
        result["problems"] = finding.problems
    return result


def _count_green(verdict: Verdict) -> int:
    return sum(finding.is_green for finding in verdict.findings)
