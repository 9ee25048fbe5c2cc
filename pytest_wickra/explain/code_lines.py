"""Changes to code and packages, in words. All are candidates: nothing here shows which it was."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from pytest_wickra.code import CodeCauses, Suspect
from pytest_wickra.explain.words import count, listed

_NAMES_IN_SUMMARY, _NAMES_IN_MESSAGE = 3, 6
_WIDEST_LINE = 300
# A package is recorded while the code imports it, and may be installed before and after.
_PACKAGE_VERBS = {"added": " newly used", "removed": " no longer used", "changed": ""}
_Order = Callable[[list[str]], list[str]]


def code_lines(causes: CodeCauses, shows_all: bool) -> Iterator[tuple[str, list[str]]]:
    if not causes.file_count and causes.package_count is None:
        why = ": its record in .frozen/code is missing or damaged" if causes.is_record_lost else ""
        yield "code", [f"not tracked{why}"]
        return
    more = causes.file_count - len(causes.files)
    files = ", ".join(causes.files) + (f" and {more:,} more" if more else "")
    unchanged = f"unchanged ({files or 'none in the project'})"
    yield "code", _lines(causes, ["code"], shows_all) or [unchanged]
    if causes.package_count is not None:
        unchanged = f"unchanged (Python and {count(causes.package_count, 'package')})"
        yield "packages", _lines(causes, ["python", "package"], shows_all) or [unchanged]


def code_phrases(causes: CodeCauses) -> Iterator[str]:
    """For the summary. Sorted, so that cases with the same suspects share a line."""
    for what, kinds in (("code changed in", ["code"]), ("packages", ["python", "package"])):
        if changes := [change for change in causes.candidates if change.kind in kinds]:
            yield f"{what} {_phrase(changes, _NAMES_IN_SUMMARY, sorted)}"


def _lines(causes: CodeCauses, kinds: list[str], shows_all: bool) -> list[str]:
    changes = [change for change in causes.changes if change.kind in kinds]
    most = len(changes) if shows_all else _NAMES_IN_MESSAGE
    recent = [change for change in changes if change.is_recent is not False]
    earlier = [change for change in changes if change.is_recent is False]
    groups = {
        "changed since it last passed here" if earlier else "changed": recent,
        "changed before it last passed here": earlier,
    }
    lines = [f"{heading}: {_phrase(group, most)}" for heading, group in groups.items() if group]
    if names := [each.unit or each.name for each in causes.untracked if each.kind in kinds]:
        others = "" if lines else "; any others are unchanged"
        lines.append(f"not tracked at the bless: {listed(names)}{others}")
    return [
        part for line in lines for part in textwrap.wrap(line, _WIDEST_LINE, break_on_hyphens=False)
    ]


def _phrase(changes: Sequence[Suspect], most: int, order: _Order = list) -> str:
    """The likeliest ones, which come first, in this `order`."""
    by_name = defaultdict(list)
    for change in changes:
        by_name[change.name].append(change)
    names = [_one_name(own, most, order) for own in by_name.values()]
    return listed(order(names[:most]), most, len(names))


def _one_name(changes: list[Suspect], most: int, order: _Order) -> str:
    first = changes[0]
    if first.kind != "code":
        versions = " → ".join(filter(None, (first.old, first.new)))
        return f"{first.name} {versions}{_PACKAGE_VERBS[first.verb]}"
    if first.unit is None:
        return f"{first.name}{_verb(first)}"
    units = [f"{str(change.unit).strip('()')}{_verb(change)}" for change in changes]
    return f"{first.name} ({listed(order(units[:most]), most, len(units))})"


def _verb(change: Suspect) -> str:
    if change.formerly:
        return f" renamed from {change.formerly}"
    return "" if change.verb == "changed" else f" {change.verb}"
