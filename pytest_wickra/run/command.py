"""An engine in any language: one long-lived process that answers a JSON line with a JSON line.

Requests and replies carry no id, so they are matched by order alone, and one reply too many
would shift all later ones. Replies therefore count only once their process has been audited.
"""

import os
import time
from codecs import BOM_UTF8
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import msgspec

from pytest_wickra.candles import COLUMNS
from pytest_wickra.code import Code, CodeReader
from pytest_wickra.data.table import Table
from pytest_wickra.errors import EngineError
from pytest_wickra.inputs import Inputs
from pytest_wickra.report import Report
from pytest_wickra.report.canonical import encode
from pytest_wickra.run.base import Audit, Engine
from pytest_wickra.run.process import LineProcess
from pytest_wickra.settings.engine_spec import EngineSpec
from pytest_wickra.support.json_text import MAX_DEPTH, check_depth, locate_syntax_error

_SECONDS_TO_EXIT = 2.0


class Reply(msgspec.Struct, frozen=True):
    report: dict[str, Any] | None = None
    error: str | None = None
    version: str | None = None


@dataclass
class _Conversation:
    """One process, from its start to its audit."""

    id: str
    process: LineProcess
    environment: dict[str, str]
    slowest: float = 0.0
    last: tuple[bytes, Reply] | None = None
    # The latest request whose reply looks as it would after a repeated reply or a JSON log line.
    suspect: tuple[bytes, Reply] | None = None
    was_suspect_repeated: bool = False

    def note(self, request: bytes, reply: Reply) -> None:
        if self.last and self.last[0] != request:
            before = self.last[1]
            is_repeated = reply.error is None and reply.report == before.report
            if is_repeated or before.error is not None:
                self.suspect, self.was_suspect_repeated = (request, reply), is_repeated
        self.last = request, reply


class CommandEngine(Engine):
    has_project_code = True

    def __init__(self, spec: EngineSpec) -> None:
        super().__init__(spec)
        self._conversation: _Conversation | None = None
        self._version: str | None = None
        self._audits: list[Audit] = []
        self._code: Code | None = None

    def run(self, inputs: Inputs) -> Report:
        reply = self._ask(_request(inputs))
        self._version = reply.version or self._version
        if reply.report is None or reply.error is not None:
            raise EngineError(f"the engine {self.spec.name} refused the case: {reply.error}")
        return Report(reply.report)

    def version(self) -> str | None:
        """A command states it in its replies, so it is not known before the first."""
        return self._version

    def code(self, reader: CodeReader, inputs: Inputs) -> Code | None:
        if self._code is None:
            self._code = reader.of_command(self.spec.command_line(), self.spec.folder)
        return self._code

    def close(self) -> list[Audit]:
        if self._conversation:
            self._finish(self._conversation)
        return self._audits

    def _start(self, environment: dict[str, str]) -> LineProcess:
        return LineProcess(self.spec.command_line(), self.spec.folder, environment)

    def _ask(self, request: bytes) -> Reply:
        if self._conversation and not self._conversation.process.is_idle():
            self._finish(self._conversation)
        if self._conversation is None:
            environment, audit_id = dict(os.environ), os.urandom(8).hex()
            self._conversation = _Conversation(audit_id, self._start(environment), environment)
            self.audit_id = audit_id
        conversation, start = self._conversation, time.monotonic()
        try:
            reply = _parse_reply(conversation.process.ask(request, self.spec.timeout))
        except BaseException as error:
            # Whatever the process writes next could be taken for the next case's reply.
            self._conversation = None
            conversation.process.close()
            if not (isinstance(error, KeyboardInterrupt) and conversation.suspect):
                self._audit(conversation, self._doubt(conversation))
            if not isinstance(error, EngineError):
                raise
            tail = conversation.process.stderr_tail()
            details = f"\nits stderr ends with:{tail}" if tail else ""
            raise EngineError(f"the engine {self.spec.name} {error}{details}") from None
        conversation.slowest = max(conversation.slowest, time.monotonic() - start)
        conversation.note(request, reply)
        return reply

    def _finish(self, conversation: _Conversation) -> None:
        """A process whose replies have shifted still owes one, so it gets time to write it."""
        self._conversation = None
        conversation.process.close(grace=_SECONDS_TO_EXIT + conversation.slowest)
        if any(map(_is_reply, conversation.process.unread_lines())):
            self._audit(conversation, "sent more replies than it was asked for")
        else:
            self._audit(conversation, self._doubt(conversation))

    def _doubt(self, conversation: _Conversation) -> str | None:
        """Puts the suspect request to a new process, whose first reply cannot be another's."""
        if conversation.suspect is None:
            return None
        request, reply = conversation.suspect

        def ask_afresh() -> bytes:
            with closing(self._start(conversation.environment)) as process:
                return encode(_parse_reply(process.ask(request, self.spec.timeout)).report)

        try:
            if (again := ask_afresh()) == encode(reply.report):
                return None
            if not conversation.was_suspect_repeated and ask_afresh() != again:
                return None  # Its reports never repeat, so another one shows nothing.
        except EngineError as error:
            return f"was given a request again in a new process, and {error}"
        return "gave another reply to the same request in a new process"

    def _audit(self, conversation: _Conversation, fault: str | None) -> None:
        self._audits.append(Audit(conversation.id, self.spec.name, fault))


def _request(inputs: Inputs) -> bytes:
    request = {"strategy": inputs.strategy, "capital": inputs.capital, "candles": None}
    if inputs.candles is not None:
        request["candles"] = {name: getattr(inputs.candles, name).tolist() for name in COLUMNS}
    if inputs.tables:
        request["data"] = {name: _columns(table) for name, table in inputs.tables.items()}
    return msgspec.json.encode(request)


def _columns(table: Table) -> dict[str, list[Any]]:
    """NumPy lists times in nanoseconds as integers."""
    return {"time": table.time.tolist()} | {name: table[name].tolist() for name in table.columns}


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
        reply = msgspec.json.decode(line.removeprefix(BOM_UTF8), type=Reply)
    except msgspec.ValidationError as error:
        raise EngineError(f"sent a reply of the wrong shape ({error}): {shown}") from None
    except (ValueError, msgspec.DecodeError) as error:
        if line.lstrip().startswith(b"{") and (found := locate_syntax_error(line, str(error))):
            raise EngineError(f"sent a reply that is not JSON: {found[1]}") from None
        raise EngineError(f"sent a reply that is not JSON: {shown}; logs go to stderr") from None
    if reply.report is None and reply.error is None:
        raise EngineError(f'sent a reply with neither "report" nor "error": {shown}')
    return reply
