"""The installed distributions behind imported names."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

_TOP_NAME_IN_RECORD = re.compile(r"^(\w+)(?:/|(?:\.[\w-]+)?\.(?:py|so|pyd),)", re.MULTILINE)
_PATH_FILE_IN_RECORD = re.compile(r"^([^/,\n]+\.pth),", re.MULTILINE)


class _Package(NamedTuple):
    name: str
    version: str
    requires: list[str]
    is_harness: bool


class Packages:
    def __init__(self) -> None:
        self._describe = cache(_describe)
        self._find = cache(_find)

    def provides(self, top_name: str) -> bool:
        return top_name in self._providers

    def versions(self, imported: Iterable[str], by_harness: Iterable[str]) -> dict[str, str]:
        """Of the distributions with these top-level names, and of all that they require."""
        pending = [*self._behind(imported)]
        pending += [package for package in self._behind(by_harness) if not package.is_harness]
        found: dict[str, str] = {}
        while pending:
            package = pending.pop()
            if package.name not in found:
                found[package.name] = package.version
                pending += filter(None, map(self._find, package.requires))
        return dict(sorted(found.items()))

    def _behind(self, top_names: Iterable[str]) -> Iterator[_Package]:
        for top_name in top_names:
            for distribution in self._providers.get(top_name, []):
                # By name again: of two installed copies, the first on the path is the one in use.
                if (copy := self._describe(distribution)) and (first := self._find(copy.name)):
                    yield first

    @cached_property
    def _providers(self) -> dict[str, list[metadata.Distribution]]:
        """`packages_distributions` is slower, and misses editable installs and extensions."""
        providers: dict[str, list[metadata.Distribution]] = {}
        for distribution in metadata.distributions():
            for name in _top_names(distribution):
                providers.setdefault(name, []).append(distribution)
        return providers


def _top_names(distribution: metadata.Distribution) -> set[str]:
    try:
        record = distribution.read_text("RECORD") or ""
        names = set((distribution.read_text("top_level.txt") or "").split())
        names.update(_TOP_NAME_IN_RECORD.findall(record))
        for path_file in _PATH_FILE_IN_RECORD.findall(record):
            path = Path(str(distribution.locate_file(path_file)))
            lines = path.read_text(encoding="utf-8").splitlines()
            for folder in filter(os.path.isdir, filter(os.path.isabs, lines)):
                names.update(name.removesuffix(".py") for name in os.listdir(folder))
    except (OSError, ValueError):
        return set()
    return names


def _find(name: str) -> _Package | None:
    try:
        return _describe(metadata.distribution(name))
    except metadata.PackageNotFoundError:
        return None


def _describe(distribution: metadata.Distribution) -> _Package | None:
    try:
        fields = distribution.metadata
        if "Name" not in fields or "Version" not in fields:
            return None
        name, version = canonicalize_name(fields["Name"]), fields["Version"].strip()
        lines = fields.get_all("Requires-Dist") or distribution.requires or []
        has_plugin = "[pytest11]" in (distribution.read_text("entry_points.txt") or "")
    except Exception:  # Damaged metadata fails differently on each Python.
        return None
    requires = list(filter(None, map(_required_name, lines)))
    # A library that merely ships a plugin, as Faker and zarr do, may well affect a result.
    is_plugin = has_plugin and ("pytest" in requires or name.startswith("pytest"))
    return _Package(name, version, requires, name == "pytest" or is_plugin)


def _required_name(line: str) -> str | None:
    try:
        requirement = Requirement(line)
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            return None
    except ValueError:
        return None
    return canonicalize_name(requirement.name)
