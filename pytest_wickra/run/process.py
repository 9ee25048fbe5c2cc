"""A child process that is asked one line at a time and is never trusted to behave."""

import os
import queue
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

import psutil

from pytest_wickra.errors import EngineError
from pytest_wickra.run.process_group import start_group

MAX_REPLY_BYTES = 2**30
MAX_STDERR_BYTES = 4 * 2**20
_MOST_UNREAD = 16
_TAIL_BYTES, _TAIL_LINES, _TAIL_WIDTH = 8192, 10, 200


def ending(code: int) -> str:
    how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
    return f"{how} before it replied"


class LineProcess:
    """Threads serve all three pipes, since any of them can block and Windows cannot poll them."""

    def __init__(
        self,
        command: list[str],
        folder: Path,
        env: dict[str, str] | None = None,
        shares_stderr: bool = False,
    ) -> None:
        stderr = None if shares_stderr else subprocess.PIPE
        try:
            self._child, self._kill_group = start_group(command, folder, env, stderr)
        except (OSError, ValueError, psutil.Error) as error:
            raise EngineError(f"cannot start the engine {command[0]!r}: {error}") from None
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        # A line, b"" once stdout has closed, or the reason to give up.
        self._replies: queue.SimpleQueue[bytes | EngineError] = queue.SimpleQueue()
        self._stderr_tail = b""
        self._stderr_bytes = 0
        jobs = [self._write_stdin, self._read_stdout]
        jobs += [] if shares_stderr else [self._read_stderr]
        self._threads = [threading.Thread(target=job, daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    def is_alive(self) -> bool:
        return self._child.poll() is None

    def ask(self, request: bytes, timeout: float) -> bytes:
        self._stderr_bytes = 0
        self._requests.put(request + b"\n")
        try:
            reply = self._replies.get(timeout=min(timeout, threading.TIMEOUT_MAX))
        except queue.Empty:
            reply = b""
            if self._child.poll() is None:
                raise EngineError(
                    f"timed out: no reply in {timeout:g} s (see wickra_engine_timeout)"
                ) from None
        if isinstance(reply, EngineError):
            raise reply
        if not reply:
            with suppress(subprocess.TimeoutExpired):
                raise EngineError(ending(self._child.wait(2)))
            raise EngineError("closed its stdout before it replied")
        return reply

    def kill(self) -> None:
        self._child.kill()

    def close(self, grace: float = 0.0) -> None:
        """Close stdin, allow `grace` seconds to exit, then kill it and all that it started."""
        descendants = []
        with suppress(psutil.Error):  # Once it has exited, they cannot be found through it.
            if self._child.poll() is None:
                descendants = psutil.Process(self._child.pid).children(recursive=True)
        self._requests.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(grace)
        self._child.kill()
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        self._kill_group()  # That also has the children that it has left behind.
        self._child.wait()
        for thread in self._threads:
            thread.join(timeout=1)

    def stderr_tail(self) -> str:
        """The last lines, indented to follow a message; empty if there are none."""
        lines = self._stderr_tail.decode(errors="replace").strip().splitlines()
        return "".join(f"\n  {line[-_TAIL_WIDTH:]}" for line in lines[-_TAIL_LINES:])

    def _write_stdin(self) -> None:
        # A broken pipe means that the child is gone, which the reader reports.
        with suppress(OSError), cast(IO[bytes], self._child.stdin) as stdin:
            while request := self._requests.get():
                stdin.write(request)
                stdin.flush()

    def _read_stdout(self) -> None:
        with cast(IO[bytes], self._child.stdout) as stdout:
            # Lines that nobody asked for end the reading, before they can fill the memory.
            while self._replies.qsize() < _MOST_UNREAD and (
                line := stdout.readline(MAX_REPLY_BYTES)
            ):
                if len(line) == MAX_REPLY_BYTES:
                    self._replies.put(EngineError("sent a reply of more than 1 GiB"))
                    return
                self._replies.put(line)
        self._replies.put(b"")

    def _read_stderr(self) -> None:
        with cast(IO[bytes], self._child.stderr) as stderr:
            while chunk := os.read(stderr.fileno(), 65_536):
                self._stderr_tail = (self._stderr_tail + chunk)[-_TAIL_BYTES:]
                self._stderr_bytes += len(chunk)
                if self._stderr_bytes > MAX_STDERR_BYTES:
                    self._replies.put(EngineError("flooded stderr with more than 4 MiB"))
                    return
