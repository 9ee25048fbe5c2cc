"""The installed distributions behind imported names."""

import json
import os
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from hashlib import sha256
from importlib import metadata
from inspect import getmodulename
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pytest_wickra.code.imports import Finder, Project
from pytest_wickra.code.record import UNIT_DIGEST_LENGTH
from pytest_wickra.support.files import path_of_url


class _Package(NamedTuple):
    name: str
    version: str
    requirements: tuple[Requirement, ...]
    is_harness: bool
    # Where it was installed from, unless that was an index.
    commit: str | None
    editable_folder: Path | None
    distribution: metadata.Distribution


class Packages:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._describe = cache(_describe)
        self._find = cache(_find)
        self._version = cache(self._full_version)

    def provides(self, top_name: str) -> bool:
        return top_name in self._providers

    def versions(self, imported: Iterable[str], by_harness: Iterable[str]) -> dict[str, str]:
        """Of the distributions with these top-level names, and of all that they require."""
        used = [*self._behind(imported)]
        used += [package for package in self._behind(by_harness) if not package.is_harness]
        pending, seen = [(package.name, "") for package in used], set()
        while pending:
            name, extra = wanted = pending.pop()
            if wanted not in seen and (package := self._find(name)):
                seen.add(wanted)
                for requirement in _required(package.requirements, extra):
                    required = canonicalize_name(requirement.name)
                    pending += [(required, each) for each in ("", *requirement.extras)]
        return {name: self._version(name) for name, _ in sorted(seen)}

    def _behind(self, top_names: Iterable[str]) -> Iterator[_Package]:
        for top_name in top_names:
            for distribution in self._providers.get(top_name, []):
                # By name again: of two installed copies, the first on the path is the one in use.
                if (copy := self._describe(distribution)) and (first := self._find(copy.name)):
                    yield first

    def _full_version(self, name: str) -> str:
        """With what tells two builds apart, where the number alone does not."""
        package = self._find(name)
        assert package
        if package.commit:
            return f"{package.version} (commit {package.commit[:UNIT_DIGEST_LENGTH]})"
        if package.editable_folder:
            digest = self._digest_sources(package, package.editable_folder)
            return f"{package.version} (source {digest})"
        return package.version

    def _digest_sources(self, package: _Package, folder: Path) -> str:
        finder, digest = Finder(Project(folder)), sha256()
        names = filter(finder.is_own, _top_names(package.distribution))
        for file in sorted({file for name in names for file in finder.imported(f"{name}.*", "")}):
            if not self._project.label(folder / file):  # Those are tracked as code.
                digest.update(
                    b"\n".join([file.encode(), *(folder / file).read_bytes().splitlines()])
                )
        return digest.hexdigest()[:UNIT_DIGEST_LENGTH]

    @cached_property
    def _providers(self) -> dict[str, list[metadata.Distribution]]:
        """`packages_distributions` misses editable installs and extensions."""
        providers: dict[str, list[metadata.Distribution]] = {}
        for distribution in metadata.distributions():
            for name in _top_names(distribution):
                providers.setdefault(name, []).append(distribution)
        return providers


def _top_names(distribution: metadata.Distribution) -> set[str]:
    try:
        if declared := distribution.read_text("top_level.txt"):
            return set(declared.split())
        files = distribution.files or []
        names = {file.parts[0] for file in files}
        for file in files:
            if file.name.endswith(".pth"):  # An editable install names its folders in one.
                folders = filter(os.path.isdir, file.read_text(encoding="utf-8").splitlines())
                names.update(*map(os.listdir, filter(os.path.isabs, folders)))
    except (OSError, TypeError, ValueError):  # Damaged metadata.
        return set()
    return set(filter(str.isidentifier, (getmodulename(name) or name for name in names)))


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
        commit, folder = _origin(distribution)
    except Exception:  # Damaged metadata fails differently on each Python.
        return None
    requirements = tuple(filter(None, map(_parse_requirement, lines)))
    # A library that merely ships a plugin, as Faker and zarr do, may well affect a result.
    needs_pytest = any(each.name.lower() == "pytest" for each in _required(requirements, ""))
    is_harness = name == "pytest" or (has_plugin and (needs_pytest or name.startswith("pytest")))
    return _Package(name, version, requirements, is_harness, commit, folder, distribution)


def _origin(distribution: metadata.Distribution) -> tuple[str | None, Path | None]:
    """Its commit and its editable folder, as installers note them (PEP 610)."""
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        return None, path_of_url(origin["url"])
    return origin.get("vcs_info", {}).get("commit_id"), None


def _parse_requirement(line: str) -> Requirement | None:
    try:
        requirement = Requirement(line)
        if requirement.marker:
            requirement.marker.evaluate({"extra": ""})  # Some are valid, and cannot be evaluated.
    except ValueError:
        return None
    return requirement


def _required(requirements: Iterable[Requirement], extra: str) -> Iterator[Requirement]:
    for requirement in requirements:
        if not requirement.marker or requirement.marker.evaluate({"extra": extra}):
            yield requirement
