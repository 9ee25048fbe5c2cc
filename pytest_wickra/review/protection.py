"""What a change takes from the protection that cases give: by their rules, the ini or the pins."""

import json
import math
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pytest_wickra.errors import WickraError
from pytest_wickra.explain.words import clip
from pytest_wickra.report.rules import Bounds, Limit, Tolerance
from pytest_wickra.review.calls import Computed
from pytest_wickra.review.trees import Tree
from pytest_wickra.settings import (
    CONFIG_FILES,
    DEFAULT_CUTS,
    CheckOptions,
    make_settings,
    parse_checks,
)
from pytest_wickra.settings.ini import parse_ini
from pytest_wickra.suite.data_root import normal_ref
from pytest_wickra.support.validation import validate

_VALUE = r"""(?:[= ]\s*("[^"]*"|'[^']*'|[^-\s]\S*))?"""
_FLAG = re.compile(rf"""(?:--|-o\s*)["']?(wickra[\w-]+){_VALUE}""")
_DESELECTION = re.compile(rf"(?<!\S)(?:--deselect|--ignore|-k|-m|-p\s*no:\S*wickra)[^\s=]*{_VALUE}")
# Other tools have a file of that name too, which need not be ours, or even JSON.
_PIN = re.compile(rb'("(?:[^"\\\x00-\x1f]|\\[\\/]|\\u[0-9a-fA-F]{4})+")\s*:\s*"[0-9a-fA-F]{64}"')
# However they are computed, the first cannot weaken by coming, nor the others by going.
_PROTECTING = ("limits", "checks", "exact")
_EXCUSING = ("tolerance", "wickra_tolerance", "ignore")
# With another value, other cases run, or they run on something else.
_MUST_STAY = (
    *("engine", "wickra_engine", "wickra_engines", "wickra_variant", "wickra_data_root"),
    *("testpaths", "norecursedirs", "python_files", "python_classes", "python_functions", "**"),
)


def weakenings(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each rule or ini key that protects less, with a sentence. Both are as people write them."""
    for key in {**old, **new}:
        then, now = old.get(key), new.get(key)
        if then == now or (not then and key in _PROTECTING) or (not now and key in _EXCUSING):
            continue
        try:
            if isinstance(then, Computed) or isinstance(now, Computed):
                raise ValueError
            if key == "checks":
                then, now = (_checks(each.get(key), each.get("history")) for each in (old, new))
            yield from ((key, sentence) for sentence in _weakenings(key, then, now))
        except (ValueError, TypeError, WickraError):
            is_same = _shown(then) == _shown(now)
            how = f"{_shown(now)} depends on code that changed" if is_same else _move(then, now)
            yield key, f"{key} may be weaker, which only a run could tell: {how}"


def _weakenings(key: str, old: Any, new: Any) -> Iterator[str]:
    move = _move(old, new)
    match key.removeprefix("wickra_"):
        case "tolerance" if _is_wider(Tolerance.parse(old or {"rel": 0}), Tolerance.parse(new)):
            yield f"{key} widened: {move}" if old else f"{key} added: {_shown(new)}"
        case "limits":
            limits = [validate(each or {}, dict[str, Limit], key) for each in (old, new)]
            for path, limit in limits[0].items():
                if path not in limits[1]:
                    yield f"limit on {path} removed: {_shown(old[path])}"
                elif _is_looser(limit, limits[1][path]):
                    yield f"limit on {path} loosened: {_move(old[path], new[path])}"
        case "ignore":
            yield from (f"ignore added: {path}" for path in _beyond(new, old))
        case "skips" | "addopts":
            yield from (f"{each} added" for each in _beyond(new, old))
        case "checks" | "check":
            yield from (f"check removed: {name}" for name in _beyond(old, new))
        case "exact" | "strict" | "orders" if old and not new:
            yield f"{key} dropped"
        case "xfail" | "optional_data" | "bless" | "bless_only" if new and not old:
            yield f"{key} added"
        case "freeze" if new == "compact":
            yield "freeze: full → compact, which keeps only digests of long tables"
        case "history" if old and (new or math.inf) > old:
            yield f"history raised or dropped, so warmup demands less: {move}"
        case "cuts" | "fuzz" if _count(key, new) < _count(key, old):
            yield f"{key} lowered: {move}"
        case _ if key in _MUST_STAY:
            yield f"{key} changed, so other code or cases may run: {move}"


def _is_wider(old: Tolerance, new: Tolerance) -> bool:
    pairs: list[tuple[Bounds, Bounds]] = [(old, new)]
    pairs += [(old.by_path.get(p, old), new.by_path.get(p, new)) for p in old.by_path | new.by_path]
    return any(now.rel > then.rel or now.abs > then.abs for then, now in pairs)


def _is_looser(old: Limit, new: Limit) -> bool:
    is_lower = old.min is not None and (new.min is None or new.min < old.min)
    return is_lower or (old.max is not None and (new.max is None or new.max > old.max))


def _beyond(items: Any, others: Any) -> list[str]:
    return sorted(set(items or ()) - set(others or ()))


def _checks(given: Any, history: Any) -> tuple[str, ...]:
    return CheckOptions(parse_checks(given or ())).names(history)


def _count(key: str, text: str | None) -> float:
    return math.inf if text == "all" else int(text or (DEFAULT_CUTS if "cuts" in key else 0))


def _move(old: Any, new: Any) -> str:
    return f"{_shown(old)} → {_shown(new)}"


def _shown(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, Computed | str):
        return clip(getattr(value, "text", str(value)), 120)
    return clip(json.dumps(value, ensure_ascii=False, default=str), 120)


def configuration(tree: Tree, folder: str) -> tuple[str, dict[str, Any]]:
    """The file that configures pytest for this folder, and its keys, with those of `addopts`."""
    for path in (posixpath.join(folder, name) for name in CONFIG_FILES):
        if path in tree.files and (ini := parse_ini(Path(path), tree.read(path))) is not None:
            break
    else:
        return configuration(tree, posixpath.dirname(folder)) if folder else ("", {})
    words = {k: " ".join(map(str, v)) if type(v) is list else str(v) for k, v in ini.items()}
    keys: dict[str, Any] = {key: " ".join(text.split()) for key, text in words.items()}
    options = keys.pop("addopts", "")
    for flag, value in _FLAG.findall(options):
        keys[flag.replace("-", "_")] = value.strip("\"'") or "true"
    parsed = {key: keys.get(key) for key in ("wickra_strict", "wickra_tolerance")}
    settings = make_settings(parsed, Path(), cwd=Path())
    return path, {key: keys[key] for key in keys if key in _MUST_STAY or "wickra_" in key} | {
        "wickra_strict": settings.strict,
        "wickra_tolerance": settings.tolerance,
        "wickra_check": _checks(keys.get("wickra_check"), history=1),
        "addopts": [found[0] for found in _DESELECTION.finditer(options)],
    }


def lost_pins(old: Tree, new: Tree, path: str) -> list[str]:
    """The datasets that are still there, and that this `MANIFEST.json` no longer pins."""
    texts = (tree.document(path).text for tree in (old, new))
    then, now = ({normal_ref(json.loads(ref)) for ref in _PIN.findall(text)} for text in texts)
    folder = posixpath.dirname(path)
    return [ref for ref in sorted(then - now) if posixpath.join(folder, ref) in new.files]
