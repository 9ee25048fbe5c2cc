"""What flags and the pytest configuration say about engines and data. Imports nothing heavy."""

import os
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pytest_wickra.errors import EngineError, WickraError, did_you_mean
from pytest_wickra.settings.engine_spec import BUILT_IN, DEFAULT_TIMEOUT, EngineSpec

INI_KEYS = (
    "pythonpath",
    "wickra_data_root",
    "wickra_engine",
    "wickra_engines",
    "wickra_engine_timeout",
    "wickra_strict",
    "wickra_tolerance",
    "wickra_variant",
)
# In pytest's order.
CONFIG_FILES = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)
_DECLARATION = re.compile(r"(\w[\w.-]*)\s*=\s*(.+)")


@dataclass(frozen=True)
class Settings:
    cwd: Path
    # The code below this folder is the project's own.
    project: Path
    data_root: Path | None
    # The built-in engines and those of `wickra_engines`: all that a suite can pick from.
    named: Mapping[str, EngineSpec]
    from_flags: tuple[EngineSpec, ...]
    default: tuple[EngineSpec, ...]
    # Whether lost protection is a failure.
    strict: bool
    # Whose expectations to use, where it has its own.
    variant: str | None
    # As `tolerance` is written, for the tests that state none.
    tolerance: dict[str, float] | None = None

    def engines_for(self, suite_engine: str | None) -> tuple[EngineSpec, ...]:
        """Flags win over the suite's `engine` key, which wins over the configured default."""
        if self.from_flags or suite_engine is None:
            return self.from_flags or self.default
        if suite_engine not in self.named:
            raise EngineError(
                f"the engine {suite_engine!r} is not declared"
                f"{did_you_mean(suite_engine, self.named)}: a suite can only name an engine that "
                "wickra_engines declares in the pytest configuration, as `name = SPEC`"
            )
        return (self.named[suite_engine],)


CHECK_NAMES = ("repeat", "stream", "lookahead", "ledger", "fills", "warmup")
# How many cuts `lookahead` makes. The default takes 100 to 200 runs.
Cuts: TypeAlias = int | Literal["all"]
DEFAULT_CUTS = 32


@dataclass(frozen=True)
class CheckOptions:
    # As `parse_checks` gives them.
    asked: tuple[str, ...] = ()
    fuzz_examples: int = 0
    fuzz_seed: int = 0
    # The one variation to rerun, in place of a search.
    variation: str | None = None
    cuts: Cuts = DEFAULT_CUTS

    def names(self, history: int | None) -> tuple[str, ...]:
        """The checks of a backtest that states this history. Without one, `all` has no `warmup`."""
        if not self.asked:
            return ()
        usual = [name for name in CHECK_NAMES if name != "warmup" or history]
        chosen = {*self.asked, *(usual if "all" in self.asked else ())}
        return tuple(name for name in CHECK_NAMES if name in chosen)

    def with_fuzz(self, history: int | None) -> tuple[str, ...]:
        names = self.names(history)
        return (*names, "fuzz") if self.fuzz_examples or self.variation else names


def parse_checks(given: str | Sequence[str]) -> tuple[str, ...]:
    """Names of checks, or `all`, separated by commas or spaces."""
    text = given if isinstance(given, str) else " ".join(given)
    names = tuple(text.replace(",", " ").split())
    for name in names:
        if name != "all" and name not in CHECK_NAMES:
            hint = did_you_mean(name, CHECK_NAMES)
            known = f"the checks are {', '.join(CHECK_NAMES)} and all"
            raise WickraError(f"unknown check {name!r}{hint}; {known}")
    return names


def parse_cuts(text: str, option: str) -> Cuts:
    """`option` is what the user knows it by."""
    if text == "all":
        return "all"
    if text and not (text.isdecimal() and len(text) < 10 and int(text)):
        raise WickraError(f"{option} takes a number from 1 up, or all, not {text!r}")
    return int(text) if text else DEFAULT_CUTS


@dataclass(frozen=True)
class Options:
    """What a front asks of a session, beside the project's settings."""

    bless: bool = False
    # The kinds of change that the bless is limited to.
    bless_only: frozenset[str] | None = None
    # Whether it is the configuration that asks for the bless, and not whoever started the run.
    bless_is_configured: bool = False
    relock: bool = False
    prune: bool = False
    checks: CheckOptions = field(default_factory=CheckOptions)
    with_charts: bool = False
    keeps_reports: bool = False
    isolates_imports: bool = True
    # Outcomes name their suite by its path from here.
    root: Path = field(default_factory=Path.cwd)
    # Where to remember with which code each case last passed; and the patterns of test modules.
    memory_file: Path | None = None
    test_files: tuple[str, ...] = ("test_*.py", "*_test.py")
    # A source file that was saved after this time may not be the one that was imported.
    started: int = field(default_factory=time.time_ns)
    # What a pytest command needs to run a case as this session does. None offers no command.
    pytest_flags: tuple[str, ...] | None = ()


