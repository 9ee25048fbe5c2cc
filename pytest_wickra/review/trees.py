"""The files of two revisions, as git stores them: nothing is checked out, and no filter runs."""

import os
import posixpath
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pytest_wickra.errors import WickraError
from pytest_wickra.store.document import MAX_FILE_BYTES, Document
from pytest_wickra.support.files import LFS_POINTER
from pytest_wickra.support.git import GIT, run_git

_LFS_OBJECT = re.compile(LFS_POINTER + rb"\S+\s+oid sha256:([0-9a-f]{64})\s+size \d+\s*")
_SHALLOW = (
    "; this clone is shallow, so fetch more of it: `git fetch --unshallow`, "
    "or `fetch-depth: 0` for actions/checkout"
)
_LINK_MODE, _SUBMODULE_MODE = "120000", "160000"
# A file's content: the id of a git object, or a file of the work tree.
_Source = str | Path


@dataclass(frozen=True)
class Tree:
    name: str
    # By posix path from the repository's root.
    files: dict[str, _Source]
    load: Callable[[_Source], bytes]

    def read(self, path: str) -> bytes:
        """Empty if there is no such file."""
        return self.load(self.files[path]) if path in self.files else b""

    def document(self, path: str) -> Document:
        return Document.from_bytes(Path(path), self.read(path))

    def differs(self, other: "Tree", path: str) -> bool:
        """Line ends aside, since a checkout may have converted them."""
        if self.files.get(path) == other.files.get(path):
            return False
        return self.read(path).replace(b"\r\n", b"\n") != other.read(path).replace(b"\r\n", b"\n")

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except WickraError as error:
            raise WickraError(f"in {self.name}, {error}") from None


@contextmanager
def open_trees(folder: Path, base: str, head: str | None) -> Iterator[tuple[Tree, Tree]]:
    """`base` may be `A..B` or `A...B`. Without a head, the second tree is the work tree."""
    root = Path(_ask(folder, "rev-parse", "--show-toplevel")).resolve()
    old, new = _commits(root, base, head)
    lfs = root / _ask(root, "rev-parse", "--git-common-dir") / "lfs" / "objects"
    pipe = subprocess.PIPE
    with subprocess.Popen([*GIT, "cat-file", "--batch"], cwd=root, stdin=pipe, stdout=pipe) as git:

        def load(source: _Source) -> bytes:
            data = source.read_bytes() if isinstance(source, Path) else _blob(git, source)
            if pointer := _LFS_OBJECT.fullmatch(data):  # Its file may have been fetched.
                name = pointer[1].decode()
                fetched = lfs / name[:2] / name[2:4] / name
                return fetched.read_bytes() if fetched.is_file() else data
            return data

        yield _tree(root, old, load), _tree(root, new, load)


def _tree(root: Path, commit: str | None, load: Callable[[_Source], bytes]) -> Tree:
    files, links = {}, {}
    for path, source, is_link in _in_commit(root, commit) if commit else _on_disk(root):
        if is_link:
            target = os.readlink(source) if isinstance(source, Path) else os.fsdecode(load(source))
            links[path] = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        else:
            files[path] = source
    # A link counts only if it leads to a file of the same tree.
    files |= {path: files[target] for path, target in links.items() if target in files}
    return Tree(commit[:7] if commit else "the work tree", files, load)


def _commits(root: Path, base: str, head: str | None) -> tuple[str, str | None]:
    def commit(*arguments: str, otherwise: str) -> str:
        try:
            return _ask(root, *arguments)
        except WickraError:
            is_shallow = _ask(root, "rev-parse", "--is-shallow-repository") == "true"
            raise WickraError(otherwise + _SHALLOW if is_shallow else otherwise) from None

    def named(name: str) -> str:
        arguments = "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
        return commit(*arguments, otherwise=f"unknown revision {name!r}")

    if not (span := re.fullmatch(r"(.*?)(\.{2,3})(.*)", base)):
        return named(base), None if head is None else named(head)
    if head is not None:
        raise WickraError(f"{base!r} names both revisions, so {head!r} is one too many")
    first, dots, last = span.groups()
    old, new = named(first or "HEAD"), named(last or "HEAD")
    if dots == "...":
        old = commit("merge-base", old, new, otherwise=f"{base!r} has no merge base")
    return old, new


def _in_commit(root: Path, commit: str) -> Iterator[tuple[str, _Source, bool]]:
    for entry in _entries(root, "ls-tree", "-r", "-z", commit):
        mode, kind, blob, path = re.split(r"[ \t]", entry, maxsplit=3)
        if kind == "blob":
            yield path, blob, mode == _LINK_MODE


def _on_disk(root: Path) -> Iterator[tuple[str, _Source, bool]]:
    """All that `git add --all` would take."""
    is_real = cache(lambda folder: os.path.realpath(folder) == str(folder))
    paths = _entries(root, "ls-files", "-z", "--others", "--exclude-standard")
    for entry in _entries(root, "ls-files", "-z", "-t", "--stage"):
        tag, mode, blob, _, path = re.split(r"[ \t]", entry, maxsplit=4)
        paths.append(path)
        if tag == "S" and mode != _SUBMODULE_MODE:  # A sparse checkout has left it out.
            yield path, blob, mode == _LINK_MODE
    for path in paths:
        file = root / path
        if is_real(file.parent) and (file.is_symlink() or file.is_file()):
            yield path, file, file.is_symlink()


def _blob(git: "subprocess.Popen[bytes]", blob: str) -> bytes:
    assert git.stdin
    assert git.stdout
    git.stdin.write(f"{blob}\n".encode())
    git.stdin.flush()
    size = git.stdout.readline().rpartition(b" ")[2].strip()
    if not size.isdigit() or int(size) > MAX_FILE_BYTES:
        raise WickraError(f"the git object {blob} is missing, or larger than the limit of 1 GiB")
    return git.stdout.read(int(size) + 1)[:-1]


def _ask(folder: Path, *arguments: str) -> str:
    return os.fsdecode(run_git(folder, *arguments)).rstrip("\r\n")


def _entries(root: Path, *arguments: str) -> list[str]:
    return _ask(root, *arguments).split("\0")[:-1]
