"""The `pytest-wickra` command. A subcommand's module is imported only when it is needed."""

import errno
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from pytest_wickra.errors import WickraError

_MODULE_OF_COMMAND = {
    "candles": "candles",
    "corpus": "suites",
    "diff": "diff",
    "init": "init",
    "list-cases": "suites",
    "review": "review",
    "run-case": "suites",
    "run-suite": "suites",
    "simulate": "simulate",
    "store": "suites",
}


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # On Windows click would expand $NAME, %NAME% and patterns, even in a quoted `--engine`.
        return super().main(*args, **kwargs, windows_expand_args=False)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF_COMMAND)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF_COMMAND:
            return None
        module = import_module(f"{__name__}.{_MODULE_OF_COMMAND[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (WickraError, OSError) as error:
            if isinstance(error, OSError) and _is_closed_pipe(error):
                # click ends quietly when the reader, such as `head`, has had enough.
                raise BrokenPipeError(errno.EPIPE, error.strerror) from None
            raise click.ClickException(str(error)) from None


def _is_closed_pipe(error: OSError) -> bool:
    """Windows calls a write to one an invalid argument."""
    is_invalid_write = error.errno == errno.EINVAL and error.filename is None
    return error.errno == errno.EPIPE or (sys.platform == "win32" and is_invalid_write)


@click.group(cls=_Commands)
@click.version_option(package_name="pytest-wickra")
def main() -> None:
    """Keep backtests reproducible.

    Daily work happens in pytest, whose --help lists the --wickra flags:

    \b
      wickra.run(backtest, prices, params={...})   in a test, pins a backtest
      pytest --wickra-bless                        freezes today's results
      pytest                                       fails where one has moved
      pytest --wickra-why                          proves what moved it
      pytest --wickra-bless-only=extended          takes new rows, no revisions
      pytest --wickra-check=lookahead              finds uses of the future

    Return a frame, or a dict with keys such as sharpe, equity, position and fills. Beside params,
    wickra.run takes:

    \b
      ignore=["run_at"]                            leaves a value out
      tolerance={"rel": 1e-9}                      lets floats differ
      limits={"sharpe": {"min": 0.5}}              holds even against a bless
      checks=["warmup"], history=200               checks it on every run
    """
    # The same bytes on every platform, whatever its code page and line ends.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


@contextmanager
def progress_bar(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount done so far. The bar goes to stderr, if a terminal."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=total)
        yield lambda done: bar.update(task, completed=done)
