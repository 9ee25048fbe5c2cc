"""The costs that a case's feeds decide, for the checks. None where its tables do not tell."""

from contextlib import suppress

from pytest_wickra.errors import EngineError
from pytest_wickra.inputs import Inputs
from pytest_wickra.wickra.feeds.align import Alignment
from pytest_wickra.wickra.feeds.books import charged_spreads
from pytest_wickra.wickra.feeds.derivs import charged_funding
from pytest_wickra.wickra.feeds.needs import needs_of
from pytest_wickra.wickra.feeds.source import Floats


def funding_per_unit(inputs: Inputs) -> Floats | None:
    if "derivs" in inputs.tables and needs_of(inputs.strategy).pays_funding:
        with suppress(EngineError):  # Another engine may take tables of another shape.
            data = Alignment.of(inputs)
            return charged_funding(data.sources["derivs"], data.bars, data.candles, data.needs)
    return None


def half_spreads(inputs: Inputs) -> Floats | None:
    if "books" in inputs.tables:
        with suppress(EngineError):
            data = Alignment.of(inputs)
            return charged_spreads(data.sources["books"], data.bars, data.needs)
    return None
