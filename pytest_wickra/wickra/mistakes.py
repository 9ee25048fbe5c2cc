"""Names the mistakes in a wickra-backtest strategy: those it accepts, and those it refuses."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from pytest_wickra.data.candles import Candles
from pytest_wickra.errors import did_you_mean
from pytest_wickra.support.dates import ticks_per_second
from pytest_wickra.support.paths import child_path
from pytest_wickra.wickra import probes
from pytest_wickra.wickra.strategy import (
    TABLES_OF_FEED,
    TIME_IN_MILLISECONDS,
    declared_indicators,
    needs_of,
    operations,
    references,
)

_SECTIONS = ((), ("sizing",), ("costs",), ("costs", "slippage"), ("risk",), ("execution",))
_AN_INDICATOR = ("indicators", "x")

_POSITION = re.compile(r" at line 1 column (\d+)$")
_WRONG_VALUE = re.compile(
    r"invalid (?:type|value): [a-z ]*?(\".*\"|`.*`|null|sequence|map), expected"
)


def strategy_mistakes(strategy: dict[str, Any], tables: Collection[str] = ()) -> list[str]:
    """Sentences, each naming a path. Bless refuses these; on a frozen case they are warnings."""
    return [*_unknown_keys(strategy), *_indicator_mistakes(strategy, tables)]


def tables_read(strategy: dict[str, Any]) -> set[str]:
    """By its indicators."""
    feeds = (known.feed for known in _known(strategy).values() if known.feed)
    return {name for feed in feeds for name in TABLES_OF_FEED.get(feed, ())}


def clock_mistakes(strategy: dict[str, Any], candles: Candles | None) -> list[str]:
    """Session indicators take every time for milliseconds."""
    return [
        f"indicators.{name}: {kind} reads times as milliseconds, but the candles' are in seconds, "
        'so its day lasts 1,000 days; give it times in milliseconds, with "time_unit": "as_written"'
        for name, declared in declared_indicators(strategy).items()
        if (kind := str(declared.get("type"))) in TIME_IN_MILLISECONDS
        if candles and ticks_per_second(int(candles.time[-1])) == 1
    ]


def strategy_warnings(strategy: dict[str, Any]) -> list[str]:
    """Sentences that bless gives as warnings."""
    used = {text.partition(".")[0] for _, text in references(strategy)}
    effect = "" if "warmup" in strategy else ", yet trading waits for it to warm up"
    unused = (name for name in declared_indicators(strategy) if name not in used)
    return [f"indicators.{name} is used by no rule{effect}" for name in unused]


def refusal_hints(strategy: dict[str, Any], tables: Collection[str]) -> list[str]:
    """Where a strategy that the engine has refused is misspelt, which the engine does not say."""
    hints = list(_unknown_keys(strategy))
    for path, name, argument, _ in operations(strategy):
        if name not in probes.OPERATORS:
            hints.append(f"{path} is an unknown key{did_you_mean(name, probes.OPERATORS)}")
        elif name == "price" and isinstance(argument, str) and argument not in probes.PRICES:
            hint = did_you_mean(argument, probes.PRICES)
            hints.append(f"{path}: no price {argument!r}{hint}")
    declared = declared_indicators(strategy)
    for path, text in references(strategy):
        if (name := text.partition(".")[0]) not in declared:
            hints.append(f"{path}: no indicator {name!r} is declared{did_you_mean(name, declared)}")
    for name, indicator in declared.items():
        if isinstance(kind := indicator.get("type"), str) and not probes.is_indicator_type(kind):
            spellings = filter(probes.is_indicator_type, [kind.title().replace("_", "")])
            hints.append(f"indicators.{name}.type: no type {kind!r}{did_you_mean(kind, spellings)}")
    needs = needs_of(strategy)
    if needs.pays_funding and (advice := _advice_for("derivatives", tables)):
        hints.append(f"costs.funding{advice}")
    if needs.pays_spread and (advice := _advice_for("orderbook", tables)):
        hints.append(f"costs.slippage{advice}")
    return hints


def _unknown_keys(strategy: dict[str, Any]) -> Iterator[str]:
    for steps in _SECTIONS:
        section = _section(strategy, steps)
        variant = _variant(section, steps)
        for key in section:
            if not probes.reads_key(steps, variant, key):
                yield _unknown_key(".".join((*steps, key)), key, steps, variant, strategy)
    for name, declared in declared_indicators(strategy).items():
        for key in declared:
            if not probes.reads_key(_AN_INDICATOR, None, key):
                yield _unknown_key(f"indicators.{name}.{key}", key, _AN_INDICATOR, None, strategy)


def _unknown_key(
    path: str, key: str, steps: tuple[str, ...], variant: str | None, strategy: dict[str, Any]
) -> str:
    sentence = f"{path} is an unknown key, which the engine ignores"
    for home in _SECTIONS:
        its_variant = _variant(_section(strategy, home), home)
        if key != "type" and key in probes.KEYS and probes.reads_key(home, its_variant, key):
            return f"{sentence} (did you mean {'.'.join((*home, key))!r}?)"
    known = [word for word in probes.KEYS if probes.reads_key(steps, variant, word)]
    return sentence + (did_you_mean(key, known) or f"; the keys here are {', '.join(known)}")


def _known(strategy: dict[str, Any]) -> dict[str, probes.Indicator]:
    """The declared indicators that the engine can tell us about."""
    found = {}
    for name, declared in declared_indicators(strategy).items():
        kind, params = declared.get("type"), declared.get("params", [])
        if isinstance(kind, str) and _is_numbers(params):
            found[name] = probes.indicator(kind, params)
    return {name: known for name, known in found.items() if known}


def _indicator_mistakes(strategy: dict[str, Any], tables: Collection[str]) -> Iterator[str]:
    indicators = _known(strategy)
    for name, known in indicators.items():
        if known.feed and (advice := _advice_for(known.feed, tables)):
            yield f"indicators.{name}: {known.kind} needs the {known.feed} feed{advice}"
        params = declared_indicators(strategy)[name].get("params", [])
        if len(params) > (read := len(known.params)):
            yield (
                f"indicators.{name}.params: {known.kind} takes {read}, so the engine ignores "
                f"{', '.join(map(str, params[read:]))}"
            )
    for path, text in references(strategy):
        name, dot, field = text.partition(".")
        can_tell = dot and name in indicators and probes.can_tell_outputs(indicators[name])
        if can_tell and not probes.has_output(indicators[name], field):
            yield f"{path}: {_no_such_output(indicators[name], name, field)}"


def _advice_for(feed: str, tables: Collection[str]) -> str:
    """How a sentence about a feed goes on. Empty if the case has that feed."""
    if feed not in TABLES_OF_FEED:
        return ", which no case can supply"
    lacking = [f'"{name}"' for name in TABLES_OF_FEED[feed] if name not in tables]
    noun = "table" if len(lacking) == 1 else "tables"
    return f': add the {noun} {" and ".join(lacking)} to the case\'s "data"' if lacking else ""


def _no_such_output(known: probes.Indicator, name: str, field: str) -> str:
    sentence = f"{known.kind} has no output {field!r}"
    if outputs := probes.outputs(known):
        return f"{sentence}{did_you_mean(field, outputs)}; it has {', '.join(outputs)}"
    return f"{sentence} (did you mean plain {name!r}?)"


def _section(strategy: dict[str, Any], steps: tuple[str, ...]) -> dict[str, Any]:
    """Empty where the strategy has no such object."""
    section = strategy
    for step in steps:
        inner = section.get(step)
        section = inner if isinstance(inner, dict) else {}
    return section


def _variant(section: dict[str, Any], steps: tuple[str, ...]) -> str | None:
    variant = section.get("type") if steps[-1:] in (("sizing",), ("slippage",)) else None
    return variant if isinstance(variant, str) else None


def _is_numbers(params: Any) -> bool:
    return isinstance(params, list) and all(
        isinstance(value, (int, float)) and abs(value) < 1e300 for value in params
    )


def path_of_refusal(strategy: dict[str, Any], message: str) -> str:
    """The key that the engine has refused, since its message has only a byte's position.

    Empty if it is about the strategy as a whole, or names no position.
    """
    if not (position := _POSITION.search(message)):
        return ""
    at = int(position[1])
    spans = list(_spans(strategy, "", 0))
    # The engine stops at the end of a value, or just before an array or object that it rejects.
    around = [span for span in spans if span[1] <= at <= span[1] + len(span[2])] or spans[:1]
    path, start, whole = around[-1]
    wrong = _WRONG_VALUE.search(message)
    if not wrong or not whole.startswith(b"{") or at == start:
        return path
    # An object with a `type` is read whole before its members are looked at.
    opening = {"sequence": "[", "map": "{"}.get(wrong[1])
    members = [
        inner
        for inner, _, text in spans
        if inner.startswith((f"{path}.", f"{path}["))
        if (text.startswith(opening.encode()) if opening else text.decode() == wrong[1].strip("`"))
    ]
    return members[0] if len(members) == 1 else path


def _spans(value: Any, path: str, start: int) -> Iterator[tuple[str, int, bytes]]:
    """The path, the position and the text of each part, outer ones first."""
    yield path, start, msgspec.json.encode(value)
    if isinstance(value, dict | list):
        position = start + 1
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            position += len(msgspec.json.encode(str(step))) + 1 if isinstance(value, dict) else 0
            yield from _spans(member, child_path(path, step), position)
            position += len(msgspec.json.encode(member)) + 1
