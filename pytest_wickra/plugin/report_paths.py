"""Keeps `--wickra-json cases/suite.json`, an easy slip, from overwriting the suite."""

from pathlib import Path

from pytest_wickra.suite.recognise import FROZEN_ENDING, is_ours

_OUR_REPORTS = (b'{\n  "version": 1,\n  "bless"', b"<!DOCTYPE html>")
_USERS_FILES = ("suite.json", "MANIFEST.json", ".lock.json", ".sim.json")


def would_destroy_input(path: Path, suffixes: tuple[str, ...]) -> bool:
    """Whether a report, which usually ends in one of `suffixes`, must not be written here."""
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
