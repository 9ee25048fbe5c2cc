"""An engine in any language: one long-lived process that answers a JSON line with a JSON line.

A reply must echo the id of its request, so that no case can be given the report of another.
"""

import secrets
from codecs import BOM_UTF8
from typing import Any

import msgspec

from pytest_wickra.code import Code, CodeReader
from pytest_wickra.data.candles import COLUMNS
from pytest_wickra.data.table import Table
from pytest_wickra.errors import EngineError
from pytest_wickra.model import Inputs
from pytest_wickra.report import Report
from pytest_wickra.run import Engine
from pytest_wickra.run.process import LineProcess
from pytest_wickra.settings.engine_spec import EngineSpec
from pytest_wickra.support.json_text import MAX_DEPTH, check_depth, locate_syntax_error

_SECONDS_TO_EXIT = 2.0


class Reply(msgspec.Struct, frozen=True):
    id: Any = None
    report: dict[str, Any] | None = None
    error: str | None = None
    version: str | None = None


class CommandEngine(Engine):
    has_project_code = True

    def __init__(self, spec: EngineSpec) -> None:
        super().__init__(spec)
        self._process: LineProcess | None = None
        self._version: str | None = None
        self._code: Code | None = None

    def run(self, inputs: Inputs) -> Report:
        reply = self._ask(inputs)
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

    def close(self) -> None:
        if self._process:
            self._process.close(grace=_SECONDS_TO_EXIT)
            self._process = None

    def _ask(self, inputs: Inputs) -> Reply:
        # Text that starts with a letter, which no language rounds or takes for a number. It is
        # random, so that a reply that was cached or written in advance cannot have it.
        request_id = f"r{secrets.token_hex(8)}"
        request = _request(request_id, inputs)
        if self._process and not self._process.is_alive():
            self.close()
        if self._process is None:
            self._process = LineProcess(self.spec.command_line(), self.spec.folder)
        process = self._process
        try:
            return _parse_reply(process.ask(request, self.spec.timeout), request_id)
        except BaseException as error:
            # Whatever the process writes next would fail the next case too.
            self._process = None
            process.close()
            if not isinstance(error, EngineError):
                raise
            tail = process.stderr_tail()
            details = f"\nits stderr ends with:{tail}" if tail else ""
            raise EngineError(f"the engine {self.spec.name} {error}{details}") from None


def _request(request_id: str, inputs: Inputs) -> bytes:
    request: dict[str, Any] = {
        "id": request_id,
        "strategy": inputs.params,
        "capital": inputs.capital,
        "candles": None,
    }
    if inputs.candles is not None:
        request["candles"] = {name: getattr(inputs.candles, name).tolist() for name in COLUMNS}
    if inputs.tables:
        request["data"] = {name: _columns(table) for name, table in inputs.tables.items()}
    return msgspec.json.encode(request)


def _columns(table: Table) -> dict[str, list[Any]]:
    """NumPy lists times in nanoseconds as integers."""
    return {"time": table.time.tolist()} | {name: table[name].tolist() for name in table.columns}


def _parse_reply(line: bytes, request_id: str) -> Reply:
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
    if reply.id is None:
        raise EngineError(
            f'sent a line with no "id": {shown}\n'
            'copy the id into every reply, as in reply["id"] = request["id"]; logs go to stderr'
        )
    if reply.id != request_id:
        raise EngineError(
            f"sent a line with the id {reply.id!r:.40}, but the request's is {request_id!r}\n"
            'reply once to each request, with its id, as in reply["id"] = request["id"]'
        )
    if reply.report is None and reply.error is None:
        raise EngineError(f'sent a reply with neither "report" nor "error": {shown}')
    return reply
