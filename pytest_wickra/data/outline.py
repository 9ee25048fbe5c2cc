"""Digests of the parts of a dataset. The digest of the whole decides whether it has changed;
these only say where.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np
from cachetools import LRUCache, cached
from msgspec import Struct

from pytest_wickra.data.candles import Candles, digest_bars
from pytest_wickra.data.table import Table, digest_rows
from pytest_wickra.report.compact import MAX_BLOCKS, block_size

_DIGEST_LENGTH = 12
_SMALLEST_BLOCK = 4
# A case of many tables gives each fewer blocks, so that its record stays small.
_BLOCKS_PER_CASE, _FEWEST_BLOCKS = 256, 4
_Time = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class Block(Struct, frozen=True, array_like=True):
    first_time: _Time
    last_time: _Time
    digest: str


class CandleOutline(Struct, frozen=True):
    bars: int
    blocks: Annotated[tuple[Block, ...], msgspec.Meta(min_length=1)]


class TableOutline(Struct, frozen=True):
    rows: int
    # The digest of the times, and that of each column.
    times: str
    columns: dict[str, str]
    # With times in nanoseconds. Rows that share a time are in one block.
    blocks: tuple[Block, ...]


def bars_digest(candles: Candles, start: int, stop: int) -> str:
    return digest_bars(candles, start, stop)[:_DIGEST_LENGTH]


def rows_digest(table: Table, start: int, stop: int, names: tuple[str, ...]) -> str:
    return digest_rows(table, start, stop, names)[:_DIGEST_LENGTH]


@lru_cache(maxsize=1)
def candle_outline(candles: Candles) -> CandleOutline:
    size = block_size(len(candles), _SMALLEST_BLOCK)
    blocks = []
    for start in range(0, len(candles), size):
        times = candles.time[start : start + size]
        digest = bars_digest(candles, start, start + size)
        blocks.append(Block(int(times[0]), int(times[-1]), digest))
    return CandleOutline(len(candles), tuple(blocks))


@cached(
    LRUCache(1024), key=lambda table, tables_in_case: (table.digest, table.columns, tables_in_case)
)
def table_outline(table: Table, tables_in_case: int) -> TableOutline:
    most = min(max(_BLOCKS_PER_CASE // tables_in_case, _FEWEST_BLOCKS), MAX_BLOCKS)
    rows = len(table)
    return TableOutline(
        rows=rows,
        times=rows_digest(table, 0, rows, ()),
        columns={name: rows_digest(table, 0, rows, (name,)) for name in table.columns},
        blocks=tuple(_table_blocks(table, block_size(rows, _SMALLEST_BLOCK, most))),
    )


def _table_blocks(table: Table, size: int) -> Iterator[Block]:
    times, start = table.time.view(np.int64), 0
    while start < len(times):
        last = times[min(start + size, len(times)) - 1]
        stop = int(np.searchsorted(times, last, side="right"))
        yield Block(int(times[start]), int(last), rows_digest(table, start, stop, table.columns))
        start = stop
