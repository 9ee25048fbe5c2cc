"""The front for suites: each case, on each of its engines, becomes a `Backtest`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pytest_wickra.backtest import Backtest
from pytest_wickra.data import DatasetCache
from pytest_wickra.outcome import Label
from pytest_wickra.run import Engine
from pytest_wickra.settings import Options, Settings
from pytest_wickra.settings.commands import pytest_command
from pytest_wickra.store import Claims
from pytest_wickra.suite.case_data import DataRoot
from pytest_wickra.suite.model import Suite
from pytest_wickra.suite.store import SuiteStore
from pytest_wickra.support.files import relative_path


def backtests_of(
    store: SuiteStore,
    engines: list[Engine],
    datasets: DatasetCache,
    settings: Settings,
    options: Options,
) -> Iterator[Backtest]:
    suite = store.suite
    data_root = DataRoot(store.data_root, suite, datasets)
    source, has_other_engines = relative_path(suite.path, options.root), len(engines) > 1

    def command(case_id: str, engine: Engine, check: str | None, flags: list[str]) -> str | None:
        if not suite.can_be_blessed:
            return None
        if settings.from_flags or has_other_engines:
            flags = [*flags, f"--wickra-engine={engine.spec.as_flag}"]
        name = f"{case_id}[{check}]" if check else case_id
        return pytest_command(suite.path, name, flags, settings, options)

    for case in suite.cases:
        former_id = store.former_ids.get(case.id, "")
        for number, engine in enumerate(engines):
            label = Label(
                suite=source,
                id=case.id,
                engine=engine.spec.name,
                has_other_engines=has_other_engines,
                position=(suite.lines[case.id], number),
            )
            yield Backtest(
                label=label,
                rules=case,
                store=store,
                load=partial(data_root.load, case, partial(store.load, case.id, former_id)),
                engine=engine,
                read_code=engine.code if engine.has_project_code else None,
                command=partial(command, case.id, engine),
                former_id=former_id,
                xfail=case.xfail,
                optional_data=case.optional_data,
                usual_engine=suite.engine,
            )


def claims_of(suite: Suite) -> dict[Path, Claims]:
    """For a run of this suite alone. A file with one case, or in TOML, owns no stored cases."""
    return {suite.path: Claims()} if suite.can_be_blessed else {}
