"""Changes to code and packages, in words. All are candidates: nothing here shows which it was."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_wickra.explain.words import count, listed
from pytest_wickra.finding import CodeCauses, CodeChange

_NAMES_PER_LINE = 3


def code_lines(causes: CodeCauses, most: int) -> Iterator[tuple[str, list[str]]]:
    if not causes.file_count and causes.package_count is None:
        why = ": its record in .frozen/code is missing or damaged" if causes.is_record_lost else ""
        yield "code", [f"not tracked{why}"]
        return
    code = [change for change in causes.changes if change.kind == "code"]
    packages = [change for change in causes.changes if change.kind != "code"]
    more = causes.file_count - len(causes.files)
    files = ", ".join(causes.files) + (f" and {more:,} more" if more else "")
    yield "code", _lines(code, most) or [f"unchanged ({files or 'none in the project'})"]
    if causes.package_count is not None:
        unchanged = f"unchanged (Python and {count(causes.package_count, 'package')})"
        yield "packages", _lines(packages, most) or [unchanged]


def code_phrases(causes: CodeCauses) -> Iterator[str]:
    """For the summary."""
    for what, kinds in (("code changed in", ["code"]), ("packages", ["python", "package"])):
        if changes := [change for change in causes.candidates if change.kind in kinds]:
            yield f"{what} {_phrase(changes, _NAMES_PER_LINE)}"


def _lines(changes: list[CodeChange], most: int) -> list[str]:
    recent = [change for change in changes if change.is_recent]
    earlier = [change for change in changes if change.is_recent is False]
    most *= _NAMES_PER_LINE
    if not earlier:
        return [f"changed: {_phrase(changes, most)}"] if changes else []
    lines = [f"changed since it last passed here: {_phrase(recent, most)}"] if recent else []
    return [*lines, f"changed before it last passed here: {_phrase(earlier, most)}"]


def _phrase(changes: Sequence[CodeChange], most: int) -> str:
    by_name = defaultdict(list)
    for change in changes:
        by_name[change.name].append(change)
    return listed([_one_name(own, most) for own in by_name.values()], most)


def _one_name(changes: list[CodeChange], most: int) -> str:
    first = changes[0]
    if first.kind != "code":
        versions = " → ".join(filter(None, (first.old, first.new)))
        return f"{first.name} {versions}{_verb(first)}"
    if first.unit is None:
        return f"{first.name}{_verb(first)}"
    units = [f"{str(change.unit).strip('()')}{_verb(change)}" for change in changes]
    return f"{first.name} ({listed(units, most)})"


def _verb(change: CodeChange) -> str:
    return "" if change.verb == "changed" else f" {change.verb}"
