"""Reads suite and case files. Every error names the file, the line and the cause."""

import math
import re
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from pytest_wickra.data.options import ReadOptions, parse_options
from pytest_wickra.errors import DatasetError, SuiteError, did_you_mean
from pytest_wickra.model import Expectation
from pytest_wickra.report.rules import Tolerance
from pytest_wickra.store.document import Document, Member
from pytest_wickra.suite.data_root import fits_pattern, normal_ref
from pytest_wickra.suite.matrix import expand
from pytest_wickra.suite.model import Case, Storage, Suite
from pytest_wickra.suite.stray_keys import reason_to_ignore, refusal
from pytest_wickra.support.files import shown_path
from pytest_wickra.support.validation import unknown_key, validate

_CASE_FIELDS = {field.name: field for field in msgspec.structs.fields(Case)}
_CASE_KEYS = (*_CASE_FIELDS, "matrix", "expected", "expected_hash")
_REQUIRED_KEYS = [key for key, field in _CASE_FIELDS.items() if field.required]
_DRAFT = Expectation()


def load_suite(path: Path) -> Suite:
    return parse_suite(_read(path))


def parse_suite(document: Document) -> Suite:
    members, warnings = _screened(document)
    if "cases" not in members:
        raise document.error(0, 'a suite needs the key "cases"')
    suite = _with_cases(document, document.objects_in(members["cases"]))
    kinds = {"name": str, "engine": str, "storage": Storage}
    texts = {key: _value(document, members, key, kinds[key]) for key in kinds if key in members}
    suite = replace(suite, **texts, warnings=warnings)
    if "datasets" not in members:
        return suite
    entries = _value(document, members, "datasets", dict[str, Any])
    try:
        return replace(suite, datasets=_reading_options(entries, suite.cases))
    except ValueError as error:
        raise document.error(members["datasets"].key_start, f'"datasets" {error}') from None


def load_suite_or_empty(path: Path) -> Suite:
    """A suite that has been deleted has no cases."""
    return load_suite(path) if path.exists() else Suite(Document(path, b""), (), {}, {})


def load_case(path: Path) -> Suite:
    """A file that holds one case, as a suite of one."""
    document = _read(path)
    members = document.members()
    if "cases" in members:
        raise document.error(0, "this is a suite, not a single case; use run-suite")
    if "matrix" in members:
        raise document.error(members["matrix"].key_start, "a matrix makes many cases; use a suite")
    return replace(_with_cases(document, [(0, members)]), is_one_case=True)


def _screened(document: Document) -> tuple[dict[str, Member], tuple[str, ...]]:
    """The suite's members without those that are ignored, and a warning for each of these."""
    members, warnings = {}, []
    for key, member in document.members().items():
        if cause := refusal(key):
            raise document.error(member.key_start, cause)
        text = document.value(member) if document.text.startswith(b'"', member.start) else None
        if cause := reason_to_ignore(key, text):
            warning = f"{cause}, so it has no effect; if the key is your own, rename it"
            warnings.append(str(document.error(member.key_start, warning)))
        else:
            members[key] = member
    return members, tuple(warnings)


def _with_cases(document: Document, objects: list[tuple[int, dict[str, Member]]]) -> Suite:
    cases, inline, starts = [], {}, {}
    lines: dict[str, int] = {}
    line, counted_to = 1, 0
    for start, members in objects:
        line, counted_to = line + document.text.count(b"\n", counted_to, start), start
        written = _case(document, start, members)
        if "matrix" not in members:
            inline[written.id] = _expectation(document, members)
        for case in _expanded(document, written, members):
            if not case.dataset_ref and not case.data:
                raise document.error(start, 'a case needs the key "dataset_ref" or "data"')
            if case.id in lines:
                cause = f"duplicate id {case.id!r}, first used on line {lines[case.id]}"
                raise document.error(start, cause)
            cases.append(case)
            starts[case.id], lines[case.id] = start, line
    for case_id, start in starts.items():
        stem, bracket, _ = case_id.partition("[")
        if bracket and stem in starts:
            cause = f"pytest would select the id {case_id!r} along with {stem!r}; rename one"
            raise document.error(start, cause)
    return Suite(document, tuple(cases), lines, inline)


