"""What a tree's pytest configuration and its conftest.py files say that bears on its cases."""

import ast
import posixpath
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from pytest_wickra.code.source import parse
from pytest_wickra.errors import WickraError
from pytest_wickra.review.protection import MAY_GROW, MUST_STAY, check_names
from pytest_wickra.review.trees import Tree
from pytest_wickra.settings import CONFIG_FILES, make_settings
from pytest_wickra.settings.ini import parse_ini

_VALUE = r"""(?:[= ]\s*("[^"]*"|'[^']*'|[^-\s]\S*))?"""
# `--wickra-cuts=4` and `-o wickra_cuts=4`.
_FLAG = re.compile(rf"""(?:--|-o\s*|--override-ini[= ])["']?(wickra[\w-]+){_VALUE}""")
# They take no value, so a word that follows one is a path.
_SWITCHES = "wickra-strict", "wickra-bless", "wickra-prune"
_DESELECTING = r"--deselect|--ignore|--wickra-case|--co\b|--collect-only|-k|-m|-p\s*no:\S*wickra"
_DESELECTION = re.compile(rf"(?<!\S)(?:{_DESELECTING})[^\s=]*{_VALUE}")
_SELECTOR = re.compile(
    r"\b(?:collect_ignore\w*|pytest_(?:ignore_collect|collection_modifyitems|runtest_setup))\b"
)


class Configuration(NamedTuple):
    # Empty if there is none.
    file: str
    # With the flags of `addopts` as keys. Under "addopts" stand those that leave tests out.
    keys: dict[str, Any]


def configuration(tree: Tree, folder: str) -> Configuration:
    """That which pytest takes for a run of this folder."""
    for name in CONFIG_FILES:
        path = posixpath.join(folder, name)
        if path in tree.files:
            with tree.named_in_errors():
                if (ini := parse_ini(Path(path), tree.read(path))) is not None:
                    return Configuration(path, _keys(ini, path))
    return configuration(tree, posixpath.dirname(folder)) if folder else Configuration("", {})


def selectors(tree: Tree, conftest: str) -> list[tuple[str, str]]:
    """The name and the source of each statement that has a say in which tests run."""
    module = parse(tree.read(conftest))
    sources = map(ast.unparse, module.body if module else [])
    return [(match[0], source) for source in sources if (match := _SELECTOR.search(source))]


def _keys(ini: dict[str, Any], path: str) -> dict[str, Any]:
    texts = {key: _as_line(value) for key, value in ini.items()}
    options = texts.get("addopts", "")
    if type(ini.get("addopts")) is list:
        options = shlex.join(map(str, ini["addopts"]))
    for flag, value in _FLAG.findall(options):
        is_switch = flag in _SWITCHES or not value
        texts[flag.replace("-", "_")] = "true" if is_switch else value.strip("\"'")
    to_parse = {key: texts.get(key) for key in ("wickra_strict", "wickra_tolerance")}
    try:
        settings = make_settings(to_parse, Path(), cwd=Path())
        checks = check_names(texts.get("wickra_check"), history=1)
    except WickraError as error:
        raise WickraError(f"{path}: {error}") from None
    watched = *MUST_STAY, *MAY_GROW
    kept = {key: text for key, text in texts.items() if key in watched or "wickra_" in key}
    engines = ini.get("wickra_engines", [])
    return kept | {
        "wickra_strict": settings.strict,
        "wickra_tolerance": settings.tolerance,
        "wickra_check": checks,
        "wickra_engines": engines if type(engines) is list else str(engines).splitlines(),
        "required_plugins": "wickra" in texts.get("required_plugins", ""),
        "addopts": [match[0] for match in _DESELECTION.finditer(options)],
    }


def _as_line(value: object) -> str:
    text = " ".join(map(str, value)) if type(value) is list else str(value)
    return " ".join(text.split())
