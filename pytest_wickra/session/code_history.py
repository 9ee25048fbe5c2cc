"""A case's code at three times: when it was frozen, when it last passed here, and now."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pytest_wickra.code import Code, CodeCauses, CodeReader, code_causes
from pytest_wickra.expectation import Expectation
from pytest_wickra.finding import Finding, Pass
from pytest_wickra.inputs import Inputs
from pytest_wickra.provenance import Provenance
from pytest_wickra.run import Engine
from pytest_wickra.store import Store
from pytest_wickra.store.code_files import parse_code
from pytest_wickra.support.files import atomic_write


class _Memory(msgspec.Struct):
    passes: dict[str, Pass] = {}
    code: dict[str, msgspec.Raw] = {}


class CodeHistory:
    def __init__(self, reader: CodeReader, memory_file: Path | None, variant: str | None) -> None:
        """Without a file, it is not known when a case last passed."""
        self._reader, self._file, self._variant = reader, memory_file, variant
        # By digest: the shared records that this process's findings refer to.
        self.records: dict[str, Code] = {}
        self._remembered_code = cache(self._parse_remembered)

    def with_code(self, provenance: Provenance, engine: Engine, inputs: Inputs) -> Provenance:
        if (code := self._now(engine, inputs)) is None:
            return provenance
        return replace(provenance, code=code.shared.digest, test_code=code.tests)

    def noted(
        self, finding: Finding, frozen: Expectation, store: Store, engine: Engine, inputs: Inputs
    ) -> Finding:
        """A red finding gains what has changed in its code, and a green one what it passed with."""
        recorded = frozen.provenance
        if recorded is None or not engine.has_project_code:
            return finding
        if finding.causes:
            causes = self._causes(finding, frozen, store.load_code(recorded.code), engine, inputs)
            return replace(finding, causes=replace(finding.causes, code=causes))
        if finding.is_green and recorded.code and self._file and (now := self._now(engine, inputs)):
            # Until its code differs from the record, a pass tells nothing that the record does not.
            is_as_frozen = (now.shared.digest, now.tests) == (recorded.code, recorded.test_code)
            if not is_as_frozen or self._key(finding) in self._memory.passes:
                return replace(finding, passed_with=Pass(frozen.hash, now.shared.digest, now.tests))
        return finding

    def remember(self, findings: Iterable[Finding], records: Mapping[str, Code]) -> None:
        """A memory that cannot be written only makes later messages say less."""
        new = {self._key(each): each.passed_with for each in findings if each.passed_with}
        if self._file is None or not new or new.items() <= self._memory.passes.items():
            return
        passes = self._memory.passes | new
        known = self._memory.code | {
            key: msgspec.Raw(each.to_bytes()) for key, each in records.items()
        }
        used = {each.code: known[each.code] for each in passes.values() if each.code in known}
        with suppress(OSError), atomic_write(self._file) as file:
            file.write(msgspec.json.encode(_Memory(passes, used)))

    def _now(self, engine: Engine, inputs: Inputs) -> Code | None:
        if code := engine.code(self._reader, inputs):
            self.records[code.shared.digest] = code.shared
        return code

    def _causes(
        self,
        finding: Finding,
        frozen: Expectation,
        shared: Code | None,
        engine: Engine,
        inputs: Inputs,
    ) -> CodeCauses:
        recorded = frozen.provenance
        assert recorded, "only a case with a provenance has causes"
        is_other_engine = recorded.engine and recorded.engine.name != engine.spec.name
        if shared is None or is_other_engine or (now := self._now(engine, inputs)) is None:
            return CodeCauses(is_record_lost=shared is None and recorded.code != "")
        old = shared.with_tests(recorded.test_code)
        passed = self._last_passed(finding, frozen)
        rerun = (
            partial(engine.run, inputs)
            if engine.runs_user_code and engine.can_run(inputs)
            else None
        )
        return code_causes(old, passed, now, self._reader, rerun)

    def _last_passed(self, finding: Finding, frozen: Expectation) -> Code | None:
        last = self._memory.passes.get(self._key(finding))
        shared = self._remembered_code(last.code) if last and last.hash == frozen.hash else None
        return shared.with_tests(last.test_code) if shared and last else None

    def _parse_remembered(self, digest: str) -> Code | None:
        return parse_code(self._memory.code.get(digest, b""), digest)

    def _key(self, finding: Finding) -> str:
        return f"{finding.suite}::{finding.name}@{self._variant or ''}"

    @cached_property
    def _memory(self) -> _Memory:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            if self._file:
                return msgspec.json.decode(self._file.read_bytes(), type=_Memory)
        return _Memory()