def make_settings(
    ini: Mapping[str, Any],
    ini_folder: Path,
    *,
    cwd: Path,
    data_root: Path | None = None,
    engines: Sequence[str] = (),
    timeout: float | str | None = None,
    strict: bool = False,
    variant: str | None = None,
) -> Settings:
    """Paths of the configuration count from its folder, and paths of flags from `cwd`."""
    seconds = _seconds(ini.get("wickra_engine_timeout") if timeout is None else timeout)
    python_path = tuple(ini_folder / folder for folder in _words(ini.get("pythonpath") or []))
    named = {name: EngineSpec(name) for name in BUILT_IN}
    for line in _lines(ini.get("wickra_engines")):
        if not (declaration := _DECLARATION.fullmatch(line)):
            raise EngineError(f"wickra_engines: expected `name = SPEC`, got {line!r}")
        name, text = declaration.groups()
        if name in named:
            raise EngineError(f"wickra_engines: the name {name!r} is taken")
        named[name] = EngineSpec(text, name, ini_folder, seconds, python_path)

    def specs(texts: Sequence[str], folder: Path) -> tuple[EngineSpec, ...]:
        found: dict[str, EngineSpec] = {}
        for text in texts:
            if ":" not in text and text not in named and (hint := did_you_mean(text, named)):
                raise EngineError(f"unknown engine {text!r}{hint}")
            spec = named.get(text) or EngineSpec(text, None, folder, seconds, python_path)
            if found.setdefault(spec.name, spec) != spec:
                cause = f"two engines would both be called {spec.name!r}"
                raise EngineError(f"{cause}; give them names in wickra_engines")
        return tuple(found.values())

    if data_root is not None:
        data_root = cwd / data_root
    elif ini.get("wickra_data_root"):
        data_root = ini_folder / str(ini["wickra_data_root"])
    if variant is None:  # An empty flag asks for the plain expectations.
        variant = str(ini.get("wickra_variant") or "")
    default = specs(_lines(ini.get("wickra_engine")) or ["wickra"], ini_folder)
    return Settings(
        cwd=cwd,
        project=_project(ini_folder),
        data_root=data_root,
        named=named,
        from_flags=specs(engines, cwd),
        default=default,
        strict=strict or _is_on(ini.get("wickra_strict")),
        variant=variant.strip() or None,
        tolerance=_tolerance(ini.get("wickra_tolerance")),
    )


def _project(start: Path) -> Path:
    """Where there is no configuration, the same from whichever subfolder pytest is started."""
    for folder in (start, *start.parents):
        if any(os.path.exists(folder / name) for name in (*CONFIG_FILES, "setup.py", ".git")):
            return folder
    return start


def _lines(value: object) -> list[str]:
    lines = value if isinstance(value, list) else str(value or "").splitlines()
    return [str(line).strip() for line in lines if str(line).strip()]


def _tolerance(value: object) -> dict[str, float] | None:
    """From `rel=1e-9 abs=1e-8`, the same as a JSON object, or a number alone, which is `rel`."""
    words = re.findall(r"[^\s=:,{}\"']+", " ".join(_lines(value)))
    words = ["rel", *words] if len(words) == 1 else words
    with suppress(ValueError):
        bounds = dict(zip(words[::2], map(float, words[1::2]), strict=True))
        is_valid = bounds.keys() <= {"rel", "abs"} and bounds.get("rel", 0) < 1
        if is_valid and all(bound >= 0 for bound in bounds.values()):
            return bounds or None
    rule = "with no bound below 0, and rel below 1"
    raise EngineError(f"wickra_tolerance is like `rel=1e-9 abs=1e-8`, {rule}; not {value!r}")


def _is_on(value: object) -> bool:
    """pytest's spellings of a boolean."""
    word = str(value or "no").strip().lower()
    is_on = word in ("y", "yes", "t", "true", "on", "1")
    if not is_on and word not in ("n", "no", "f", "false", "off", "0"):
        raise EngineError(f"wickra_strict is true or false, not {value!r}")
    return is_on


def _words(value: object) -> list[str]:
    try:
        return list(map(str, value)) if isinstance(value, list) else shlex.split(str(value))
    except ValueError as error:
        raise EngineError(f"pythonpath: {str(error).lower()}") from None


def _seconds(value: float | str | None) -> float:
    if value is None or value == "":
        return DEFAULT_TIMEOUT
    with suppress(TypeError, ValueError):
        if float(value) > 0:
            return float(value)
    raise EngineError(f"the engine timeout must be a number of seconds above 0, not {value!r}")
