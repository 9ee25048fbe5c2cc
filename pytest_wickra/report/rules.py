"""How a report is frozen and judged: the keys of a case, and the arguments of the fixture."""

import math
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct

from pytest_wickra.support.validation import validate

_Path = Annotated[str, Meta(pattern=r"^[^\x00]+\Z")]
_Paths = Annotated[tuple[_Path, ...], Meta(description='must be a list like ["trades[*].id"]')]
_Bars = Annotated[int, Meta(ge=1, description="must be a number of bars, from 1 up")]


def _refuse_nan(*bounds: float | None) -> None:
    """JSON has none, but a test can compute one."""
    if any(bound is not None and math.isnan(bound) for bound in bounds):
        raise ValueError("has a bound that is NaN")


class Bounds(Struct, frozen=True, forbid_unknown_fields=True):
    rel: float = 0.0
    abs: float = 0.0

    def __post_init__(self) -> None:
        _refuse_nan(self.rel, self.abs)
        if min(self.rel, self.abs) < 0:
            raise ValueError('takes "rel", "abs" or both, neither below 0')
        if self.rel >= 1:
            raise ValueError("rel is a fraction and must be below 1: 0.01 is one percent")


class Tolerance(Bounds, frozen=True):
    # In a suite, these paths stand beside "rel" and "abs".
    by_path: dict[str, Bounds] = {}

    @classmethod
    def parse(cls, given: object) -> "Tolerance":
        """From the form that people write. Raises ValueError."""
        members = validate(given, dict[str, Any], '"tolerance"')
        by_path = {key: bounds for key, bounds in members.items() if isinstance(bounds, dict)}
        overall = {key: bound for key, bound in members.items() if key not in by_path}
        if not members or not all(by_path.values()):
            raise ValueError('"tolerance" needs "rel", "abs" or both')
        bounds = validate(overall, Bounds, '"tolerance"')
        return cls(bounds.rel, bounds.abs, validate(by_path, dict[str, Bounds], '"tolerance"'))


class Limit(Struct, frozen=True, forbid_unknown_fields=True):
    min: float | None = None
    max: float | None = None

    def __post_init__(self) -> None:
        if self.min is None and self.max is None:
            raise ValueError('needs "min", "max" or both')
        _refuse_nan(self.min, self.max)
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("has its min above its max")


class Rules(Struct, frozen=True, kw_only=True):
    # Whether plain JSON keeps all its digits too, rather than the 8 decimals that suites share.
    keeps_all_digits: ClassVar[bool] = False

    tolerance: Tolerance | None = None
    freeze: Literal["full", "compact"] = "full"
    exact: bool = False
    limits: dict[str, Limit] = {}
    ignore: _Paths = ()
    # "market": every order is filled in full at once, which lets `lookahead` demand more.
    orders: Annotated[Literal["market"] | None, Meta(description='must be "market"')] = None
    # How many bars a live system loads, which `warmup` holds the backtest to.
    history: _Bars | None = None

    def __post_init__(self) -> None:
        if self.freeze == "compact" and self.tolerance:
            raise ValueError(
                '"tolerance" cannot be combined with "freeze": "compact", which keeps only digests'
            )


class RulesWithAllDigits(Rules, frozen=True, kw_only=True):
    keeps_all_digits: ClassVar[bool] = True
