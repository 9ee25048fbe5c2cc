"""What differs between two records of code."""

from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from pytest_wickra.code.record import ORDER, WHOLE_FILE, Code


class Change(Struct, frozen=True):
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


def changes(old: Code, new: Code) -> list[Change]:
    """Python, then packages by name, then code by path and unit."""
    found = []
    if old.python != new.python:
        found.append(Change("python", "Python", None, old.python, new.python))
    for name in _differing(old.packages, new.packages):
        found.append(Change("package", name, None, old.packages.get(name), new.packages.get(name)))
    paths = {*_differing(old.modules, new.modules), *_differing(old.tests, new.tests)}
    for path in sorted(paths):
        found += _file_changes(path, _units(old, path), _units(new, path))
    return found


def _file_changes(
    path: str, old: dict[str, str] | None, new: dict[str, str] | None
) -> Iterator[Change]:
    if old is None or new is None or WHOLE_FILE in old or WHOLE_FILE in new:
        yield Change("code", path, None, _file_digest(old), _file_digest(new))
        return
    units = _differing(old, new)
    for unit in units:
        # Any added or removed statement changes the order too, which would say nothing more.
        if unit != ORDER or len(units) == 1:
            yield Change("code", path, unit, old.get(unit), new.get(unit))


def _file_digest(units: dict[str, str] | None) -> str | None:
    return None if units is None else Code(None, {}, {"": units}).digest


def _units(code: Code, path: str) -> dict[str, str] | None:
    if path not in code.modules and path not in code.tests:
        return None
    return code.modules.get(path, {}) | code.tests.get(path, {})


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    if old is new or old == new:
        return []
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
