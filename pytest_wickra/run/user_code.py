"""Calling the user's code, so that whatever it does fails one case and shows their frames."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import NoReturn

from pytest_wickra.errors import EngineError, ReportError

_real_exit = os._exit
# For each thread that is in the user's code: its process, and the statuses it tried to exit with.
_running: dict[int, tuple[int, list[int]]] = {}


@contextmanager
def user_code(what: str) -> Iterator[None]:
    process, thread, exits = os.getpid(), threading.get_ident(), list[int]()
    outer, exit_before = _running.get(thread), os._exit
    _running[thread], os._exit = (process, exits), _guarded_exit
    try:
        yield
    except BaseException as error:  # `sys.exit()` and Rust panics must fail one case alone too.
        _end_if_forked(process, error.code if isinstance(error, SystemExit) else 1)
        if isinstance(error, KeyboardInterrupt | ReportError):
            raise
        if not exits:
            summary = str(error).partition("\n")[0]  # The traceback has the rest.
            error.with_traceback(_user_frames(error.__traceback__))
            raise EngineError(f"{what} raised {type(error).__name__}: {summary}") from error
    finally:
        os._exit = exit_before
        del _running[thread]
        _running.update({thread: outer} if outer else {})
    _end_if_forked(process, 0)
    if exits:
        raise EngineError(f"{what} exited with code {exits[0]}, through os._exit")


def _guarded_exit(status: int) -> NoReturn:
    """The real one would end the whole run without a word, and with 0 as a success."""
    process, exits = _running.get(threading.get_ident(), (None, []))
    if process == os.getpid():
        exits.append(status)
        raise SystemExit(status)
    is_other_thread = any(process == os.getpid() for process, _ in list(_running.values()))
    _real_exit(status or int(is_other_thread))


def _end_if_forked(process: int, status: object) -> None:
    """A child that leaves the user's code would run the other cases, and bless them, again."""
    if os.getpid() != process:
        _real_exit(status if isinstance(status, int) else int(status is not None))


def _user_frames(frames: TracebackType | None) -> TracebackType | None:
    """A traceback without its leading frames, which are ours and the import system's."""
    while frames is not None:
        module = frames.tb_frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in ("pytest_wickra", "importlib", "contextlib"):
            break
        frames = frames.tb_next
    return frames