def _case(document: Document, start: int, members: dict[str, Member]) -> Case:
    values: dict[str, Any] = {}
    for key, member in members.items():
        if key == "tolerance":
            values[key] = _tolerance(document, members)
        elif key in _CASE_FIELDS:
            values[key] = document.value(member)
        elif key not in _CASE_KEYS:
            raise document.error(member.key_start, unknown_key(key, _CASE_KEYS))
    try:
        return msgspec.convert(values, Case)
    except msgspec.ValidationError as error:
        cause = str(error)
    # msgspec decides; the rest finds the line and the words.
    for key in values:
        if key != "tolerance":
            _value(document, members, key, _CASE_FIELDS[key].type)
    missing = (f'a case needs the key "{key}"' for key in _REQUIRED_KEYS if key not in values)
    raise document.error(start, next(missing, cause))


def _expanded(document: Document, case: Case, members: dict[str, Member]) -> list[Case]:
    if "matrix" not in members:
        return [case]
    matrix = _value(document, members, "matrix", dict[str, Any])
    try:
        if not _expectation(document, members).is_draft:
            raise ValueError(
                "keeps its expectations in files; before adding it, move them there with "
                "`pytest-wickra store --to files`"
            )
        return list(expand(case, matrix))
    except ValueError as error:
        raise document.error(members["matrix"].key_start, f'"matrix" {error}') from None


def _tolerance(document: Document, members: dict[str, Member]) -> Tolerance:
    given = document.value(members["tolerance"])
    try:
        return Tolerance.parse(given)
    except ValueError as error:
        raise document.error(members["tolerance"].key_start, str(error)) from None


def _expectation(document: Document, members: dict[str, Member]) -> Expectation:
    stored, frozen_hash = _DRAFT.stored, _DRAFT.hash
    if member := members.get("expected"):
        if not document.text.startswith(b"{", member.start):
            raise document.error(member.start, '"expected" must be an object')
        stored = msgspec.Raw(memoryview(document.text)[member.start : member.end])
    if "expected_hash" in members:
        # Any text: a damaged hash turns its own case red, and bless mends it.
        frozen_hash = _value(document, members, "expected_hash", str)
    return Expectation(stored, frozen_hash)


def _value(document: Document, members: dict[str, Member], key: str, kind: Any) -> Any:
    try:
        value = document.value(members[key])
        return value if type(value) is kind else validate(value, kind, f'"{key}"')
    except ValueError as error:
        raise document.error(members[key].key_start, str(error)) from None


def _reading_options(entries: dict[str, Any], cases: tuple[Case, ...]) -> dict[str, ReadOptions]:
    used = {ref for case in cases for ref in case.refs}
    options = {}
    for ref, entry in entries.items():
        # Options under a misspelt name would leave the real file silently misread.
        name = normal_ref(ref)
        if name not in used and not any(
            fits_pattern(name, each) or fits_pattern(each, name) for each in used
        ):
            raise ValueError(f"names {ref!r}, which no case uses{did_you_mean(ref, used)}")
        if name in options:
            raise ValueError(f"names {name!r} twice")
        try:
            options[name] = parse_options(entry)
        except DatasetError as error:
            raise ValueError(f"for {ref!r}: {error}") from None
    return options


@dataclass(frozen=True)
class _FromToml(Document):
    """TOML turned into JSON, whose lines are not those of the file."""

    def error(self, position: int, cause: str) -> SuiteError:
        where = re.match(rb'.*"id":("[^"]*")', self.text[:position], re.DOTALL)
        near = f" near the case {where[1].decode()}:" if where else ""
        return SuiteError(f"{shown_path(self.path)}:{near} {cause}")


def _read(path: Path) -> Document:
    document = Document.read(path)
    if path.suffix.lower() != ".toml":
        return document
    try:
        table = tomllib.loads(document.text.decode())
        _refuse_what_json_lacks(table)
        return _FromToml(path, msgspec.json.encode(table))
    except (ValueError, RecursionError) as error:
        raise SuiteError(f"{shown_path(path)}: invalid TOML: {error}") from None


def _refuse_what_json_lacks(value: Any, key: str = "") -> None:
    """`expected` may use nan and inf for null, which TOML lacks; nothing else may."""
    if isinstance(value, dict):
        for name, member in value.items():
            if name != "expected":
                _refuse_what_json_lacks(member, name)
    elif isinstance(value, list):
        for item in value:
            _refuse_what_json_lacks(item, key)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{key} = {value} has no JSON form")
