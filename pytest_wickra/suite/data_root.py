"""Where a suite's datasets are, and the rule that a suite reads nothing outside that folder."""

import posixpath
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from pytest_wickra.errors import DatasetError, did_you_mean
from pytest_wickra.files import shown_path


def find_data_root(suite_path: Path, configured: Path | None) -> Path:
    """As configured, else the nearest `datasets/` from the suite upward, else its folder."""
    if configured:
        return configured.resolve()
    folder = suite_path.absolute().parent.resolve()
    for parent in (folder, *folder.parents):
        if (parent / "datasets").is_dir():
            return (parent / "datasets").resolve()
    return folder


@lru_cache(maxsize=256)
def normal_ref(dataset_ref: str) -> str:
    """One spelling per file, the same on every platform."""
    return posixpath.normpath(dataset_ref.replace("\\", "/"))


def dataset_path(data_root: Path, dataset_ref: str) -> Path:
    """The file that a case names. `data_root` must be a resolved path."""
    ref = normal_ref(dataset_ref)
    path = data_root / ref
    try:
        # The text is judged first, so that an outside path is not even looked at.
        leaves = ref.split("/")[0] == ".." or bool(PureWindowsPath(ref).anchor)
        if leaves or not path.resolve().is_relative_to(data_root):
            where = f"the data root, {shown_path(data_root)}"
            raise DatasetError(f"dataset_ref {dataset_ref!r} leads outside {where}")
        if path.exists():
            return path
        neighbours = [file.name for file in path.parent.glob("*")]
    except (OSError, RuntimeError) as error:  # A name too long, or a loop of links.
        raise DatasetError(f"dataset_ref {dataset_ref!r} cannot be opened: {error}") from None
    raise DatasetError(
        f"the dataset {dataset_ref!r} was not found in the data root, {shown_path(data_root)}"
        + did_you_mean(path.name, neighbours)
    )
