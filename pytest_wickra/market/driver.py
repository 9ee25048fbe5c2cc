"""The two ways to consume a reactor's events. Neither knows anything about markets."""

import asyncio
import math
import os
import threading
from collections.abc import AsyncGenerator, Iterable, Iterator
from pathlib import Path
from typing import Literal, overload

from pytest_wickra.market.events import EventBlock
from pytest_wickra.market.manifest import SimulationManifest
from pytest_wickra.market.reactor import LARGE_BLOCK, SMALL_BLOCK, HyperSynthReactor

# How long a stream and its consumer may keep other tasks waiting. A pause after every event
# would cost several times as much as making the event.
_TURN_SECONDS = 0.005


@overload
async def unified_driver(
    config: SimulationManifest, mode: Literal["batch"], *, output: str | os.PathLike[str]
) -> Path: ...


@overload
async def unified_driver(
    config: SimulationManifest,
    mode: Literal["stream"],
    *,
    real_time: bool = False,
    speed: float = 1.0,
) -> AsyncGenerator[str, None]: ...


async def unified_driver(
    config: SimulationManifest,
    mode: str,
    *,
    output: str | os.PathLike[str] | None = None,
    real_time: bool = False,
    speed: float = 1.0,
) -> Path | AsyncGenerator[str, None]:
    """Run a simulation.

    `mode="batch"` writes its events to the Parquet file `output` and returns that path.
    `mode="stream"` returns an async generator of one JSON text per event. With `real_time`, each
    comes when it is due on a clock that runs `speed` times as fast as the real one.
    """
    if mode not in ("batch", "stream"):
        raise ValueError(f"mode must be 'batch' or 'stream', not {mode!r}")
    if not 0 < speed < math.inf:
        raise ValueError(f"speed must be a positive number, not {speed!r}")
    if speed != 1 and not real_time:
        raise ValueError("speed needs real_time=True")
    block_size = SMALL_BLOCK if mode == "stream" else LARGE_BLOCK
    blocks = HyperSynthReactor(config, block_size=block_size).stream().blocks
    if mode == "stream":
        if output is not None:
            raise ValueError("output is for mode='batch'; a stream writes no file")
        return _stream(blocks, config.start_time * 1000, speed if real_time else None)
    if output is None:
        raise ValueError("mode='batch' needs output, the path of the Parquet file to write")
    if real_time:
        raise ValueError("real_time is for mode='stream'")
    path = Path(output)
    if path.exists() and not path.is_file():
        raise ValueError(f"output {path} is not a regular file")
    await _write(path, config, blocks)
    return path


async def _stream(
    blocks: Iterable[EventBlock], start_ms: int, speed: float | None
) -> AsyncGenerator[str, None]:
    now = asyncio.get_running_loop().time
    started = turn_started = now()
    for block in blocks:
        # Not `splitlines`, which also splits at characters that a symbol may have.
        texts = block.json_lines().decode().split("\n")[:-1]
        # Due times count from the start, so a late event does not delay those after it.
        offsets = (block.timestamps - start_ms) / (1000 * (speed or math.inf))
        for text, due in zip(texts, (started + offsets).tolist(), strict=True):
            moment = now()
            if moment < due or moment - turn_started > _TURN_SECONDS:
                await asyncio.sleep(max(due - moment, 0))
                turn_started = now()
            yield text


async def _write(path: Path, config: SimulationManifest, blocks: Iterable[EventBlock]) -> None:
    """Write in a thread, since disks block. A cancelled write has cleaned up when this ends."""
    cancelled = threading.Event()

    def until_cancelled() -> Iterator[EventBlock]:
        for block in blocks:
            if cancelled.is_set():
                raise InterruptedError
            yield block

    def write() -> None:
        from pytest_wickra.market.parquet import write_parquet  # A stream needs no pyarrow.

        write_parquet(path, config, until_cancelled())

    writing = asyncio.get_running_loop().run_in_executor(None, write)
    try:
        await asyncio.shield(writing)
    except asyncio.CancelledError:
        cancelled.set()
        await asyncio.gather(writing, return_exceptions=True)
        raise
