"""Mistakes in a wickra-backtest strategy that the engine accepts without a word."""

from collections.abc import Collection, Iterator
from typing import Any

from pytest_wickra.candles import Candles
from pytest_wickra.errors import did_you_mean
from pytest_wickra.support.dates import ticks_per_second
from pytest_wickra.wickra import probes, vocabulary
from pytest_wickra.wickra.feeds.needs import TABLES_OF_FEED, needs_of
from pytest_wickra.wickra.indicators import TIME_IN_MILLISECONDS, declared_indicators
from pytest_wickra.wickra.rules import operations, references

_SECTIONS = ((), ("sizing",), ("costs",), ("costs", "slippage"), ("risk",), ("execution",))
_AN_INDICATOR = ("indicators", "x")


def strategy_mistakes(strategy: dict[str, Any], tables: Collection[str] = ()) -> list[str]:
    """Sentences, each naming a path. Bless refuses these; on a frozen case they are warnings."""
    return [*_unknown_keys(strategy), *_indicator_mistakes(strategy, tables)]


def tables_read(strategy: dict[str, Any]) -> set[str]:
    """By its indicators."""
    feeds = (known.feed for known in _known(strategy).values() if known.feed)
    return {name for feed in feeds for name in TABLES_OF_FEED.get(feed, ())}


def strategy_doubts(strategy: dict[str, Any], candles: Candles) -> list[str]:
    """Sentences that bless gives as warnings."""
    used = {text.partition(".")[0] for _, text in references(strategy)}
    is_in_seconds = len(candles) > 0 and ticks_per_second(int(candles.time[-1])) == 1
    doubts = []
    for name, declared in declared_indicators(strategy).items():
        if name not in used:
            effect = "" if "warmup" in strategy else ", yet trading waits for it to warm up"
            doubts.append(f"indicators.{name} is used by no rule{effect}")
        if is_in_seconds and (kind := str(declared.get("type"))) in TIME_IN_MILLISECONDS:
            doubts.append(
                f"indicators.{name}: {kind} reads times as milliseconds, but the candles' are in "
                "seconds, so its day lasts 1,000 days"
            )
    return doubts


def refusal_hints(strategy: dict[str, Any], tables: Collection[str]) -> list[str]:
    """Where a strategy that the engine has refused is misspelt, which the engine does not say."""
    hints = list(_unknown_keys(strategy))
    for path, name, argument, _ in operations(strategy):
        if name not in vocabulary.OPERATORS:
            hints.append(f"{path} is an unknown key{did_you_mean(name, vocabulary.OPERATORS)}")
        elif name == "price" and isinstance(argument, str) and argument not in vocabulary.PRICES:
            hint = did_you_mean(argument, vocabulary.PRICES)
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
        if key != "type" and key in vocabulary.KEYS and probes.reads_key(home, its_variant, key):
            return f"{sentence} (did you mean {'.'.join((*home, key))!r}?)"
    known = [word for word in vocabulary.KEYS if probes.reads_key(steps, variant, word)]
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
