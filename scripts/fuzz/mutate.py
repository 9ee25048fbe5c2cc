"""Mutations that leave JSON well formed, so that they reach the code behind the parser."""

import json
from random import Random
from typing import Any

_ODD_VALUES: list[Any] = [
    *(None, True, 0, -1, 1, 2**31, 2**63, -(2**63), 10**30, 0.5, -0.0, 1e-300, 1e308),
    *("", "*", "a.b", "[*]", "\0", "\ud800", "0001-01-01", "9999-12-31T23:59:59-23:00"),
    *([], {}, [[]], [None], {"": {}}),
]


def with_one_value_changed(text: bytes, random: Random) -> bytes | None:
    """One value is dropped, or replaced by an odd one or another of the text. None if no JSON."""
    try:
        top = [json.loads(text)]
        places = _places(top)
    except (ValueError, RecursionError):
        return None
    (parent, key), (other_parent, other_key) = random.choices(places, k=2)
    action = random.choice(["drop", "odd", "odd", "copy"])
    if action == "drop" and parent is not top:
        del parent[key]
    elif action == "copy":
        parent[key] = json.loads(json.dumps(other_parent[other_key]))
    else:
        parent[key] = random.choice(_ODD_VALUES)
    return json.dumps(top[0]).encode()


def _places(parent: Any) -> list[tuple[Any, Any]]:
    """Each value below `parent`, as its container and its key."""
    places = []
    for key in parent if isinstance(parent, dict) else range(len(parent)):
        places.append((parent, key))
        if isinstance(parent[key], dict | list):
            places += _places(parent[key])
    return places
