"""A copy of the project for reruns, so that they write nothing in the real one."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pytest_wickra.code.imports import Project

# A larger file is linked, where links can be made.
_LARGEST_COPIED = 64 * 2**20
_DISPOSABLE = (".git", ".hg", ".hypothesis", "__pycache__")


class Workspace:
    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self.copy = root, scratch / "copy" / (root.name or "root")
        self._files, self._links = list[str](), dict[str, Path]()
        # By file: what was last written to the copy, and its size and time then.
        self._placed: dict[str, tuple[bytes | None, tuple[int, int]]] = {}
        self._survey(root, Project(root), scratch)
        if os.path.exists(root / ".git"):  # It may be what marks the project's root.
            (self.copy / ".git").mkdir()
        for file, target in self._links.items():
            try:
                (self.copy / file).symlink_to(target, target_is_directory=target.is_dir())
            except OSError:  # Windows asks for a privilege.
                self._files += [file] if target.is_file() else []

    def reset(self, contents: Mapping[str, bytes | None]) -> None:
        """Makes it the project with these files replaced or gone, whatever a rerun has left."""
        for file in list(self._files_in_copy()):
            stat, placed = (self.copy / file).lstat(), self._placed.get(file)
            is_as_placed = placed == (contents.get(file), (stat.st_size, stat.st_mtime_ns))
            is_gone = file in contents and contents[file] is None
            is_link = (
                file in self._links and file not in contents and (self.copy / file).is_symlink()
            )
            if not is_link and (is_gone or not is_as_placed):
                (self.copy / file).unlink()
        for file in {*self._files, *contents, *self._links}:
            path, content = self.copy / file, contents.get(file)
            if os.path.lexists(path) or (file in contents and content is None):
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):  # The rerun fails if it needs what cannot be read.
                if content is None:
                    shutil.copy2(self.root / file, path)
                else:
                    path.write_bytes(content)
                    shutil.copymode(self.root / file, path)
            if path.exists():
                self._placed[file] = content, (path.stat().st_size, path.stat().st_mtime_ns)

    def translate(self, text: str) -> str:
        """A path, an argument or a variable, with the copy in the place of the project."""
        parts = []
        for part in text.split(os.pathsep):
            before, root, rest = part.partition(str(self.root))
            inner = rest.lstrip("/\\").partition("::")[0]
            is_inside = root and rest[:1] in ("", "/", os.sep) and before[-1:] in ("", "=")
            is_foreign = any(Path(inner).is_relative_to(link) for link in self._links)
            parts.append(f"{before}{self.copy}{rest}" if is_inside and not is_foreign else part)
        return os.pathsep.join(parts)

    def _survey(self, folder: Path, project: Project, scratch: Path) -> None:
        (self.copy / folder.relative_to(self.root)).mkdir(parents=True)
        with suppress(OSError):
            for path in folder.iterdir():
                file = path.relative_to(self.root).as_posix()
                if path.is_symlink():
                    self._links[file] = Path(self.translate(os.path.realpath(path)))
                elif path.is_file() and path.stat().st_size > _LARGEST_COPIED:
                    self._links[file] = path
                elif path.is_file() and path.name != ".git":
                    self._files.append(file)
                elif path.is_dir() and path != scratch and project.label(path / "file"):
                    self._survey(path, project, scratch)
                elif path.is_dir() and path != scratch and not _is_disposable(path):
                    self._links[file] = path  # An environment.

    def _files_in_copy(self) -> Iterator[str]:
        for folder, _, names in os.walk(self.copy):
            yield from (Path(folder, name).relative_to(self.copy).as_posix() for name in names)


def _is_disposable(folder: Path) -> bool:
    return folder.name in _DISPOSABLE or folder.name.endswith("_cache")
