"""Finds a project's pytest configuration, so that the command line agrees with the plugin."""

import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import iniconfig

from pytest_wickra.errors import WickraError
from pytest_wickra.settings import (
    CONFIG_FILES,
    CheckOptions,
    Settings,
    make_settings,
    parse_checks,
    parse_cuts,
)
from pytest_wickra.support.files import shown_path


def settings_near(
    folder: Path,
    data_root: Path | None = None,
    engines: Sequence[str] = (),
    timeout: float | None = None,
    strict: bool = False,
    variant: str | None = None,
) -> Settings:
    """The settings that pytest would have for a suite in this folder, with these flags."""
    ini, ini_folder = _find_ini(Path(os.path.abspath(folder)))
    return make_settings(
        ini,
        ini_folder,
        cwd=Path.cwd(),
        data_root=data_root,
        engines=engines,
        timeout=timeout,
        strict=strict,
        variant=variant,
    )


def checks_near(folder: Path, names: str | None, cuts: str | None) -> CheckOptions:
    """The checks that pytest would run on a suite in this folder, with these flags."""
    ini, _ = _find_ini(Path(os.path.abspath(folder)))
    asked = parse_checks(ini.get("wickra_check", "") if names is None else names)
    if cuts is None:
        return CheckOptions(asked, cuts=parse_cuts(str(ini.get("wickra_cuts", "")), "wickra_cuts"))
    return CheckOptions(asked, cuts=parse_cuts(cuts, "--cuts"))


def _find_ini(start: Path) -> tuple[dict[str, Any], Path]:
    """Like pytest, this climbs the path as it is spelt and follows no link."""
    for folder in (start, *start.parents):
        for path in (folder / name for name in CONFIG_FILES):
            try:
                data = path.read_bytes() if path.is_file() else None
            except OSError as error:
                raise WickraError(f"{shown_path(path)}: cannot be read: {error}") from None
            if data is not None and (section := parse_ini(path, data)) is not None:
                return section, folder
    return {}, Path.cwd()


def parse_ini(path: Path, data: bytes) -> dict[str, Any] | None:
    """pytest's section of a file; None if pytest would pass over it. Raises WickraError."""
    try:
        section = _pytest_section(path, data.decode("utf-8-sig"))
        return None if section is None else dict(section)
    except (ValueError, TypeError, AttributeError, iniconfig.ParseError) as error:
        raise WickraError(f"{shown_path(path)}: cannot be read: {error}") from None


def _pytest_section(path: Path, text: str) -> dict[str, Any] | None:
    if path.name == "pyproject.toml":
        native = dict(tomllib.loads(text).get("tool", {}).get("pytest", {}))
        ini_options: dict[str, Any] | None = native.pop("ini_options", None)
        return native if native and _pytest_version() >= (9,) else ini_options
    if path.suffix == ".toml":
        return dict(tomllib.loads(text).get("pytest", {})) if _pytest_version() >= (9,) else None
    sections = iniconfig.IniConfig(path, text).sections
    if (name := "tool:pytest" if path.suffix == ".cfg" else "pytest") in sections:
        return dict(sections[name])
    # These two count even without the section; the hidden one did not at first.
    is_dedicated = path.name == ".pytest.ini" and _pytest_version() >= (9,)
    return {} if path.name == "pytest.ini" or is_dedicated else None


def _pytest_version() -> tuple[int, ...]:
    from importlib.metadata import version

    return tuple(map(int, version("pytest").split(".")[:2]))
