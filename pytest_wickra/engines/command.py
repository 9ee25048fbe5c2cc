"""An engine in any language: one long-lived process that answers a JSON line with a JSON line.

Requests and replies carry no id, so they are matched by order alone, and one reply too many
would shift all later ones. Replies therefore count only once their process has been audited.
"""

import os
import time
from dataclasses import dataclass
from typing import Any

import msgspec

from pytest_wickra.candles import COLUMNS
from pytest_wickra.engines.base import Audit, Engine
from pytest_wickra.engines.process import LineProcess
from pytest_wickra.errors import EngineError
from pytest_wickra.inputs import Inputs
from pytest_wickra.json_text import MAX_DEPTH, check_depth, locate_syntax_error
from pytest_wickra.report import Report
from pytest_wickra.settings.engine_spec import EngineSpec

_SECONDS_TO_EXIT = 2.0
_TOO_MANY = "sent more replies than it was asked for"
_UNCONFIRMED = "did not end cleanly, and a new process did not repeat its last reply"


class Reply(msgspec.Struct, frozen=True):
    report: dict[str, Any] | None = None
    error: str | None = None
    version: str | None = None


@dataclass
class _Conversation:
    process: LineProcess
    replies: int = 0
    slowest: float = 0.0
    last: tuple[bytes, Reply] | None = None


class CommandEngine(Engine):
    def __init__(self, spec: EngineSpec) -> None:
        super().__init__(spec)
        self.audit_id = os.urandom(8).hex()
        self._conversation: _Conversation | None = None
        self._version: str | None = None
        self._fault: str | None = None

    def run(self, inputs: Inputs) -> Report:
        columns = {name: getattr(inputs.candles, name).tolist() for name in COLUMNS}
        request = {"strategy": inputs.strategy, "capital": inputs.capital, "candles": columns}
        reply = self._ask(msgspec.json.encode(request))
        self._version = reply.version or self._version
        if reply.report is None or reply.error is not None:
            raise EngineError(f"the engine {self.spec.name} refused the case: {reply.error}")
        return Report(reply.report)

    def version(self) -> str | None:
        """A command states it in its replies, so it is not known before the first."""
        return self._version

    def close(self) -> Audit:
        self._end_conversation()
        return Audit(str(self.audit_id), self.spec.name, self._fault)

    def _start(self) -> LineProcess:
        return LineProcess(self.spec.command_line(), self.spec.folder)

    def _ask(self, request: bytes) -> Reply:
        if self._conversation and not self._conversation.process.is_idle():
            self._end_conversation()
        talk = self._conversation = self._conversation or _Conversation(self._start())
        start = time.monotonic()
        try:
            reply = _parse_reply(talk.process.ask(request, self.spec.timeout))
        except BaseException as error:
            # Whatever the process writes next could be taken for the next case's reply.
            self._conversation = None
            talk.process.stop()
            self._confirm_last_reply(talk)
            if not isinstance(error, EngineError):
                raise
            tail = talk.process.stderr_tail()
            details = f"\nits stderr ends with:{tail}" if tail else ""
            raise EngineError(f"the engine {self.spec.name} {error}{details}") from None
        talk.replies, talk.last = talk.replies + 1, (request, reply)
        talk.slowest = max(talk.slowest, time.monotonic() - start)
        return reply

    def _end_conversation(self) -> None:
        """A process whose replies have shifted still owes one, so it gets time to write it."""
        if (talk := self._conversation) is None:
            return
        self._conversation = None
        try:
            has_exited = talk.process.finish(_SECONDS_TO_EXIT + talk.slowest)
            if not has_exited:
                self._confirm_last_reply(talk)  # Meanwhile the first process may still reply.
        finally:
            talk.process.stop()
        unread = talk.process.unread_lines()
        if any(map(_is_reply, unread)):
            self._fault = _TOO_MANY
        elif has_exited and unread:  # Stray lines may have cut the reading short.
            self._confirm_last_reply(talk)

    def _confirm_last_reply(self, talk: _Conversation) -> None:
        """Where replies cannot be counted. A process's first reply cannot be another case's."""
        if talk.last is None or talk.replies == 1 or self._fault:
            return
        request, reply = talk.last
        self._fault, process = _UNCONFIRMED, None
        try:
            process = self._start()
            if _content(_parse_reply(process.ask(request, self.spec.timeout))) == _content(reply):
                self._fault = None
        except EngineError:
            pass
        finally:
            if process:
                process.stop()


def _content(reply: Reply) -> bytes | None:
    return Report(reply.report).canonical if reply.report and reply.error is None else None


def _is_reply(line: bytes) -> bool:
    try:
        _parse_reply(line)
    except EngineError:
        return False
    return True


def _parse_reply(line: bytes) -> Reply:
    shown = repr(line[:80].decode(errors="replace").strip())
    try:
        check_depth(line, MAX_DEPTH + 1)
    except ValueError:
        raise EngineError(f"sent a report nested more than {MAX_DEPTH} levels deep") from None
    try:
        reply = msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=Reply)
    except msgspec.ValidationError as error:
        raise EngineError(f"sent a reply of the wrong shape ({error}): {shown}") from None
    except (ValueError, msgspec.DecodeError) as error:
        if line.lstrip().startswith(b"{") and (found := locate_syntax_error(line, str(error))):
            raise EngineError(f"sent a reply that is not JSON: {found[1]}") from None
        raise EngineError(f"sent a reply that is not JSON: {shown}; logs go to stderr") from None
    if reply.report is None and reply.error is None:
        raise EngineError(f'sent a reply with neither "report" nor "error": {shown}')
    return reply
