"""`pytest-wickra simulate`: run a manifest."""

import asyncio
import math
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from pytest_wickra.cli import progress_bar
from pytest_wickra.data.candles import Candles, native_csv
from pytest_wickra.errors import ManifestError
from pytest_wickra.market import HyperSynthReactor, SimulationManifest, unified_driver
from pytest_wickra.market.events import EventBlock
from pytest_wickra.market.manifest import MAX_JSON_BYTES
from pytest_wickra.market.reactor import candle_blocks, join_candles
from pytest_wickra.support.files import atomic_write


@click.command()
@click.argument("manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write or replace.  [default: NAME.parquet for events, else stdout]",
)
@click.option("--candles", is_flag=True, help="Write the candles alone, as native CSV.")
@click.option("--stream", is_flag=True, help="Write the events as JSON lines.")
@click.option(
    "--speed",
    type=float,
    help="Pace --stream at this many simulated seconds per second; 1 is real time.",
)
def simulate(
    manifest: Path, output: Path | None, candles: bool, stream: bool, speed: float | None
) -> None:
    """Simulate a market, as Parquet, candles or a stream.

    MANIFEST is a JSON file such as:

    \b
      {"preset": "bull", "symbol": "ACME", "seed": 1, "duration_seconds": 86400}
    """
    if candles and stream:
        raise click.UsageError("--candles and --stream cannot be combined")
    if speed is not None and (not stream or output):
        raise click.UsageError("--speed is for --stream to stdout")
    if speed is not None and not 0 < speed < math.inf:
        raise click.UsageError(f"--speed must be a positive number, not {speed:g}")
    if output is not None:
        _check_output(output, manifest)
    config = _read_manifest(manifest)
    if candles and config.duration_seconds < config.bar_seconds:
        raise ManifestError(
            f"{manifest}: duration_seconds ({config.duration_seconds}) is less than "
            f"bar_seconds ({config.bar_seconds}), so no candle closes"
        )

    if speed is not None:
        asyncio.run(_print_paced(config, speed))
    elif candles:
        _write(native_csv(join_candles(_candle_blocks(config))), output)
    elif stream:
        # A progress bar would garble events that reach the terminal, even through a pipe.
        blocks = _event_blocks(config) if output else HyperSynthReactor(config).stream().blocks
        _write((block.json_lines() for block in blocks), output)
    else:
        from pytest_wickra.market.parquet import write_parquet  # The others need no pyarrow.

        path = output or _default_output(manifest)
        write_parquet(path, config, _event_blocks(config))
        if output is None:
            click.echo(f"wrote {path}", err=True)


def _read_manifest(path: Path) -> SimulationManifest:
    try:
        with path.open("rb") as file:
            return SimulationManifest.from_json(file.read(MAX_JSON_BYTES + 1))
    except ManifestError as error:
        raise ManifestError(f"{path}: {error}") from None


def _check_output(output: Path, manifest: Path) -> None:
    if not output.parent.is_dir():
        raise click.UsageError(f"--output: there is no folder {output.parent}")
    if output.exists() and output.samefile(manifest):
        raise click.UsageError("--output would replace the manifest")
    if output.exists() and not output.is_file():
        raise click.UsageError(f"--output: {output} is not a regular file")


def _default_output(manifest: Path) -> Path:
    output = Path(manifest.stem.removesuffix(".sim") + ".parquet")
    if output.exists():
        raise click.ClickException(f"{output} exists; to replace it, pass --output {output}")
    return output


def _event_blocks(config: SimulationManifest) -> Iterator[EventBlock]:
    with progress_bar(config.symbol, config.duration_seconds) as advance_to:
        for block in HyperSynthReactor(config).stream().blocks:
            yield block
            advance_to(int(block.by_kind["book"]["timestamp_ms"][-1]) / 1000 - config.start_time)


def _candle_blocks(config: SimulationManifest) -> Iterator[Candles]:
    bars = 0
    with progress_bar(config.symbol, config.duration_seconds // config.bar_seconds) as advance_to:
        for block in candle_blocks(config):
            yield block
            advance_to(bars := bars + len(block))


def _write(chunks: Iterator[bytes], output: Path | None) -> None:
    if output is None:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    else:
        with atomic_write(output) as file:
            file.writelines(chunks)


async def _print_paced(config: SimulationManifest, speed: float) -> None:
    async for text in await unified_driver(config, mode="stream", real_time=True, speed=speed):
        print(text, flush=True)
