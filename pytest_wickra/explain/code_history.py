"""A case's code at three times: when it was frozen, when it last passed here, and now."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import msgspec

from pytest_wickra.backtest import Run
from pytest_wickra.code import Code, CodeCauses, code_causes
from pytest_wickra.explain.changes import changed_params
from pytest_wickra.model import Expectation
from pytest_wickra.outcome import Label, Outcome, Pass
from pytest_wickra.store.code_files import parse_code
from pytest_wickra.support.files import atomic_write


class _Memory(msgspec.Struct):
    passes: dict[str, Pass] = {}
    code: dict[str, msgspec.Raw] = {}


class CodeHistory:
    def __init__(self, memory_file: Path | None, variant: str | None) -> None:
        """Without a file, it is not known when a case last passed."""
        self._file, self._variant = memory_file, variant
        self._remembered_code = cache(self._parse_remembered)

    def causes(
        self, run: Run, frozen: Expectation, rerun: Callable[[], object] | None
    ) -> CodeCauses | None:
        """What has changed in the code of a red run. None if it has none, or no fingerprint."""
        if (recorded := frozen.fingerprint) is None or run.backtest.read_code is None:
            return None
        shared, engine = run.backtest.store.load_code(recorded.code), run.fingerprint.engine
        is_other_engine = recorded.engine and engine and recorded.engine.name != engine.name
        if shared is None or is_other_engine or (now := run.code) is None:
            return CodeCauses(is_record_lost=shared is None and recorded.code != "")
        old = shared.with_tests(recorded.test_code)
        # A change that was harmless on the frozen inputs may matter on others.
        has_same_inputs = recorded.has_data_of(run.inputs) and not changed_params(
            recorded, run.fingerprint
        )
        passed = self._last_passed(run.backtest.label, frozen) if has_same_inputs else None
        return code_causes(old, passed, now, run.reader, rerun)

    def passed_with(self, run: Run, frozen: Expectation) -> Pass | None:
        """What is worth remembering of a green run."""
        recorded = frozen.fingerprint
        if not (recorded and recorded.code and self._file and (now := run.code)):
            return None
        # Until its code differs from the record, a pass tells nothing that the record does not.
        is_as_frozen = (now.shared.digest, now.tests) == (recorded.code, recorded.test_code)
        if is_as_frozen and self._key(run.backtest.label) not in self._memory.passes:
            return None
        return Pass(frozen.hash, now.shared.digest, now.tests)

    def remember(self, outcomes: Iterable[Outcome], records: Mapping[str, Code]) -> None:
        """A memory that cannot be written only makes later messages say less."""
        new = {self._key(each): each.passed_with for each in outcomes if each.passed_with}
        if self._file is None or not new or new.items() <= self._memory.passes.items():
            return
        passes = self._memory.passes | new
        known = self._memory.code | {
            key: msgspec.Raw(each.to_bytes()) for key, each in records.items()
        }
        used = {each.code: known[each.code] for each in passes.values() if each.code in known}
        with suppress(OSError), atomic_write(self._file) as file:
            file.write(msgspec.json.encode(_Memory(passes, used)))

    def _last_passed(self, label: Label, frozen: Expectation) -> Code | None:
        last = self._memory.passes.get(self._key(label))
        shared = self._remembered_code(last.code) if last and last.hash == frozen.hash else None
        return shared.with_tests(last.test_code) if shared and last else None

    def _parse_remembered(self, digest: str) -> Code | None:
        return parse_code(self._memory.code.get(digest, b""), digest)

    def _key(self, label: Label) -> str:
        return f"{label.key}@{self._variant or ''}"

    @cached_property
    def _memory(self) -> _Memory:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            if self._file:
                return msgspec.json.decode(self._file.read_bytes(), type=_Memory)
        return _Memory()
