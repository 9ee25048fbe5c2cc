"""Which files are the project's own."""

import os
import sys
from functools import cache
from pathlib import Path

_FOREIGN_FOLDERS = frozenset(
    {
        ".cache",
        ".git",
        ".hg",
        ".hypothesis",
        ".mypy_cache",
        ".pytest_cache",
        ".ruff_cache",
        "__pycache__",
        "dist-packages",
        "node_modules",
        "site-packages",
    }
)


class Project:
    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.abspath(root))
        self._real_root = Path(os.path.realpath(root))
        self._is_own_folder = cache(self._check_folder)

    def label(self, path: str | Path) -> str | None:
        """The posix path from the root; None outside it, and in an environment or a cache."""
        relative = self._relative(Path(os.path.abspath(path)))
        if relative is None or not self._is_own_folder(relative.parent):
            return None
        return None if relative.name in _FOREIGN_FOLDERS else relative.as_posix()

    def _relative(self, path: Path) -> Path | None:
        # Links are resolved last, so that a folder linked into the project is part of it.
        if path.is_relative_to(self.root):
            return path.relative_to(self.root)
        for candidate in path, Path(os.path.realpath(path)):
            if candidate.is_relative_to(self._real_root):
                return candidate.relative_to(self._real_root)
        return None

    def _check_folder(self, relative: Path) -> bool:
        if not relative.parts:
            return True
        if relative.name in _FOREIGN_FOLDERS or relative.suffix in (".dist-info", ".egg-info"):
            return False
        folder = self.root / relative
        is_environment = folder == Path(sys.base_prefix) or any(
            os.path.exists(folder / marker) for marker in ("pyvenv.cfg", "conda-meta")
        )
        return not is_environment and self._is_own_folder(relative.parent)
