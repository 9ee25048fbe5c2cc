"""Writing files safely, and naming them in messages."""

import glob
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

# How a file starts that Git LFS has not fetched.
LFS_POINTER = b"version https://git-lfs"
_SECONDS_FOR_OTHERS_TO_CLOSE = 5.0
_LONGEST_WINDOWS_PATH = 259


@contextmanager
def atomic_write(path: Path, last_check: Callable[[], None] | None = None) -> Iterator[BinaryIO]:
    """Yield a scratch file that replaces `path` if the block ends without an exception.

    A reader, or a crash, sees the old file or the new one and never a mix. `last_check` runs
    just before the swap and can raise to call it off.
    """
    target = path.resolve()  # Write through a symbolic link instead of replacing it.
    scratch = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")

    def swap() -> None:
        if last_check:
            last_check()
        os.replace(scratch, target)

    try:
        with scratch.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            _copy_rights(target, scratch)
        _once_closed(swap)
    except FileNotFoundError as error:
        if sys.platform == "win32" and len(str(scratch)) > _LONGEST_WINDOWS_PATH:
            error.strerror = (
                f"{error.strerror} (it takes a path of {len(str(scratch))} characters; Windows "
                f"allows {_LONGEST_WINDOWS_PATH} unless long paths are enabled)"
            )
        raise
    finally:
        scratch.unlink(missing_ok=True)


def delete_file(path: Path) -> None:
    _once_closed(path.unlink)


def _once_closed(change: Callable[[], None]) -> None:
    """Windows neither replaces nor deletes a file that an editor or a virus scanner has open."""
    deadline = time.monotonic() + _SECONDS_FOR_OTHERS_TO_CLOSE
    while True:
        try:
            return change()
        except PermissionError as error:
            if sys.platform != "win32":
                raise
            if time.monotonic() >= deadline:
                error.strerror = f"{error.strerror} (is it open in another program?)"
                raise
        time.sleep(0.05)


def _copy_rights(source: Path, target: Path) -> None:
    """The owner too, so that a bless as root, as in a container, leaves the file to its owner."""
    if sys.platform != "win32":
        shutil.copymode(source, target)
        with suppress(OSError):
            os.chown(target, source.stat().st_uid, source.stat().st_gid)


def discard_leftovers(path: Path) -> None:
    """Remove the scratch files of killed writes to this file, or to any file in this folder.

    No other write may be under way.
    """
    target = path.resolve()
    folder, name = (target, "*") if target.is_dir() else (target.parent, glob.escape(target.name))
    for scratch in folder.glob(f".{name}.{'[0-9a-f]' * 8}.tmp"):
        with suppress(OSError):
            scratch.unlink()


def path_of_url(url: str) -> Path:
    # Imported here, since they are slow and seldom needed.
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    return Path(url2pathname(urlsplit(url).path))


def relative_path(path: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:  # Another drive, on Windows.
        return path.as_posix()


def joined_path(start: Path, relative: str) -> Path:
    """The inverse of `relative_path`. Like it, this follows no link."""
    return Path(os.path.normpath(start / relative))


def shown_path(path: Path) -> str:
    """Relative to the current folder where it lies inside it, as people and editors like it."""
    try:
        return path.absolute().relative_to(Path.cwd()).as_posix()
    except (ValueError, OSError):
        return str(path)
