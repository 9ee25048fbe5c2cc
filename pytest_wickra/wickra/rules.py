"""Walks the conditions and operands of a wickra-backtest strategy, well formed or not."""

from typing import Any, TypeAlias

RULES = ("entry", "exit", "short_entry", "short_exit")
_LOOKING_BACK = ("prev", "rising", "falling")
# The engine refuses deeper JSON by itself.
_DEEPEST = 140

# An operator's path, its name, its argument, and how many bars back that is read.
Operation: TypeAlias = tuple[str, str, Any, int]


def operations(strategy: dict[str, Any]) -> list[Operation]:
    """Every operator of every rule, each before those inside it."""
    found: list[Operation] = []
    for rule in RULES:
        if isinstance(condition := strategy.get(rule), dict):
            _walk(condition, rule, 0, 0, found)
    return found


def references(strategy: dict[str, Any]) -> list[tuple[str, str]]:
    """The path and the text of every operand that names an indicator."""
    return [
        (f"{path}[{position}]", operand)
        for path, _, argument, _ in operations(strategy)
        if isinstance(argument, list | tuple)
        for position, operand in enumerate(argument)
        if isinstance(operand, str)
    ]


def _walk(node: dict[str, Any], parent: str, back: int, depth: int, found: list[Operation]) -> None:
    if depth > _DEEPEST:
        return
    for name, argument in node.items():
        path, reach = f"{parent}.{name}", back
        items = argument if isinstance(argument, (list, tuple)) else ()
        if name in _LOOKING_BACK and len(items) > 1 and isinstance(items[1], int):
            reach += max(items[1], 0)
        found.append((path, name, argument, reach))
        if isinstance(argument, dict):
            _walk(argument, path, reach, depth + 1, found)
        for position, inner in enumerate(items):
            if isinstance(inner, dict):
                _walk(inner, f"{path}[{position}]", reach, depth + 1, found)
