"""Reads suite and case files. Every error names the file, the line and the cause."""

import math
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pytest_wickra.datasets import OPTION_NAMES, ReadOptions, parse_options
from pytest_wickra.errors import DatasetError, SuiteError, did_you_mean
from pytest_wickra.files import shown_path
from pytest_wickra.suite import fields
from pytest_wickra.suite.data_root import normal_ref
from pytest_wickra.suite.document import Document, Member
from pytest_wickra.suite.model import Case, Suite

_SUITE_KEYS = ("name", "cases", "engine", "datasets")
_Value = TypeVar("_Value")


def load_suite(path: Path) -> Suite:
    return parse_suite(_read(path))


def load_case(path: Path) -> Suite:
    """A file that holds one case, as a suite of one."""
    document = _read(path)
    members = document.members()
    if "cases" in members:
        raise document.error(0, "this is a suite, not a single case; use run-suite")
    case = _parse_case(document, 0, members, line=1)
    return Suite(path, case.id, (case,))


def sorted_cases(suite: Suite) -> list[Case]:
    """The cases to run, by id. Having none is an error, since "0/0 passed" would be green."""
    if not suite.cases:
        raise SuiteError(f"{shown_path(suite.path)}: the suite has no cases")
    return sorted(suite.cases, key=lambda case: case.id)


def parse_suite(document: Document) -> Suite:
    members = document.members()
    for key, member in members.items():
        if key not in _SUITE_KEYS and (cause := _misplaced(key)):
            raise document.error(member.key_start, cause)
    if "cases" not in members:
        raise document.error(0, 'a suite needs the key "cases"')
    cases = _parse_cases(document, members["cases"])

    def optional(key: str, reader: Callable[[Any], _Value]) -> _Value | None:
        return _field(document, key, members[key], reader) if key in members else None

    return Suite(
        path=document.path,
        name=optional("name", fields.text) or "",
        cases=cases,
        engine=optional("engine", fields.text),
        datasets=optional("datasets", lambda value: _reading_options(value, cases)) or {},
    )


def _misplaced(key: str) -> str | None:
    """A suite may carry keys of the user's own, but none that seems meant for us."""
    if key in ("capital", "tolerance", "freeze", "limits"):
        return f"{key!r} belongs in a case, not in the suite"
    if key in OPTION_NAMES:
        return f'{key!r} belongs in "datasets", under the name of a file'
    if get_close_matches(key.lower(), _SUITE_KEYS, cutoff=0.8):
        return fields.unknown_key(key, _SUITE_KEYS)
    return None


def _parse_cases(document: Document, array: Member) -> tuple[Case, ...]:
    cases: dict[str, Case] = {}
    starts = {}
    line, counted_to = 1, 0
    for start, members in document.objects_in(array):
        line, counted_to = line + document.text.count(b"\n", counted_to, start), start
        case = _parse_case(document, start, members, line)
        if case.id in cases:
            cause = f"duplicate id {case.id!r}, first used on line {cases[case.id].line}"
            raise document.error(start, cause)
        cases[case.id], starts[case.id] = case, start
    for case_id, start in starts.items():
        stem, bracket, _ = case_id.partition("[")
        if bracket and stem in cases:
            cause = f"pytest would select the id {case_id!r} along with {stem!r}; rename one"
            raise document.error(start, cause)
    return tuple(cases.values())


def _parse_case(document: Document, start: int, members: dict[str, Member], line: int) -> Case:
    values: dict[str, Any] = {}
    for key, member in members.items():
        if key == "expected":
            values[key] = memoryview(document.text)[member.start : member.end]
            if values[key][:1] != b"{":
                raise document.error(member.start, '"expected" must be an object')
        elif key in fields.READERS:
            values[key] = _field(document, key, member, fields.READERS[key])
        else:
            raise document.error(member.key_start, fields.unknown_key(key, fields.CASE_KEYS))
    for key in fields.REQUIRED_KEYS:
        if key not in values:
            raise document.error(start, f'a case needs the key "{key}"')
    if values.get("freeze") == "compact" and "tolerance" in values:
        cause = '"tolerance" cannot be combined with "freeze": "compact", which keeps only digests'
        raise document.error(members["tolerance"].key_start, cause)
    return Case(**values, line=line)


def _field(document: Document, key: str, member: Member, reader: Callable[[Any], _Value]) -> _Value:
    try:
        return reader(document.value(member))
    except ValueError as error:
        raise document.error(member.key_start, f'"{key}" {error}') from None


def _reading_options(value: Any, cases: tuple[Case, ...]) -> dict[str, ReadOptions]:
    used = {normal_ref(case.dataset_ref) for case in cases}
    options = {}
    for ref, entry in fields.mapping(value).items():
        # Options under a misspelt name would leave the real file silently misread.
        if normal_ref(ref) not in used:
            raise ValueError(f"names {ref!r}, which no case uses{did_you_mean(ref, used)}")
        if normal_ref(ref) in options:
            raise ValueError(f"names {normal_ref(ref)!r} twice")
        try:
            options[normal_ref(ref)] = parse_options(fields.mapping(entry))
        except (ValueError, DatasetError) as error:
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
