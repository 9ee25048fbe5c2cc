"""Files that a bless has written, and that a commit would leave out."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pytest_wickra.errors import WickraError
from pytest_wickra.explain.words import listed
from pytest_wickra.settings.commands import shell_command
from pytest_wickra.support.git import run_git
from pytest_wickra.support.layout import FROZEN_ENDING


def untracked_lines(written: Iterable[str]) -> Iterator[str]:
    files = set(map(Path, written))
    if not files:
        return
    try:
        new, ignored = _untracked(files), _untracked(files, "--ignored")
    except WickraError:  # Without git there is no commit to get wrong.
        return
    if new:
        command = shell_command(["git", "add", *_whole_folders(new)])
        yield f"`git commit -a` would miss the new files, so first: {command}"
    if ignored:
        names = listed(sorted(file.as_posix() for file in ignored), 3)
        yield f"git ignores {names}, which other checkouts need: mend your .gitignore"


def _untracked(files: set[Path], *flags: str) -> set[Path]:
    arguments = "ls-files", "-z", "--others", "--exclude-standard", *flags
    output = run_git(Path(), *arguments, "--", *_whole_folders(files))
    return files & set(map(Path, output.decode(errors="replace").split("\0")))


def _whole_folders(files: Iterable[Path]) -> list[str]:
    """A `.frozen` folder stands for its files, which may be too many for a command line."""
    places = (next((p for p in f.parents if p.suffix == FROZEN_ENDING), f) for f in files)
    return sorted({place.as_posix() for place in places})
