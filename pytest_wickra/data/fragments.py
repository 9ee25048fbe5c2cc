"""`market.sim.json#trades`: a name that picks one of a simulation's tables."""

import os
import re
from pathlib import Path

_WITH_FRAGMENT = re.compile(r"(.*(?:\.sim\.json|\.parquet))#([^#/\\]+)", re.DOTALL)


def split_fragment(folder: Path, ref: str) -> tuple[str, str]:
    """The file and the fragment, which may be empty. A file that really has the name is itself."""
    parts = _WITH_FRAGMENT.fullmatch(ref)
    if parts is None or os.path.lexists(folder / ref):
        return ref, ""
    return parts[1], parts[2]
