"""What git knows of the project's past. Each command only reads, and none refreshes the index."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from pytest_wickra.errors import WickraError
from pytest_wickra.support.git import run_git

_MOST_VERSIONS = 30


class Repository:
    """Files are posix paths from its root. What git cannot tell is empty, or None."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._git = cache(self._run)

    @classmethod
    def of(cls, project: Path) -> "Repository | None":
        """None without git, or if the project is in no commit."""
        here = cls(project)
        if not here._lines("rev-list", "-1", "HEAD", "--", "."):
            return None
        way_up = here._lines("rev-parse", "--show-cdup")
        return cls(Path(os.path.normpath(project.joinpath(*way_up))))

    @property
    def is_shallow(self) -> bool:
        return self._lines("rev-parse", "--is-shallow-repository") == ["true"]

    def commits_of_bless(self, files: Sequence[str], report: str, code: str) -> list[str]:
        """Those that may have the blessed state, given its digests and the files that hold them.

        First is the one that froze the report, or HEAD if that is not committed. The next one
        often has what was forgotten, and the last to record the code may be a relock.
        """

        def last_to_write(digest: str) -> list[str]:
            return self._lines("log", "-1", "--format=%H", f"-G{re.escape(digest)}", "--", *files)

        is_committed = self._lines("grep", "-lFe", report, "HEAD", "--", *files)
        if not (is_committed and (froze := last_to_write(report))):
            return self._lines("rev-parse", "HEAD")
        later = self._lines("rev-list", "--reverse", "--ancestry-path", f"{froze[0]}..HEAD")
        return list(dict.fromkeys(froze + later[:1] + (last_to_write(code) if code else [])))

    def touched_since(self, commit: str) -> set[str]:
        """The tracked files that may differ in the work tree."""
        return self._files("diff-index", "--name-only", "--no-renames", "-z", commit, "--")

    def untracked(self) -> set[str]:
        return self._files("ls-files", "--others", "--exclude-standard", "-z")

    def content(self, commit: str, file: str) -> bytes | None:
        """As a checkout would write it, with its line ends and from Git LFS."""
        return self._git("cat-file", "--filters", f"{commit}:{file}")

    def versions(self, file: str) -> Iterator[bytes | None]:
        """The staged one, and then those of any branch or stash, the latest first."""
        yield self.content("", file)
        for commit in self._lines("rev-list", f"-{_MOST_VERSIONS}", "--all", "--", file):
            yield self.content(commit, file)

    def commit_of_change(self, since: str, file: str, line: str | None) -> str | None:
        """Such as `3f2a1c9 "Tidy"`: the last that made this line of a diff, or else wrote the file.

        None for a change that is not committed.
        """
        path, committed = self.root / file, self.content("HEAD", file)
        if line is None:
            is_committed = committed == (path.read_bytes() if path.is_file() else None)
        else:
            is_committed = line[0] == "-" or line[1:].strip().encode() in (committed or b"")
        search = [f"-S{line[1:].strip()}"] if line else []
        found = self._lines("log", "-1", '--format=%h "%s"', *search, f"{since}..HEAD", "--", file)
        return found[0] if found and is_committed else None

    def _files(self, *arguments: str) -> set[str]:
        return {os.fsdecode(name) for name in (self._git(*arguments) or b"").split(b"\0") if name}

    def _lines(self, *arguments: str) -> list[str]:
        return (self._git(*arguments) or b"").decode(errors="replace").splitlines()

    def _run(self, *arguments: str) -> bytes | None:
        try:
            return run_git(self.root, *arguments)
        except WickraError:
            return None
