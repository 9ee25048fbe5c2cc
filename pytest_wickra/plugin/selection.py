"""What the command line asks for, as opposed to `addopts`. Imports nothing heavy."""

import os
import shlex

import pytest

from pytest_wickra.plugin.known_tests import name_in_module
from pytest_wickra.support.files import relative_path


def named_paths(config: pytest.Config) -> list[str]:
    """The paths and node ids that whoever started the run has given."""
    paths, typed = config.option.file_or_dir or [], set(map(str, config.invocation_params.args))
    return [arg for arg in paths if arg in typed or arg not in config.getini("addopts")]


def configured_paths(config: pytest.Config) -> list[str]:
    """Those of `addopts`, which take the place of `testpaths`."""
    return [arg for arg in config.option.file_or_dir or () if arg in config.getini("addopts")]


def is_only_configured(config: pytest.Config, flag: str) -> bool:
    """Whether `addopts` alone has the flag, or a longer one such as `--wickra-bless-only`."""
    given = [*config.invocation_params.args, *environment_options()]
    addopts = config.getini("addopts")
    # pytest reads further arguments from a file after `@`.
    may_be_in_addopts = any(each.startswith((flag, "@")) for each in addopts)
    is_given = any(str(each).startswith(flag) for each in given)
    return may_be_in_addopts and bool(config.getoption(flag)) and not is_given


def selects_tests(config: pytest.Config) -> bool:
    """Whether whoever started the run has asked for some of the tests only."""
    flags = "-k", "-m", "--deselect", "--lf", "--last-failed", "--sw", "--stepwise", "--wickra-case"
    return any(str(argument).startswith(flags) for argument in config.invocation_params.args)


def environment_options() -> list[str]:
    return shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))


def bless_only_what_is_named(config: pytest.Config) -> None:
    """pytest adds the paths of `addopts` to those of the command line, and would bless them too."""
    is_writing = config.option.wickra_bless or config.option.wickra_relock
    if is_writing and (named := named_paths(config)):
        config.args = named


def collect_all_for_chosen_cases(config: pytest.Config) -> None:
    """`--lf` would not collect what has passed, which then could not be told from a typo.

    Only its wrapper of the collection is blocked, so it still deselects them afterwards.
    """
    if config.option.wickra_case:
        config.pluginmanager.set_blocked("lfplugin-collwrapper")


def keep_chosen_cases(run: pytest.Session, items: list[pytest.Item]) -> None:
    """`--wickra-case` selects as a node id does, in folders whose names pytest refuses."""
    config = run.config
    if not config.option.wickra_case:
        return
    here = config.invocation_params.dir
    ids = {item: f"{relative_path(item.path, here)}::{name_in_module(item)}" for item in items}
    chosen: set[pytest.Item] = set()
    for given in config.option.wickra_case:
        name = given.removeprefix("./")
        found = [item for item in items if ids[item] == name or ids[item].startswith(f"{name}[")]
        # A file that could not be collected has its own error.
        if not found and not run.testsfailed:
            raise pytest.UsageError(f"--wickra-case: {given} was not collected")
        chosen.update(found)
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = [item for item in items if item in chosen]
