"""What has changed in a red case's code, with the likeliest causes first."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import PurePosixPath
from types import CodeType

from msgspec import Struct
from msgspec.structs import asdict

from pytest_wickra.code.reader import CodeReader
from pytest_wickra.code.record import IMPORTS, MODULE_LEVEL, Code, CodeChange, code_changes, is_same
from pytest_wickra.code.source import Unit

_FILES_NAMED = 3

# A unit's file and name. The name is None for a whole file.
_Place = tuple[str, str | None]


class Suspect(CodeChange, frozen=True):
    # Whether it came since the case last passed on this machine, if that is known.
    is_recent: bool | None
    # Its name or its file at the bless, if only that has changed.
    formerly: str | None = None


class CodeCauses(Struct, frozen=True):
    """With the defaults, of code that is not tracked."""

    changes: list[Suspect] = []
    # Some of the files that were compared, and how many there are.
    files: list[str] = []
    file_count: int = 0
    # None for a command, whose packages are not known.
    package_count: int | None = None
    # The case refers to a record that is not there.
    is_record_lost: bool = False
    # What the record is too old to tell.
    untracked: list[CodeChange] = []

    @property
    def candidates(self) -> list[Suspect]:
        """Without those with which the case is known to have passed."""
        return [change for change in self.changes if change.is_recent is not False]


def code_causes(
    frozen: Code,
    passed: Code | None,
    now: Code,
    reader: CodeReader,
    rerun: Callable[[], object] | None,
) -> CodeCauses:
    """`passed` is the code with which the case last passed, and `now` is by `reader`."""
    found, units = code_changes(frozen, now), reader.units(now)
    untracked = [change for change in found if _is_beyond_record(change, frozen, now)]
    found = [change for change in found if change not in untracked]
    found, former = _with_renames_once(found, frozen, units)

    has_choice = sum(change.kind == "code" for change in found) > 1
    ran = _units_that_run(rerun, reader) if rerun and has_choice else set()
    own = {(file, name) for file, names in now.tests.items() for name in names}
    named = _named_from(own | ran, units)
    harmless = set(code_changes(frozen, passed)) if passed else set()

    def unlikeliness(change: CodeChange) -> tuple[bool, bool, bool]:
        place = change.name, change.unit
        return change in harmless, place not in ran, place not in named

    suspects = [
        Suspect(
            **asdict(change),
            is_recent=change not in harmless if passed else None,
            formerly=former.get(change),
        )
        for change in sorted(found, key=unlikeliness)
    ]
    files = sorted(now.files)
    packages = None if now.python is None else len(now.packages)
    return CodeCauses(suspects, files[:_FILES_NAMED], len(files), packages, untracked=untracked)


def _is_beyond_record(change: CodeChange, frozen: Code, now: Code) -> bool:
    """Whether it may differ only since a later release records more."""
    if frozen.form == now.form:
        return False
    if change.kind == "package":
        return change.old in (None, str(change.new).split()[0])
    return change.old is None and change.unit in now.tests.get(change.name, {})


def _units_that_run(rerun: Callable[[], object], reader: CodeReader) -> set[_Place]:
    called, before = set[CodeType](), sys.gettrace()
    sys.settrace(lambda frame, *_: called.add(frame.f_code))
    try:
        rerun()
    finally:
        sys.settrace(before)
    files = {path: reader.label(path) for path in {code.co_filename for code in called}}
    return {
        (file, code.co_qualname.partition(".<")[0])
        for code in called
        if (file := files[code.co_filename])
    }


def _named_from(start: set[_Place], units: Sequence[Unit]) -> set[_Place]:
    """All that these units lead to by name. A class brings its methods."""
    by_name = defaultdict(list)
    for unit in units:
        for name in unit.name.replace(", ", ".").split("."):
            by_name[name].append(unit)
    pending = [unit for unit in units if (unit.file, unit.name) in start]
    reached = set[_Place]()
    while pending:
        unit = pending.pop()
        reached |= {(unit.file, unit.name), (unit.file, MODULE_LEVEL), (unit.file, None)}
        for name in unit.references.names:
            pending += by_name.pop(name, [])
    return reached


def _with_renames_once(
    found: list[CodeChange], frozen: Code, units: Sequence[Unit]
) -> tuple[list[CodeChange], dict[CodeChange, str]]:
    """A rename or a move is one change, with all that only follows from it; and what each was."""
    today: dict[_Place, Unit] = {(unit.file, unit.name): unit for unit in units}
    pairs, old_names = _renames(found, today)
    old_files = {(new.name, new.unit): old.name for new, old in pairs.items()}
    follows: set[_Place] = {(old.name, old.unit) for old in pairs.values()}
    for change in found:
        if change not in pairs and (unit := today.get((change.name, change.unit))):
            parts = unit.name.split(".")
            file = old_files.get((unit.file, parts[0]), unit.file)
            name = ".".join(old_names.get(part, part) for part in parts)
            if is_same(frozen.files.get(file, {}).get(name), unit.digest_if_renamed(old_names)):
                follows |= {(unit.file, unit.name), (file, name)}
    kept = [each for each in found if (each.name, each.unit) not in follows]
    former = {
        new: old.name if old.unit == new.unit else str(old.unit) for new, old in pairs.items()
    }
    return kept, former


def _renames(
    found: list[CodeChange], today: dict[_Place, Unit]
) -> tuple[dict[CodeChange, CodeChange], dict[str, str]]:
    """What was added, with the removed one that it equals but for names; and the old names."""
    named = [each for each in found if each.kind == "code" and each.unit != IMPORTS]
    added = [each for each in named if each.verb == "added"]
    removed = [each for each in named if each.verb == "removed"]
    pairs, old_names = dict[CodeChange, CodeChange](), dict[str, str]()
    # Twice, since one that was renamed may call another.
    for new, old in [*product(added, removed)] * 2:
        owner = new.name, str(new.unit).rpartition(".")[0]
        is_in_new_class = any((each.name, each.unit) == owner for each in pairs)
        if new in pairs or old in pairs.values() or is_in_new_class:
            continue
        names = old_names | {_own_name(new): _own_name(old)}
        unit = today.get((new.name, new.unit))
        if is_same(old.old, unit.digest_if_renamed(names) if unit else new.new):
            pairs[new], old_names = old, names
    return pairs, old_names


def _own_name(change: CodeChange) -> str:
    return change.unit.rpartition(".")[2] if change.unit else PurePosixPath(change.name).stem
