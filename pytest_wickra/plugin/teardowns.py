"""Which cases a failed teardown casts doubt on: those that ran under the fixture that failed."""

import traceback
from typing import Any

import pytest


def fixtures_that_raised(error: BaseException) -> set[Any]:
    """Each fixture's finalizers run in a method of its definition, so the traceback has it."""
    owners = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    definitions = [owner for owner in owners if type(owner).__name__ == "FixtureDef"]
    inner = map(fixtures_that_raised, getattr(error, "exceptions", ()))
    return set(definitions[-1:]).union(*inner)


def shared_fixtures(item: pytest.Function) -> set[Any]:
    """The definitions of the item's fixtures that outlive it."""
    by_name = item._fixtureinfo.name2fixturedefs
    return {each for found in by_name.values() for each in found if each.scope != "function"}


def finish_teardowns(run: pytest.Session) -> str | None:
    """After an interrupt, pytest would tear down only once we have written. Returns the error."""
    try:
        run._setupstate.teardown_exact(None)
    except BaseException as error:
        return traceback.format_exception_only(error)[0].partition("\n")[0]
    return None
