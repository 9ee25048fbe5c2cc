"""An engine in any language: one long-lived process that answers a JSON line with a JSON line."""

from typing import Any

import msgspec

from pytest_wickra.candles import COLUMNS, Candles
from pytest_wickra.canonical.plain import to_plain
from pytest_wickra.engines.base import Engine, Report
from pytest_wickra.engines.process import LineProcess
from pytest_wickra.errors import EngineError, ReportError
from pytest_wickra.json_errors import syntax_fault
from pytest_wickra.settings.engine_spec import EngineSpec


class Reply(msgspec.Struct, frozen=True):
    report: dict[str, Any] | None = None
    error: str | None = None
    version: str | None = None


class CommandEngine(Engine):
    def __init__(self, spec: EngineSpec, env: dict[str, str] | None = None) -> None:
        super().__init__(spec)
        self._env = env
        self._process: LineProcess | None = None

    def run(self, strategy: dict[str, Any], candles: Candles, capital: float) -> Report:
        columns = {name: getattr(candles, name).tolist() for name in COLUMNS}
        request = {"strategy": strategy, "capital": capital, "candles": columns}
        reply = self._ask(msgspec.json.encode(request))
        self.version = reply.version or self.version
        if reply.report is None or reply.error is not None:
            raise EngineError(f"the engine {self.spec.name} refused the case: {reply.error}")
        return reply.report

    def close(self) -> None:
        if self._process is not None:
            self._process.stop(grace=2.0)
            self.has_replied_out_of_turn |= any(map(_is_reply, self._process.unread_lines()))
            self._process = None

    def _ask(self, request: bytes) -> Reply:
        if self._process is not None and not self._process.is_idle():
            self.close()
        if self._process is None:
            self._process = LineProcess(self.spec.command_line(), self.spec.folder, self._env)
        process = self._process
        try:
            return parse_reply(process.ask(request, self.spec.timeout))
        except BaseException as error:
            # Whatever the process writes next could be taken for the next case's reply.
            self._process = None
            process.stop(grace=0.0)
            if not isinstance(error, EngineError):
                raise
            tail = process.stderr_tail()
            details = f"\nits stderr ends with:{tail}" if tail else ""
            raise EngineError(f"the engine {self.spec.name} {error}{details}") from None


def _is_reply(line: bytes) -> bool:
    try:
        parse_reply(line)
    except EngineError:
        return False
    return True


def parse_reply(line: bytes) -> Reply:
    shown = repr(line[:80].decode(errors="replace").strip())
    try:
        reply = msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=Reply)
        to_plain(reply.report)
    except (msgspec.ValidationError, ReportError) as error:
        raise EngineError(f"sent a reply of the wrong shape ({error}): {shown}") from None
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        if line.lstrip().startswith(b"{") and (fault := syntax_fault(line, str(error))):
            raise EngineError(f"sent a reply that is not JSON: {fault.cause}") from None
        raise EngineError(f"sent a reply that is not JSON: {shown}; logs go to stderr") from None
    if reply.report is None and reply.error is None:
        raise EngineError(f'sent a reply with neither "report" nor "error": {shown}')
    return reply
