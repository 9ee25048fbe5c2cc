"""A market simulator whose output is the same in batch and in stream, and on every machine.

    manifest -> prices -> trading -> events -> Parquet | JSON
                prices -> members
                          trading -> perpetual

Making candles needs neither pyarrow nor asyncio, so the names that do are loaded on first use.
"""

from typing import TYPE_CHECKING

from pytest_wickra.market.manifest import SimulationManifest
from pytest_wickra.market.presets import PRESETS
from pytest_wickra.market.reactor import HyperSynthReactor
from pytest_wickra.support.lazy import lazy_names

if TYPE_CHECKING:
    from pytest_wickra.market.driver import unified_driver
    from pytest_wickra.market.parquet import read_parquet

__all__ = ["PRESETS", "HyperSynthReactor", "SimulationManifest", "read_parquet", "unified_driver"]

_MODULE_OF_NAME = {"read_parquet": "parquet", "unified_driver": "driver"}
__getattr__ = lazy_names(__name__, _MODULE_OF_NAME)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
