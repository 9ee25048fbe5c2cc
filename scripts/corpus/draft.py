"""A case before it is frozen, and shorthand for the engine's rule language."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]
Operand: TypeAlias = Json | str | float

COMPACT: Json = {"freeze": "compact"}

OPEN: Json = {"price": "open"}
HIGH: Json = {"price": "high"}
LOW: Json = {"price": "low"}
CLOSE: Json = {"price": "close"}
VOLUME: Json = {"price": "volume"}

ALWAYS: Json = {"gt": [1, 0]}
NEVER: Json = {"gt": [0, 1]}


@dataclass(frozen=True)
class Draft:
    id: str
    description: str
    dataset_ref: str
    strategy: Json
    # Optional keys of the case, such as `freeze`.
    options: Json = field(default_factory=dict)


def strategy(**parts: Any) -> Json:
    """The parts, with defaults for those that the engine requires."""
    head = {"symbol": "SIM", "timeframe": "1h", "indicators": {}, "entry": NEVER, "exit": NEVER}
    return head | {"sizing": {"type": "fixed_fraction", "fraction": 0.9}} | parts


def indicator(kind: str, *params: float) -> Json:
    return {"type": kind, "params": list(params)}


def prev(operand: Operand, bars: int = 1) -> Json:
    return {"prev": [operand, bars]}


def held_for(bars: int) -> Json:
    return {"bars_since_entry": {"ge": bars}}
