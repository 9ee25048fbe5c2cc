"""Finds a project's pytest configuration, so that the command line agrees with the plugin."""

import configparser
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytest_wickra.errors import WickraError
from pytest_wickra.files import shown_path
from pytest_wickra.settings import Settings, make_settings

# In pytest's order. The first four count even when they are empty.
_DEDICATED_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_FILES = (*_DEDICATED_FILES, "pyproject.toml", "tox.ini", "setup.cfg")


def settings_near(
    folder: Path,
    data_root: Path | None = None,
    engines: Sequence[str] = (),
    timeout: float | None = None,
) -> Settings:
    """The settings that pytest would have for a suite in this folder, with these flags."""
    ini, ini_folder = _find_ini(folder.resolve())
    return make_settings(
        ini, ini_folder, cwd=Path.cwd(), data_root=data_root, engines=engines, timeout=timeout
    )


def _find_ini(start: Path) -> tuple[dict[str, Any], Path]:
    for folder in (start, *start.parents):
        for name in _FILES:
            if (folder / name).is_file():
                section = _pytest_section(folder / name)
                if section is not None or name in _DEDICATED_FILES:
                    return section or {}, folder
    return {}, start


def _pytest_section(path: Path) -> dict[str, Any] | None:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix == ".toml":
            tables = tomllib.loads(text)
            owner = tables.get("tool", {}) if path.name == "pyproject.toml" else tables
            section = owner.get("pytest")
            return section and dict(section.get("ini_options", section))
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
    except (OSError, ValueError, AttributeError, configparser.Error) as error:
        raise WickraError(f"{shown_path(path)}: cannot be read: {error}") from None
    name = "tool:pytest" if path.suffix == ".cfg" else "pytest"
    return dict(parser[name]) if parser.has_section(name) else None
