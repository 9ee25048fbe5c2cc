"""How an engine is named: on the command line, in the configuration and in a lock."""

import re
import shlex
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath

from pytest_wickra.errors import EngineError, did_you_mean

BUILT_IN = ("wickra", "wickra-stream")
DEFAULT_TIMEOUT = 60.0
_FUNCTION = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


@dataclass(frozen=True)
class EngineSpec:
    """All that it takes to start an engine, in this process or in another."""

    text: str = "wickra"
    declared_as: str | None = None
    # Where a command runs, and where a module is looked for.
    folder: Path = field(default_factory=Path.cwd)
    timeout: float = DEFAULT_TIMEOUT
    # Further folders for modules: pytest's `pythonpath`.
    python_path: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if self.is_command:
            self.command_line()
        elif self.text not in BUILT_IN and not _FUNCTION.fullmatch(self.text):
            raise EngineError(
                f"unknown engine {self.text!r}{did_you_mean(self.text, BUILT_IN)}: an engine is "
                "wickra, wickra-stream, module:function, cmd:COMMAND or a name in wickra_engines"
            )

    @property
    def is_command(self) -> bool:
        return self.text.startswith("cmd:")

    @property
    def as_flag(self) -> str:
        """What to pass to `--wickra-engine` to get this engine."""
        return self.declared_as or self.text

    @cached_property
    def name(self) -> str:
        """For node ids, messages and locks, so without the folders of one machine."""
        if self.declared_as or not self.is_command:
            return self.as_flag
        words = (PureWindowsPath(word).name or word for word in self.command_line())
        return "cmd:" + " ".join(" ".join(words).replace("::", ":").split())

    def command_line(self) -> list[str]:
        words = shlex.shlex(self.text.removeprefix("cmd:"), posix=True)
        words.whitespace_split, words.commenters = True, ""
        if sys.platform == "win32":
            words.escape = ""  # There, a backslash separates folders.
        try:
            command = list(words)
        except ValueError as error:
            raise EngineError(f"engine {self.text!r}: {str(error).lower()}") from None
        if not command:
            raise EngineError("the engine 'cmd:' names no command")
        return command
