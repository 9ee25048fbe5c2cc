"""`python -m scripts.corpus [ROOT]`: write the corpus under ROOT, by default this repository."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from pytest_wickra.data.candles import native_csv
from scripts.corpus import (
    edges,
    feeds,
    figures,
    indicators,
    long,
    markets,
    mechanics,
    series,
    strategies,
)
from scripts.corpus.write import suite_text

TOPICS = {
    "strategies": strategies.drafts,
    "mechanics": mechanics.drafts,
    "indicators": indicators.exact_drafts,
    "tolerance": indicators.platform_math_drafts,
    "feeds": feeds.drafts,
    "edges": edges.drafts,
    "long": long.drafts,
}


def files(root: Path) -> Iterator[tuple[Path, bytes]]:
    """Locks and pins are left to bless, so that a dataset that has drifted turns its cases red."""
    for source in (series, figures, markets, edges):
        for name, candles in source.datasets().items():
            yield root / "datasets" / name, b"".join(native_csv(candles))
    for name, manifest in (long.manifests() | feeds.manifests()).items():
        yield root / "datasets" / name, manifest.encode()
    for topic, drafts in TOPICS.items():
        path = root / "cases" / topic / "suite.json"
        yield path, suite_text(path, topic, list(drafts()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.corpus", description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).parents[2])
    root = parser.parse_args().root
    changed = [
        (path, data) for path, data in files(root) if not path.exists() or path.read_bytes() != data
    ]
    for path, data in changed:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        print(f"wrote {path.relative_to(root).as_posix()}")
    print("review with `pytest cases`, then add --wickra-bless" if changed else "nothing changed")


if __name__ == "__main__":
    main()
