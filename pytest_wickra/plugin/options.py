"""Flags, their ini twins, and what they add up to."""

import os
from pathlib import Path
from typing import Any

import pytest

from pytest_wickra.errors import WickraError
from pytest_wickra.plugin.selection import environment_options, is_only_configured
from pytest_wickra.settings import (
    INI_KEYS,
    CheckOptions,
    Settings,
    make_settings,
    parse_checks,
    parse_cuts,
)
from pytest_wickra.support.layout import FROZEN_ENDING, is_ours

# When pytest began, in nanoseconds since 1970.
STARTED = pytest.StashKey[int]()
_OUR_REPORTS = (b'{\n  "version": 1,\n  "bless"', b"<!DOCTYPE html>")
_USERS_FILES = ("suite.json", "MANIFEST.json", ".lock.json", ".sim.json")


def add_options(parser: pytest.Parser) -> None:
    title = "frozen backtests (pytest-wickra --help shows how to pin one with wickra.run)"
    group = parser.getgroup("wickra", title)

    def add(flag: str, metavar: str, text: str, **how: Any) -> None:
        group.addoption(f"--wickra-{flag}", metavar=metavar, help=text, **how)

    def add_with_ini(flag: str, metavar: str, text: str, kind: Any = "string") -> None:
        add(flag, metavar, text)
        if kind in ("int", "float") and pytest.version_tuple < (8, 4):
            kind = "string"
        parser.addini(f"wickra_{flag.replace('-', '_')}", text, type=kind, default=None)

    bless = "freeze today's results of the selected tests and cases; commit what it writes"
    group.addoption("--wickra-bless", action="store_true", help=bless)
    add(
        "bless-only",
        "KINDS",
        "bless only these kinds of change, such as draft (a new case), extended (appended data), "
        "accounting (the same trades), fields or noise",
    )
    relock = (
        "record today's code, packages and engine for the green cases, so that later failures "
        "do not list harmless changes; no result changes"
    )
    group.addoption("--wickra-relock", action="store_true", help=relock)
    add_with_ini(
        "variant",
        "NAME",
        "name this environment, such as pandas3, to give it its own results where they differ",
    )
    tolerance = "the tolerance of tests that state none, as in rel=1e-9 abs=1e-8"
    parser.addini("wickra_tolerance", tolerance, default=None)
    strict = "fail on any check that has to skip, and on a suite's missing or stale lock"
    group.addoption("--wickra-strict", action="store_true", help=strict)
    parser.addini("wickra_strict", strict, type="bool", default=False)
    why = (
        "prove which function, file or package made each case red, by rerunning it with changes "
        "undone; needs the git history"
    )
    group.addoption("--wickra-why", action="store_true", help=why)
    parser.addini("wickra_why", why, type="bool", default=False)
    prune = "delete the frozen results of tests and cases that are gone, and list them"
    group.addoption("--wickra-prune", action="store_true", help=prune)
    add(
        "case",
        "SUITE::ID",
        "run only this case, for a path that pytest refuses as a node id; may be repeated",
        action="append",
    )
    add_with_ini("data-root", "DIR", "the suites' data (default: the nearest datasets/)")
    add(
        "engine",
        "SPEC",
        "what runs a suite's cases: wickra (the default), wickra-stream, module:function, "
        "cmd:COMMAND or a name from wickra_engines; may be repeated",
        action="append",
        default=[],
    )
    parser.addini("wickra_engine", "the engines of suites that name none", type="linelist")
    parser.addini("wickra_engines", "named engines, a `name = SPEC` per line", type="linelist")
    add_with_ini(
        "engine-timeout", "SECONDS", "how long a cmd: engine may take (default: 60)", "float"
    )
    add_with_ini(
        "check",
        "NAMES",
        "also test that a backtest is right: repeat (the same in a new process), stream (the same "
        "bar by bar), lookahead (no use of the future), ledger (the trades give the equity), "
        "fills (within their bars), warmup (the same on a short history), or all",
        "args",
    )
    add_with_ini("cuts", "N", "at how many bars lookahead cuts the data (default: 32), or all")
    add_with_ini(
        "fuzz", "N", "repeat the checks and limits on N variations of each case's data", "int"
    )
    add("fuzz-seed", "SEED", "draw other variations than the usual ones", type=int)
    add("variation", "TEXT", "rerun the one variation that a fuzz failure printed")
    add_with_ini("html", "FILE", "write a page with the frozen and the new curve of each red case")
    add_with_ini("json", "FILE", "write the outcomes as JSON")


