"""A report as it is frozen: its text, and the large frames that the text has only digests of.

Frozen files hold this form, so its constants and its recipes are fixed.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
import numpy as np
from blake3 import blake3

from pytest_wickra.report import Form
from pytest_wickra.report.canonical import encode_exact
from pytest_wickra.report.column import Column, Kind, array_of_cells
from pytest_wickra.report.compact import DIGEST_LENGTH, LONGEST_KEPT, SMALLEST_BLOCK, block_size
from pytest_wickra.report.frame import FRAME, RESULT, Frame, as_plain, lone_series

_MOST_CELLS_AS_TEXT = 10_000
_MARK = b'"%b":' % FRAME.encode()


@dataclass(frozen=True)
class Snapshot:
    text: bytes
    form: Form
    # By digest.
    frames: Mapping[str, Frame] = field(default_factory=dict)

    @classmethod
    def of(cls, tree: dict[str, Any], form: Form = "full") -> "Snapshot":
        """With all its digits."""
        frames = {}

        def written(frame: Frame) -> dict[str, Any]:
            if not _is_large(frame):
                return frame.as_exact()
            frames[frame.digest] = frame
            return _summary(frame, "parquet")

        return cls(encode_exact(tree, written), form, frames)

    def with_summaries(self) -> bytes:
        """Its text for a compact case, in which no frame keeps more than a few rows."""

        def written(frame: Frame) -> dict[str, Any]:
            if frame.length <= LONGEST_KEPT and not _is_large(frame):
                return frame.as_exact()
            return _summary(frame, "summary") | {"blocks": block_digests(frame, frame.length)}

        is_plain = self.form != "full" or not has_frames(self.text)
        return self.text if is_plain else encode_exact(self.tree(), written)

    def with_plain_frames(self) -> bytes:
        """Its text for a program that reads results, with frames as `canonicalize` has them."""
        if self.form != "full" or not has_frames(self.text):
            return self.text
        tree = self.tree()
        return encode_exact(as_plain(tree[RESULT] if lone_series(tree) else tree))

    def tree(self) -> dict[str, Any]:
        """A frame whose values are not at hand stays the object that sums it up."""
        tree: dict[str, Any] = msgspec.json.decode(self.text)
        return (
            _with_frames(tree, self.frames)
            if self.form == "full" and has_frames(self.text)
            else tree
        )


class _Heading(msgspec.Struct):
    name: Any
    kind: Kind
    zone: str = ""
    index: bool = False


class _Node(msgspec.Struct):
    columns: list[_Heading]
    series: bool = False
    columns_name: str = ""
    rows: list[list[Any]] = []
    length: int = 0
    # It becomes part of a path.
    digest: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")] = ""
    blocks: list[str] = []


def has_frames(text: bytes) -> bool:
    return _MARK in text


def is_summary(value: Any) -> bool:
    """Whether this stands for a frame, and is as bless wrote it."""
    is_marked = type(value) is dict and value.get(FRAME) in ("summary", "parquet")
    return is_marked and "digest" in value and _node(value) is not None


def without_values(summary: dict[str, Any]) -> Frame:
    """A frame with the headings and the length that a summary states, but with no values."""
    node = msgspec.convert(summary, _Node)
    return _frame(node, [[]] * len(node.columns), node.length)


def kept_in_files(text: bytes) -> dict[str, Frame]:
    """By digest: the frames of a frozen report whose values lie in Parquet files, without those."""

    def find(value: Any) -> Iterator[dict[str, Any]]:
        if is_summary(value):
            yield from [value] * (value[FRAME] == "parquet")
        elif type(value) in (dict, list):
            for member in value.values() if type(value) is dict else value:
                yield from find(member)

    nodes = find(msgspec.json.decode(text)) if b'%b"parquet"' % _MARK in text else ()
    return {node["digest"]: without_values(node) for node in nodes}


def column_summary(column: Column) -> dict[str, Any]:
    summary: dict[str, Any] = {"digest": column.digest[:DIGEST_LENGTH]}
    if column.kind != "mixed" and len(column.values):
        summary["first"], summary["last"] = column.take([0, -1]).cells()
    if column.values.dtype.kind in "fib":
        finite = column.values[np.isfinite(column.values)]
        summary["missing"] = len(column.values) - len(finite)
        if len(finite):
            with np.errstate(all="ignore"):
                # Unlike `sum`, this adds in one order on every machine.
                mean = float(np.cumsum(finite, dtype=float)[-1]) / len(finite)
            summary |= {"min": finite.min().item(), "max": finite.max().item(), "mean": mean}
    return summary


def blocks_of(length: int) -> list[slice]:
    size = block_size(length, SMALLEST_BLOCK)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def block_digests(frame: Frame, length: int) -> list[str]:
    """Of its first `length` rows."""
    digests = []
    for rows in blocks_of(length):
        hasher = blake3()
        for column in frame.columns:
            hasher.update(column.bytes_of(rows))
        digests.append(hasher.hexdigest()[:DIGEST_LENGTH])
    return digests


def _is_large(frame: Frame) -> bool:
    return frame.length * len(frame.columns) > _MOST_CELLS_AS_TEXT


def _summary(frame: Frame, kept_as: str) -> dict[str, Any]:
    columns = [column.heading | column_summary(column) for column in frame.columns]
    return frame.node(kept_as, columns) | {"length": frame.length, "digest": frame.digest}


def _with_frames(value: Any, frames: Mapping[str, Frame]) -> Any:
    if type(value) is list:
        return [_with_frames(item, frames) for item in value]
    if type(value) is not dict:
        return value
    if FRAME not in value or (node := _node(value)) is None:
        return {key: _with_frames(member, frames) for key, member in value.items()}
    if value[FRAME] != "rows":
        return frames.get(node.digest, value)
    try:
        cells = list(map(list, zip(*_with_frames(node.rows, frames), strict=True)))
        return _frame(node, cells or [[]] * len(node.columns), len(node.rows))
    except (ValueError, TypeError, AttributeError, ArithmeticError):
        return value  # It was edited by hand, which its hash will tell.


def _node(value: dict[str, Any]) -> _Node | None:
    try:
        return msgspec.convert(value, _Node)
    except msgspec.ValidationError:
        return None


def _frame(node: _Node, cells: list[list[Any]], length: int) -> Frame:
    columns = (
        Column(
            each.name, each.kind, array_of_cells(each.kind, own, each.zone), each.zone, each.index
        )
        for each, own in zip(node.columns, cells, strict=True)
    )
    return Frame(tuple(columns), length, node.series, node.columns_name)
