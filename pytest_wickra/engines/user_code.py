"""Calling the user's code, so that whatever it raises fails one case and shows their frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType

from pytest_wickra.errors import EngineError, ReportError


@contextmanager
def user_code(what: str) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, ReportError):
        raise
    except BaseException as error:  # `sys.exit()` and Rust panics must fail one case alone too.
        summary = str(error).partition("\n")[0]  # The traceback has the rest.
        error.with_traceback(_user_frames(error.__traceback__))
        raise EngineError(f"{what} raised {type(error).__name__}: {summary}") from error


def _user_frames(frames: TracebackType | None) -> TracebackType | None:
    """A traceback without its leading frames, which are ours and the import system's."""
    while frames is not None:
        module = frames.tb_frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in ("pytest_wickra", "importlib", "contextlib"):
            break
        frames = frames.tb_next
    return frames
