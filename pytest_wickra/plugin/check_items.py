"""The items that `--wickra-check` and `--wickra-fuzz` add."""

from collections.abc import Iterator

import pytest

from pytest_wickra.plugin.item import Subject


def check_items(subject: Subject, parent: pytest.Collector) -> Iterator[pytest.Item]:
    yield from ()