def check_usage(config: pytest.Config) -> None:
    """Bad flags end the run at once, whether or not there is a suite."""
    is_strict(config)
    asks_why(config)
    if is_only_configured(config, "--wickra-prune"):
        raise pytest.UsageError("--wickra-prune in addopts would hide every lost case; remove it")
    if is_only_configured(config, "--wickra-relock"):
        raise pytest.UsageError("--wickra-relock in addopts would write on every run; remove it")
    kinds_to_bless(config)
    check_options(config)
    for kind, suffixes in (("html", (".html", ".htm")), ("json", (".json",))):
        if (path := output_path(config, f"wickra_{kind}")) and _would_destroy_input(path, suffixes):
            cause = f"takes a file to write the report to, and will not write it over {path}"
            raise pytest.UsageError(f"--wickra-{kind} {cause}")
    has_engine_flags = config.option.wickra_engine or config.option.wickra_engine_timeout
    if has_engine_flags or _ini(config, "wickra_tolerance"):
        try:
            engines = read_settings(config).from_flags
        except WickraError as error:
            raise pytest.UsageError(str(error)) from None
        if config.option.wickra_bless and len(engines) > 1:
            raise pytest.UsageError("--wickra-bless takes one engine: a case has one expectation")


def read_settings(config: pytest.Config) -> Settings:
    data_root = config.option.wickra_data_root
    return make_settings(
        {key: _ini(config, key) for key in INI_KEYS},
        _ini_folder(config),
        cwd=config.invocation_params.dir,
        data_root=Path(os.path.expanduser(data_root)) if data_root else None,
        engines=config.option.wickra_engine,
        timeout=config.option.wickra_engine_timeout,
        strict=config.option.wickra_strict,
        variant=config.option.wickra_variant,
    )


def is_strict(config: pytest.Config) -> bool:
    return bool(config.option.wickra_strict or _ini(config, "wickra_strict"))


def asks_why(config: pytest.Config) -> bool:
    return bool(config.option.wickra_why or _ini(config, "wickra_why"))


def kinds_to_bless(config: pytest.Config) -> frozenset[str] | None:
    if config.option.wickra_bless_only is None:
        return None
    from pytest_wickra.bless import parse_kinds

    try:
        return parse_kinds(config.option.wickra_bless_only)
    except WickraError as error:
        raise pytest.UsageError(f"--wickra-bless-only: {error}") from None


def check_options(config: pytest.Config) -> CheckOptions:
    seed, variation = config.option.wickra_fuzz_seed or 0, config.option.wickra_variation
    try:
        cuts = parse_cuts(_flag_or_ini(config, "wickra_cuts"), "--wickra-cuts")
    except WickraError as error:
        raise pytest.UsageError(str(error)) from None
    try:
        asked = parse_checks(_flag_or_ini(config, "wickra_check"))
    except WickraError as error:
        raise pytest.UsageError(f"--wickra-check: {error}") from None
    return CheckOptions(asked, _fuzz_examples(config), seed, variation, cuts)


def _fuzz_examples(config: pytest.Config) -> int:
    text = _flag_or_ini(config, "wickra_fuzz") or "0"
    if not text.isdecimal():
        raise pytest.UsageError(f"--wickra-fuzz takes a whole number, not {text!r}")
    return int(text)


def output_path(config: pytest.Config, name: str) -> Path | None:
    """Where `wickra_html` or `wickra_json` is to be written, if anywhere."""
    if flag := config.getoption(name):
        return config.invocation_params.dir / os.path.expanduser(str(flag))
    return _ini_folder(config) / path if (path := _ini(config, name)) else None


def flags_to_repeat(config: pytest.Config) -> tuple[str, ...]:
    """The flags of this run, engines aside, that a command which reruns a case needs too."""
    option, flags = config.option, []
    if "wickra" in option.plugins and "wickra" not in config.getini("addopts"):
        flags += ["-p", "wickra"]
    if option.inifilename:
        flags += ["-c", option.inifilename]
    for override in option.override_ini or ():
        if override.startswith(("wickra_", "pythonpath", "addopts")):
            flags += ["-o", override]
    for selector in ("-k", "-m"):  # Those that every run gets could deselect the case.
        if any(
            each.startswith(selector)
            for each in [*config.getini("addopts"), *environment_options()]
        ):
            flags += [selector, ""]
    for name in ("data_root", "engine_timeout", "variant", "cuts"):
        if (value := getattr(option, f"wickra_{name}")) is not None:
            flags.append(f"--wickra-{name.replace('_', '-')}={value}")
    return tuple(flags)


def _would_destroy_input(path: Path, suffixes: tuple[str, ...]) -> bool:
    """`--wickra-json cases/suite.json` is an easy slip. A report usually ends in `suffixes`."""
    if path.parent.suffix == FROZEN_ENDING:
        return True
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError:
        return path.name == "suite.json"
    if not start or start.startswith(_OUR_REPORTS):
        return False
    if path.suffix not in suffixes or path.name.endswith(_USERS_FILES):
        return True
    return path.suffix == ".json" and (is_ours(path) or path.parent.name == "datasets")


def _flag_or_ini(config: pytest.Config, name: str) -> str:
    flag = config.getoption(name)
    value = _ini(config, name) if flag is None else flag
    return " ".join(value) if isinstance(value, list) else str(value or "")


def _ini(config: pytest.Config, name: str) -> Any:
    try:
        return config.getini(name)
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"the ini key {name}: {error}") from None


def _ini_folder(config: pytest.Config) -> Path:
    return config.inipath.parent if config.inipath else config.invocation_params.dir
