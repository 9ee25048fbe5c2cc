"""`"freeze": "compact"`: a report with its long arrays replaced by digests of their blocks.

Suites store this form, so its constants and its recipe are fixed.
"""

from typing import Any

from pytest_wickra.blocks import block_size
from pytest_wickra.canonical import encode, hash_bytes

BLOCKS = "$blocks"
_LONGEST_KEPT = 16
_SMALLEST_BLOCK = 32
_DIGEST_LENGTH = 16
_TIME_KEYS = ("time", "timestamp", "datetime", "date", "entrytime", "exittime", "index")


def compact(value: Any) -> Any:
    if type(value) is dict:
        return {key: compact(member) for key, member in value.items()}
    if type(value) is not list:
        return value
    if len(value) <= _LONGEST_KEPT:
        return [compact(item) for item in value]
    size = block_size(len(value), _SMALLEST_BLOCK)
    blocks = [_block(value[at : at + size]) for at in range(0, len(value), size)]
    return {BLOCKS: blocks, "block_size": size, "length": len(value)}


def is_digested(value: Any) -> bool:
    """Whether this stands for a long array."""
    return (
        type(value) is dict
        and type(value.get(BLOCKS)) is list
        and all(type(block) is dict for block in value[BLOCKS])
        and type(value.get("length")) is int
        and type(value.get("block_size")) is int
        and value["block_size"] > 0
    )


def block_digest(items: list[Any]) -> str:
    return hash_bytes(encode(items))[:_DIGEST_LENGTH]


def times_of(row: Any) -> list[Any]:
    """The times that a row states, the earliest kind first."""
    if type(row) is not dict:
        return []
    by_name = {key.replace("_", "").lower(): row[key] for key in sorted(row)}
    return [by_name[key] for key in _TIME_KEYS if type(by_name.get(key)) in (int, float, str)]


def _block(items: list[Any]) -> dict[str, Any]:
    block = {"digest": block_digest(items)}
    if (first := times_of(items[0])) and (last := times_of(items[-1])):
        block |= {"from": first[0], "to": last[-1]}
    return block
