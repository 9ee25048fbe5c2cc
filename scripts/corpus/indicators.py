"""A case for each output of each indicator, whose trades spell out the output bar by bar.

A report holds no indicator values, and a threshold shows a change only when it is crossed. So these
rules read one fine binary digit of the value instead: adding a large number and taking it away
again rounds the value, and whether it rounded up decides the trade.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_wickra.wickra.strategy import uses_platform_math
from scripts.corpus import figures
from scripts.corpus.draft import COMPACT, NEVER, OPEN, Draft, Json, indicator, strategy

# Doubles near these lie 2**-16 and 2**-6 apart, and the value is first multiplied by about 100.
_FINE, _COARSE = 10**11, 10**14
# Keeps a value such as 0 or 50 off the grid, where the last bit alone would decide the digit.
_OFF_THE_GRID = 0.7071
_ONE_UNIT = {"type": "fixed_qty", "qty": 1}
_TOLERANCE = {"tolerance": {"rel": 1e-9, "abs": 1e-8}}
_SIGNAL_WORDS = {1: "long at 1", -1: "short at -1"}


class Output(NamedTuple):
    kind: str
    params: tuple[float, ...]
    # Empty for an indicator that has only one output.
    field: str = ""
    dataset_ref: str = ""
    # Brings a small value up to where the digit that is read can see it change.
    scale: int = 1

    @property
    def uses_platform_math(self) -> bool:
        return uses_platform_math(self.kind, self.params)

    @property
    def id(self) -> str:
        if self.kind == "Jma" and self.uses_platform_math:  # It has an exact case too.
            return f"Jma-power-{self.params[2]}"
        return f"{self.kind}.{self.field}" if self.field else self.kind

    @property
    def operand(self) -> str:
        return f"x.{self.field}" if self.field else "x"


def outputs(listing: str = "indicators.txt") -> Iterator[Output]:
    """The `dataset_ref` of each is the heading that it is listed under."""
    text = Path(__file__).with_name(listing).read_text(encoding="utf-8")
    dataset_ref = ""
    for line in text.splitlines():
        if line.startswith("["):
            dataset_ref = line.strip("[]")
        elif line and not line.startswith("#"):
            head, _, fields = line.partition(":")
            kind, *numbers = head.split()
            params = tuple(float(n) if "." in n else int(n) for n in numbers)
            for field in fields.split() or [""]:
                yield Output(kind, params, field, dataset_ref)


def exact_drafts() -> list[Draft]:
    values = [value_draft(output) for output in outputs() if not output.uses_platform_math]
    patterns = [_pattern_draft(name, figure) for name, figure in figures.PATTERNS.items()]
    return sorted(values + patterns, key=lambda draft: draft.id)


def platform_math_drafts() -> list[Draft]:
    return [coarse_draft(output) for output in outputs() if output.uses_platform_math]


def value_draft(output: Output) -> Draft:
    # Long wins over short, so short is left for a value that is there and does not round up.
    is_there = {"eq": [output.operand, output.operand]}
    return Draft(
        output.id,
        f"Pins {output.id} on every bar: a fine digit of its value picks long or short.",
        output.dataset_ref,
        _trade_per_bar(output, long=_rounds_up(output, _FINE), short=is_there),
        COMPACT,
    )


def _pattern_draft(name: str, figure: figures.Figure) -> Draft:
    trades = " and ".join(_SIGNAL_WORDS[signal] for signal in figure.signals)
    return Draft(
        name,
        f"Pins the bars on which {name} fires, among near misses: {trades}.",
        figures.dataset_of(name),
        _trade_per_bar(Output(name, ()), long={"eq": ["x", 1]}, short={"eq": ["x", -1]}),
        COMPACT,
    )


def coarse_draft(output: Output) -> Draft:
    """A tolerance needs the report in full, so this makes fewer trades on fewer bars."""
    digit = _rounds_up(output, _COARSE)
    return Draft(
        output.id,
        f"Pins {output.id} by a digit too coarse for a platform's math library to move.",
        output.dataset_ref,
        strategy(indicators=_declare(output), entry=digit, exit={"not": digit}, sizing=_ONE_UNIT),
        _TOLERANCE,
    )


def _rounds_up(output: Output, large: int) -> Json:
    # Multiplying by the open gives a steady value another digit on each bar.
    scaled = output.operand if output.scale == 1 else {"mul": [output.operand, output.scale]}
    value = {"mul": [{"add": [scaled, _OFF_THE_GRID]}, OPEN]}
    return {"gt": [{"sub": [{"add": [value, large]}, large]}, value]}


def _trade_per_bar(output: Output, long: Json, short: Json) -> Json:
    """A stop at the entry price closes each trade at once, so no bar's signal goes unread."""
    return strategy(
        indicators=_declare(output),
        entry=long,
        exit=NEVER,
        sizing=_ONE_UNIT,
        short_entry=short,
        risk={"stop_loss_pct": 0},
    )


def _declare(output: Output) -> Json:
    return {"x": indicator(output.kind, *output.params)}
