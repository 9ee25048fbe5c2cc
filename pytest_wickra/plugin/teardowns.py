"""Which cases a failed teardown casts doubt on: those that ran under the fixture that failed."""

import traceback
from collections.abc import Iterator

import pytest


def fixtures_that_raised(error: BaseException) -> Iterator[tuple[str, str]]:
    """The file and the name of each function that the error has passed through."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        # A finalizer that is defined within a fixture counts as the fixture.
        yield frame.f_code.co_filename, frame.f_code.co_qualname.partition(".<locals>")[0]
    for inner in getattr(error, "exceptions", ()):
        yield from fixtures_that_raised(inner)


def shared_fixtures(item: pytest.Item) -> Iterator[tuple[str, str]]:
    """Likewise, of the item's fixtures that outlive it."""
    for definitions in getattr(item, "_fixtureinfo").name2fixturedefs.values():  # noqa: B009
        for fixture in definitions:
            if fixture.scope != "function" and (code := getattr(fixture.func, "__code__", None)):
                yield code.co_filename, code.co_qualname.partition(".<locals>")[0]
