"""Whether a rule or an ini key protects less than it did. Both are as people write them."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_wickra.errors import WickraError
from pytest_wickra.explain.words import clip
from pytest_wickra.report.rules import Bounds, Limit, Tolerance
from pytest_wickra.review.sources import Computed
from pytest_wickra.settings import DEFAULT_CUTS, CheckOptions, parse_checks
from pytest_wickra.support.validation import validate

# However they are computed, the first cannot weaken by coming, nor the others by going.
_PROTECTING = "limits", "checks", "exact"
_EXCUSING = "tolerance", "wickra_tolerance", "ignore"
# With another value, other cases run, or they run on something else.
MUST_STAY = "engine", "wickra_engine", "wickra_variant", "wickra_data_root", "norecursedirs", "**"
# The same, except that a further word only brings more tests.
MAY_GROW = "testpaths", "python_files", "python_classes", "python_functions"
_WIDEST_VALUE = 120


def weakenings(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each key that protects less, with a sentence."""
    for key in {**old, **new}:
        then, now = old.get(key), new.get(key)
        if then == now or (not then and key in _PROTECTING) or (not now and key in _EXCUSING):
            continue
        if isinstance(then, Computed) or isinstance(now, Computed):
            yield key, _doubt(key, then, now)
            continue
        try:
            if key == "checks":
                then = check_names(then, old.get("history"))
                now = check_names(now, new.get("history"))
            yield from ((key, sentence) for sentence in _sentences(key, then, now))
        except (ValueError, TypeError, WickraError):  # One of them is no valid rule.
            yield key, _doubt(key, then, now)


def check_names(given: Any, history: Any) -> tuple[str, ...]:
    return CheckOptions(parse_checks(given or ())).names(history)


def _doubt(key: str, old: Any, new: Any) -> str:
    reads_the_same = _shown(old) == _shown(new)
    how = f"{_shown(new)} depends on code that changed" if reads_the_same else _move(old, new)
    return f"{key} may be weaker, which only a run could tell: {how}"


def _sentences(key: str, old: Any, new: Any) -> Iterator[str]:
    match key.removeprefix("wickra_"):
        case "tolerance":
            yield from _wider_tolerance(key, old, new)
        case "limits":
            yield from _looser_limits(old, new)
        case "ignore":
            yield from (f"ignore added: {path}" for path in _beyond(new, old))
        case "addopts":
            yield from (f"{option} added" for option in _beyond(new, old))
        case "checks" | "check":
            yield from (f"check removed: {name}" for name in _beyond(old, new))
        case "engines":
            yield from (f"engine changed or removed: {line}" for line in _beyond(old, new))
        case "required_plugins" if old and not new:
            yield "pytest-wickra is no longer required, so a run without it passes over suites"
        case "exact" | "strict" | "orders" if old and not new:
            yield f"{key} dropped"
        case "xfail" | "optional_data" | "bless" | "bless_only" | "prune" if new and not old:
            yield f"{key} added"
        case "freeze" if new == "compact":
            yield "freeze: full → compact, which keeps only digests of long tables"
        case "history" if old and (new or math.inf) > old:
            yield f"history raised or dropped, so warmup demands less: {_move(old, new)}"
        case "cuts" if _count(new, DEFAULT_CUTS) < _count(old, DEFAULT_CUTS):
            yield f"{key} lowered: {_move(old, new)}"
        case "fuzz" if _count(new, 0) < _count(old, 0):
            yield f"{key} lowered: {_move(old, new)}"
        case _ if key in MUST_STAY or (key in MAY_GROW and not _has_grown(old, new)):
            yield f"{key} changed, so other code or cases may run: {_move(old, new)}"


def _wider_tolerance(key: str, old: Any, new: Any) -> Iterator[str]:
    then, now = Tolerance.parse(old or {"rel": 0}), Tolerance.parse(new)
    pairs: list[tuple[Bounds, Bounds]] = [(then, now)]
    for path in then.by_path | now.by_path:
        pairs.append((then.by_path.get(path, then), now.by_path.get(path, now)))
    if any(after.rel > before.rel or after.abs > before.abs for before, after in pairs):
        yield f"{key} widened: {_move(old, new)}" if old else f"{key} added: {_shown(new)}"
        return
    # Even with no wider bounds, a path frees whole numbers, and wins over a less specific one.
    for path in _beyond(now.by_path, then.by_path):
        if now.by_path[path] != Bounds():
            yield f"{key} added for {path}: {_shown(new[path])}"


def _looser_limits(old: Any, new: Any) -> Iterator[str]:
    then, now = (validate(each or {}, dict[str, Limit], "limits") for each in (old, new))
    for path, limit in then.items():
        if path not in now:
            yield f"limit on {path} removed: {_shown(old[path])}"
        elif _is_looser(limit, now[path]):
            yield f"limit on {path} loosened: {_move(old[path], new[path])}"


def _is_looser(old: Limit, new: Limit) -> bool:
    is_lower = old.min is not None and (new.min is None or new.min < old.min)
    is_higher = old.max is not None and (new.max is None or new.max > old.max)
    return is_lower or is_higher


def _has_grown(old: str | None, new: str | None) -> bool:
    return bool(old and new and set(old.split()) <= set(new.split()))


def _beyond(items: Any, others: Any) -> list[str]:
    return sorted(set(items or ()) - set(others or ()))


def _count(text: str | None, default: int) -> float:
    return math.inf if text == "all" else int(text or default)


def _move(old: Any, new: Any) -> str:
    return f"{_shown(old)} → {_shown(new)}"


def _shown(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, Computed):
        value = value.text
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return clip(text, _WIDEST_VALUE)
