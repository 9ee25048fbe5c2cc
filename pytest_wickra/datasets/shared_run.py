"""What the cache holds for the simulator, which is imported only for a case that needs it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class SharedRun:
    """One run of a manifest for all the tables that a case takes from it."""

    # By file, the fragments that are about to be read.
    expected: dict[Path, set[str]] = field(default_factory=dict)
    # By the manifest's text and their kind, events that were made and are not yet taken.
    ready: dict[tuple[bytes, str], dict[str, NDArray[Any]]] = field(default_factory=dict)
