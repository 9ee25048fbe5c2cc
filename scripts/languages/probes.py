"""Requests on which a careless driver goes wrong, though it passes the reference cases."""

import json
import shlex
import subprocess
from dataclasses import dataclass
from random import Random
from typing import Any

from scripts.languages.build import DriverError, environment

_BARS = range(200)
_SECONDS_TO_ANSWER = 300


@dataclass(frozen=True)
class Answers:
    release: str
    # By what the request tries. They have all their digits, unlike a case's hash.
    reports: dict[str, Any]


def _request(start: int = 0, digits: int = 2, **changes: Any) -> dict[str, Any]:
    random = Random(1)
    prices = [round(random.uniform(90, 110), digits) for _ in _BARS]
    strategy = {
        "symbol": "TEST",
        "timeframe": "1h",
        "indicators": {},
        "entry": {"gt": [{"price": "close"}, 100]},
        "exit": {"lt": [{"price": "close"}, 100]},
        "sizing": {"type": "fixed_fraction", "fraction": 0.95},
    }
    candles = dict.fromkeys(("open", "high", "low", "close", "volume"), prices)
    return {
        "strategy": strategy | changes,
        "capital": prices[0] * 128,
        "candles": {"time": [start + bar for bar in _BARS], **candles},
    }


def _nested(levels: int) -> dict[str, Any]:
    return {"not": _nested(levels - 1)} if levels else {"gt": [{"price": "close"}, 100]}


_TO_REFUSE = {
    "a faulty strategy": _request(sizing={"type": 'no "such"\ntype'}),
    "a table that it would ignore": _request() | {"data": {"trades": {"time": [0]}}},
}
_TO_RUN = {
    "times beyond 2^53": _request(start=2**62 + 1),
    "prices of 17 digits": _request(digits=17),
    # The engine reads the first a bit off, and must do so in every language. It reads the second
    # exactly, unless it has been spelled with 17 digits.
    **{
        f"{qty} in a strategy": _request(sizing={"type": "fixed_qty", "qty": qty})
        for qty in (0.9259338926496359, 0.4220039414220009)
    },
    "text outside ASCII": _request(symbol="€/円 📈"),
    "deeply nested rules": _request(entry=_nested(100)),
}


def ask(command: str) -> Answers:
    """Refusals come first, since a driver must go on after one."""
    requests = _TO_REFUSE | _TO_RUN
    lines = "".join(
        json.dumps({"id": f"r{number}"} | request, ensure_ascii=False) + "\n"
        for number, request in enumerate(requests.values())
    )
    try:
        done = subprocess.run(
            shlex.split(command),
            input=lines.encode(),
            stdout=subprocess.PIPE,
            env=environment(),
            timeout=_SECONDS_TO_ANSWER,
            check=True,
        )
        replies = dict(zip(requests, map(json.loads, done.stdout.splitlines()), strict=True))
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise DriverError(f"does not answer each line with a line of JSON: {error}") from None
    for number, (what, reply) in enumerate(replies.items()):
        if reply.get("id") != f"r{number}":
            raise DriverError(f"does not echo the id with its reply to {what}")
        if what in _TO_REFUSE and not reply.get("error"):
            raise DriverError(f"does not refuse {what}")
        if what in _TO_RUN and not (reply.get("report") and reply.get("version")):
            raise DriverError(f"gives no report and version for {what}: {reply.get('error')}")
    reports = {what: replies[what]["report"] for what in _TO_RUN}
    return Answers(replies[next(iter(_TO_RUN))]["version"], reports)
