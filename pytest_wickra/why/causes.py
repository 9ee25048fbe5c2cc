"""A proved edit as a reader wants it: its place, its commit and its hunk."""

from difflib import SequenceMatcher, get_close_matches
from pathlib import Path

from pytest_wickra.explain.words import listed
from pytest_wickra.outcome import Cause, FirstDifference, Outcome
from pytest_wickra.support.files import relative_path
from pytest_wickra.support.secrets import without_secrets
from pytest_wickra.why.edits import Edit
from pytest_wickra.why.git import Repository
from pytest_wickra.why.past import Past

_MOST_LINES, _WIDEST_LINE, _LARGEST_TEXT = 60, 2000, 2**20


def title(edit: Edit) -> str:
    return f"{edit.name} {edit.old} → {edit.new}" if edit.kind == "package" else edit.name


def worth_naming(edits: list[Edit]) -> list[Edit]:
    """Without the imports that only serve the others."""
    defined = {edit.own_name for edit in edits if not edit.is_import}
    serving = [e for e in edits if e.is_import and (e.is_addition or e.own_name in defined)]
    return [edit for edit in edits if edit not in serving] or edits


def describe(
    edit: Edit,
    past: Past,
    repository: Repository | None,
    project: Path,
    case: Outcome,
    without: Outcome,
    first: FirstDifference | None,
) -> Cause:
    """`without` is the case's outcome once the causes are undone."""
    params = listed([change.path for change in case.causes.strategy]) if case.causes else ""
    if edit.kind == "params":
        return Cause("params", params)
    if edit.file is None or repository is None:
        return Cause("package", edit.name, versions=(str(edit.old), str(edit.new)))
    file = relative_path(repository.root / edit.file, project)
    name = file if edit.kind == "file" else edit.name
    is_params = params and edit.own_name.startswith("test") and without.causes is None
    has_data_back = without.causes is None or not without.causes.has_other_data
    is_data = edit.kind == "file" and case.causes and case.causes.has_other_data and has_data_back

    leading = first.line - edit.line if first and first.file == file and edit.line else -1
    lines = _changed_lines(*_texts(edit, past), leading)
    # A line that the commit which made the change has added, or else removed.
    mark = min(lines, key=lambda line: line[0] == "-", default=None)
    return Cause(
        kind="data" if is_data else "params" if is_params else edit.kind,
        name=f"{params} in {name}" if is_params else name,
        file=file,
        line=edit.line,
        commit=repository.commit_of_change(str(past.commit), edit.file, mark),
        hunk=[without_secrets(line)[:_WIDEST_LINE] for line in lines[:_MOST_LINES]],
    )


def _texts(edit: Edit, past: Past) -> tuple[str, str]:
    """Before and after. What was added is set against what it was renamed or moved from."""
    if edit.kind == "file":
        file = next(each for each in past.files if each.file == edit.file)
        old, new = file.old or b"", file.new or b""
        is_text = b"\0" not in old + new and len(old + new) <= _LARGEST_TEXT
        return (old.decode(errors="replace"), new.decode(errors="replace")) if is_text else ("", "")
    if not edit.is_addition:
        return str(edit.old), edit.new or ""
    gone = {e.own_name: e.old for e in past.edits if e.old and (e.is_import or not e.new)}
    similar = get_close_matches(str(edit.new), gone.values(), n=1)
    return gone.get(edit.own_name) or "".join(similar), str(edit.new)


def _changed_lines(old: str, new: str, leading: int) -> list[str]:
    """Without blank lines and comments. The part that has the new line of that number leads."""
    then, now = old.splitlines(), new.splitlines()
    parts = [each for each in SequenceMatcher(None, then, now).get_opcodes() if each[0] != "equal"]
    lines = []
    for _, a, b, c, d in sorted(parts, key=lambda part: not part[3] <= leading < part[4]):
        lines += [f"-{line}" for line in then[a:b]] + [f"+{line}" for line in now[c:d]]
    return [line for line in lines if line[1:].strip() and not line[1:].lstrip().startswith("#")]
