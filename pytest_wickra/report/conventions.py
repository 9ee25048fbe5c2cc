"""What a report states about its own bookkeeping."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Instrument:
    # The money that one unit gains when the price rises by 1.
    multiplier: float = 1.0
    # The engine rounds prices to multiples of this; 0 if it does not.
    price_step: float = 0.0


def instrument_terms(report: dict[str, Any], name: str) -> Instrument:
    listed = report.get("instruments")
    stated = listed.get(name) if type(listed) is dict else None
    if type(stated) is not dict:
        return Instrument()
    return Instrument(_number(stated, "multiplier") or 1.0, _number(stated, "price_step") or 0.0)


def starting_cash(report: dict[str, Any]) -> float | None:
    return _number(report, "starting_cash")


def cash_step(report: dict[str, Any]) -> float | None:
    """The engine rounds each payment to a multiple of this."""
    return _number(report, "cash_step")


def is_number(value: Any) -> bool:
    """A finite one, that fits a float."""
    return type(value) in (int, float) and abs(value) < 1e308


def _number(stated: dict[str, Any], key: str) -> float | None:
    value: Any = stated.get(key)
    return float(value) if is_number(value) else None
