"""Builds each driver whose toolchain is present, and counts those that give Python's bytes."""

import argparse
import os
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pytest_wickra.explain.words import aligned, listed
from scripts.languages.build import DriverError, build
from scripts.languages.drivers import DRIVERS, PYTHON, Driver, python_on
from scripts.languages.matrix import CANDLE_SUITES, REFERENCE, differing_cases, run_matrix
from scripts.languages.probes import Answers, ask


@dataclass(frozen=True)
class Built:
    name: str
    command: str
    answers: Answers


@dataclass(frozen=True)
class Outcome:
    status: Literal["same", "absent", "failed"]
    text: str
    release: str = "-"


def prepare(driver: Driver) -> Built:
    print(f"building {driver.name}", flush=True)
    command = build(driver)
    return Built(driver.name, command, ask(command))


def compare(drivers: list[Built], python: Built, suites: list[Path]) -> dict[str, Outcome]:
    """The drivers are all on the release of `python`."""
    release = python.answers.release
    print(f"running {listed([each.name for each in drivers], 10)} on {release}", flush=True)
    commands = {each.name: each.command for each in (python, *drivers)}
    hashes = run_matrix(commands, suites, is_frozen_release=python.name == PYTHON.name)
    outcomes = {}
    for driver in drivers:
        reports, wanted = driver.answers.reports, python.answers.reports
        cases = differing_cases(hashes[driver.name], hashes[python.name])
        total = len(hashes[python.name])
        text = f"{total - len(cases)}/{total} cases"
        if faults := [what for what in wanted if reports[what] != wanted[what]] + cases:
            outcomes[driver.name] = Outcome(
                "failed", f"{text}; differs on {listed(faults)}", release
            )
        else:
            outcomes[driver.name] = Outcome("same", text, release)
    return outcomes


def failure(error: DriverError) -> Outcome:
    print(error, flush=True)
    return Outcome("failed", str(error).splitlines()[0])


def run(suites: list[Path]) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}
    by_release: dict[str, list[Built]] = defaultdict(list)
    for driver in DRIVERS:
        if missing := [tool.how_to_get for tool in driver.tools if not tool.is_present()]:
            outcomes[driver.name] = Outcome("absent", f"not run; get {'; and '.join(missing)}")
            continue
        try:
            built = prepare(driver)
            by_release[built.answers.release].append(built)
        except DriverError as error:
            outcomes[driver.name] = failure(error)
    for release, drivers in by_release.items():
        try:
            python = drivers[0] if drivers[0].name == PYTHON.name else prepare(python_on(release))
            outcomes |= compare(drivers, python, suites)
        except DriverError as error:
            outcomes |= dict.fromkeys([each.name for each in drivers], failure(error))
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser("python scripts/dev.py languages", description=__doc__)
    parser.add_argument("--reference", action="store_true", help="only the five reference cases")
    outcomes = run(REFERENCE if parser.parse_args().reference else REFERENCE + CANDLE_SUITES)

    rows = [[d.name, outcomes[d.name].release, outcomes[d.name].text] for d in DRIVERS]
    print("", *aligned([["language", "engine", "the same bytes as Python"], *rows]), sep="\n")
    statuses = Counter(outcome.status for outcome in outcomes.values())
    print(f"{statuses['same']}/{len(DRIVERS)} languages")
    # As in the tests, a missing program is a failure under .ci/run.
    lacks_one = statuses["absent"] and os.environ.get("WICKRA_TEST_ALL")
    return 1 if statuses["failed"] or lacks_one else 0


if __name__ == "__main__":
    sys.exit(main())
