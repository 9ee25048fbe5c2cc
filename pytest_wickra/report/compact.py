"""`"freeze": "compact"`: a report with its long arrays replaced by digests of their blocks.

Suites store this form, so its constants and its recipe are fixed.
"""

import math
import re
from typing import Any

import msgspec

from pytest_wickra.report.canonical import as_columns, encode, encode_exact, hash_bytes
from pytest_wickra.report.frame import FRAME

BLOCKS, FIGURES = "$blocks", "figures"
LONGEST_KEPT = 16
SMALLEST_BLOCK = 32
DIGEST_LENGTH = 16
# Part of the recipe, and so apart from report/names.py, whose names may grow.
_ROW_LABEL = re.compile(r"-?[0-9]+|[0-9]{4}-[0-9]{2}-[0-9]{2}.*")
_TIME_KEYS = ("time", "timestamp", "datetime", "date", "entrytime", "exittime", "index")
MAX_BLOCKS = 64


def block_size(length: int, smallest: int, most: int = MAX_BLOCKS) -> int:
    """Sizes double, so a series that grows a little keeps the digests of its earlier blocks."""
    size = smallest
    while size * most < length:
        size *= 2
    return size


def compact(canonical: bytes, with_figures: bool = False) -> bytes:
    """The canonical bytes of the compact form, from those of the full report."""
    return msgspec.json.encode(_compact(msgspec.Raw(canonical), with_figures))


def _compact(text: Any, with_figures: bool) -> Any:
    opening = bytes(memoryview(text)[:1])
    if opening == b"{":
        members = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        if FRAME in members and "columns" in members:
            return text
        if len(members) > LONGEST_KEPT and all(map(_ROW_LABEL.fullmatch, members)):
            return _digests(series_rows(members), with_figures)
        return {key: _compact(member, with_figures) for key, member in members.items()}
    if opening != b"[":
        return text
    items = msgspec.json.decode(text, type=list[msgspec.Raw])
    if len(items) > LONGEST_KEPT:
        return _digests(items, with_figures)
    return [_compact(item, with_figures) for item in items]


def is_compact(text: bytes) -> bool:
    """Whether a stored report has digests in place of an array or a frame."""
    return b'"$blocks":' in text or b'"$frame":"summary"' in text


def series_rows(series: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"index": label, "value": series[label]} for label in sorted(series)]


def figures_of(items: list[Any]) -> dict[str, dict[str, Any]]:
    """By field, which is empty for bare numbers: enough to tell how large a change is."""
    figures = {}
    for field, cells in (as_columns(items) or {"": items}).items():
        if numbers := [cell for cell in cells if type(cell) in (int, float) and abs(cell) < 1e300]:
            mean = math.fsum(number / len(numbers) for number in numbers)
            figures[field] = {"max": max(numbers), "mean": mean, "min": min(numbers)}
    return figures


def _digests(items: list[Any], with_figures: bool) -> dict[str, Any]:
    size = block_size(len(items), SMALLEST_BLOCK)
    blocks = [_block(items[at : at + size]) for at in range(0, len(items), size)]
    digests: dict[str, Any] = {BLOCKS: blocks, "block_size": size}
    if with_figures and (figures := figures_of(msgspec.json.decode(msgspec.json.encode(items)))):
        digests[FIGURES] = msgspec.Raw(encode_exact(figures))
    return digests | {"length": len(items)}


def is_digested(value: Any) -> bool:
    """Whether this stands for a long array."""
    return (
        type(value) is dict
        and type(value.get(BLOCKS)) is list
        and all(type(block) is dict for block in value[BLOCKS])
        and type(value.get("length")) is int
        and type(value.get("block_size")) is int
        and value["block_size"] > 0
        and value["length"] > 0
        and len(value[BLOCKS]) == -(-value["length"] // value["block_size"])
    )


def block_digest(canonical_items: bytes) -> str:
    return hash_bytes(canonical_items)[:DIGEST_LENGTH]


def _times_of(row: Any) -> list[Any]:
    """The times that a row states, the earliest kind first."""
    if type(row) is not dict:
        return []
    by_name = {key.replace("_", "").lower(): row[key] for key in sorted(row)}
    return [by_name[key] for key in _TIME_KEYS if type(by_name.get(key)) in (int, float, str)]


def _block(items: list[Any]) -> dict[str, Any]:
    block: dict[str, Any] = {"digest": block_digest(msgspec.json.encode(items))}
    first, last = map(_times_of, msgspec.json.decode(msgspec.json.encode([items[0], items[-1]])))
    if first and last:
        block |= {"from": msgspec.Raw(encode(first[0])), "to": msgspec.Raw(encode(last[-1]))}
    return block
