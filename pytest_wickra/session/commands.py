"""The pytest command that runs one job and no other."""

from itertools import takewhile
from pathlib import Path

from pytest_wickra.explain.message import shell_command
from pytest_wickra.session.job import Job
from pytest_wickra.session.options import Options
from pytest_wickra.settings import Settings
from pytest_wickra.support.files import relative_path


def command_for(job: Job, flags: list[str], settings: Settings, options: Options) -> str | None:
    """To be run from the current folder."""
    if options.pytest_flags is None or not job.source.suite.can_be_blessed:
        return None
    path = relative_path(job.source.suite.path, settings.cwd)
    name = f"{job.case.id}[{job.check}]" if job.check else job.case.id
    name = job.call.test if job.call else name
    # pytest refuses a path with `[` or `::`, so it gets the nearest folder that has neither.
    usable = "/".join(takewhile(lambda part: "[" not in part and "::" not in part, path.split("/")))
    selection = [f"{path}::{name}"]
    if usable != path:
        selection = [usable or ".", f"--wickra-case={path}::{name}"]
    if selection[0].startswith(("-", "@")):  # Or it would pass for a flag, or a file of flags.
        selection[0] = f"./{selection[0]}"
    if not job.call and (settings.from_flags or job.has_other_engines):
        flags = [*flags, f"--wickra-engine={job.engine.spec.as_flag}"]
    return shell_command(["pytest", *selection, *flags, *options.pytest_flags])


def pytest_flags(data_root: Path | None, variant: str | None) -> tuple[str, ...]:
    """Those that stand for the arguments of the command line and of the Python API."""
    given = {"data-root": data_root, "variant": variant}
    return tuple(f"--wickra-{name}={value}" for name, value in given.items() if value is not None)
