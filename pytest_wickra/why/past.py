"""The project as it was at the bless, as a list of edits; and any mix of then and now."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from pytest_wickra.code import Code
from pytest_wickra.code.record import ORDER, is_same
from pytest_wickra.code.source import read_source
from pytest_wickra.explain.words import listed
from pytest_wickra.outcome import Outcome
from pytest_wickra.settings.engine_spec import BUILT_IN
from pytest_wickra.support.files import relative_path
from pytest_wickra.support.layout import FROZEN_ENDING, LOCK_ENDING, is_collected_unasked
from pytest_wickra.why.edits import Edit, EditedFile
from pytest_wickra.why.git import Repository
from pytest_wickra.why.wheels import installed_version

# A suite is never undone as a file, since it may hold the expectation.
OLD_STRATEGY = Edit("params", "strategy", "old", "new")


@dataclass
class Past:
    commit: str | None = None
    files: list[EditedFile] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    # By package: the folder that has its old version.
    wheels: dict[str, Path] = field(default_factory=dict)
    # Sentences on what is known to differ and cannot be undone.
    obstacles: list[str] = field(default_factory=list)

    def of_code_alone(self) -> "Past":
        """For a bless on a dirty tree, whose settings or data the commit may not have."""
        edits = [edit for edit in self.edits if str(edit.file).endswith(".py")]
        return Past(self.commit, self.files, edits, obstacles=self.obstacles)

    def contents(self, undone: Collection[Edit]) -> dict[str, bytes | None]:
        """Of the files that then differ from today's."""
        touched = {edit.file for edit in undone}
        return {each.file: each.content(undone) for each in self.files if each.file in touched}


def past_at(
    repository: Repository,
    commit: str,
    project: Path,
    outcome: Outcome,
    record: Code | None,
    scratch: Path,
) -> Past:
    """That commit, but with each recorded module as it was blessed, wherever that version is."""
    root, past = repository.root, Past(commit)

    def from_root(file: str) -> str:
        return relative_path(project / file, root)

    code = outcome.causes.code if outcome.causes else None
    imported = {from_root(each.name) for each in code.changes} if code else set()
    touched = [*repository.touched_since(commit), *(imported & repository.untracked())]
    old = {file: repository.content(commit, file) for file in touched if _is_input(root, file)}
    lost = []
    for file, units in sorted(record.files.items()) if record else ():
        name, scratch_file = from_root(file), scratch / Path(file).name
        today = _read(root / name)
        versions = chain([old.get(name, today), today], repository.versions(name))
        blessed = (each for each in versions if _has_units(each, scratch_file, units))
        if (content := next(blessed, None)) is None:
            lost.append(file)
        else:
            old[name] = content
    if lost:
        past.obstacles.append(
            f"git has no version of {listed(lost)} as blessed; commit each bless with its code"
        )
    for name, content in sorted(old.items()):
        if content != (today := _read(root / name)):
            past.files.append(EditedFile(name, content, today))
            past.edits += past.files[-1].edits
    return past


def changed_packages(outcome: Outcome) -> Iterator[Edit]:
    if (causes := outcome.causes) is None:
        return
    engine, _, version = causes.old_engine.partition(" ")
    if engine in BUILT_IN and outcome.engine in BUILT_IN and causes.engine != causes.old_engine:
        yield Edit("package", "wickra-backtest", version, installed_version("wickra-backtest"))
    for change in causes.code.changes if causes.code else ():
        # One that is no longer imported may still be installed.
        now = change.new or installed_version(change.name)
        if change.kind == "package" and change.old not in (None, now):
            yield Edit("package", change.name, change.old, now)


def _is_input(root: Path, file: str) -> bool:
    path = root / file
    is_suite = path.suffix == ".json" and is_collected_unasked(path)
    is_frozen = f"{FROZEN_ENDING}/" in file or file.endswith(LOCK_ENDING)
    is_compiled = "__pycache__" in path.parts  # Without a .gitignore, it gets committed.
    return not (is_suite or is_frozen or is_compiled or path.is_dir() or path.is_symlink())


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        return path.read_bytes()
    return None


def _has_units(content: bytes | None, scratch_file: Path, recorded: dict[str, str]) -> bool:
    if content is None:
        return False
    scratch_file.write_bytes(content)
    source = read_source(scratch_file, scratch_file.name, is_test_file=False)
    digests = {unit.name: unit.digest for unit in source.all_units}
    return all(is_same(digests.get(name), recorded[name]) for name in recorded if name != ORDER)
