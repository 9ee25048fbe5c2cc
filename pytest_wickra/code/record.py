"""The record of a backtest's code, and what differs between two. Users commit these records."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from hashlib import sha256
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

# {posix path from the project's root: {unit: digest}}. A unit with annotations has two digests,
# with them and without, and a space between.
Modules: TypeAlias = dict[str, dict[str, str]]

# Units that have no name in the source.
IMPORTS = "(imports)"
MODULE_LEVEL = "(module level)"
ORDER = "(order of statements)"
WHOLE_FILE = "(file)"

UNIT_DIGEST_LENGTH = 12
_CODE_DIGEST_LENGTH = 20
# Form 1 lacks required extras, some fixtures, and what tells two builds of one version apart.
FORM = 2


class Code(msgspec.Struct, frozen=True, dict=True, omit_defaults=True):
    """Records share their dicts, so treat them as read-only."""

    # Such as "3.12". None for a command, whose interpreter and packages are not known.
    python: str | None
    packages: dict[str, str]
    modules: Modules
    # The case's own test and fixtures. They are kept apart so that cases can share the rest.
    tests: Modules = {}
    form: int = 1

    def to_bytes(self) -> bytes:
        """JSON with a line per unit. Equal records give equal bytes."""
        return msgspec.json.format(msgspec.json.encode(self, order="deterministic")) + b"\n"

    @cached_property
    def digest(self) -> str:
        # Built on the shared part's digest, which is computed once for all its cases.
        content = (self.shared.digest, self.tests) if self.tests else self
        text = msgspec.json.encode(content, order="sorted")
        return sha256(text).hexdigest()[:_CODE_DIGEST_LENGTH]

    @cached_property
    def shared(self) -> "Code":
        """This record without `tests`."""
        return replace(self, tests={}) if self.tests else self

    def with_tests(self, tests: Modules) -> "Code":
        """The inverse of `shared`."""
        code = replace(self, tests=tests)
        vars(code)["shared"] = self.shared
        return code

    @cached_property
    def files(self) -> Modules:
        """`modules` and `tests` as one."""
        with_tests = {path: self.modules.get(path, {}) | own for path, own in self.tests.items()}
        return self.modules | with_tests


class CodeChange(Struct, frozen=True):
    kind: Literal["python", "package", "code"]
    # "Python", a distribution's name, or a file's path.
    name: str
    # None where the change is not to one unit of a file.
    unit: str | None
    # Versions or digests, so a second edit to a unit is another change. None for what is absent.
    old: str | None
    new: str | None

    @property
    def verb(self) -> Literal["added", "removed", "changed"]:
        if self.old is None:
            return "added"
        return "removed" if self.new is None else "changed"


def code_changes(old: Code, new: Code) -> list[CodeChange]:
    """Python, then packages by name, then code by path and unit."""
    found = []
    if old.python != new.python:
        found.append(CodeChange("python", "Python", None, old.python, new.python))
    for name in _differing(old.packages, new.packages):
        found.append(
            CodeChange("package", name, None, old.packages.get(name), new.packages.get(name))
        )
    paths = {*_differing(old.modules, new.modules), *_differing(old.tests, new.tests)}
    for path in sorted(paths):
        found += _file_changes(path, old.files.get(path), new.files.get(path))
    return found


def is_same(digests: str | None, others: str | None) -> bool:
    """Whether two units differ at most in their annotations."""
    return not set((digests or "").split()).isdisjoint((others or "").split())


def _file_changes(
    path: str, old: dict[str, str] | None, new: dict[str, str] | None
) -> Iterator[CodeChange]:
    if old is None or new is None or WHOLE_FILE in old or WHOLE_FILE in new:
        yield CodeChange("code", path, None, _file_digest(old), _file_digest(new))
        return
    units = [unit for unit in _differing(old, new) if not is_same(old.get(unit), new.get(unit))]
    for unit in units:
        # Any added or removed statement changes the order too, which would say nothing more.
        if unit != ORDER or len(units) == 1:
            yield CodeChange("code", path, unit, old.get(unit), new.get(unit))


def _file_digest(units: dict[str, str] | None) -> str | None:
    return None if units is None else Code(None, {}, {"": units}).digest


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    if old is new or old == new:
        return []
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
