"""Checking what people write in a manifest, with errors that name the field."""

import dataclasses
import json
import reprlib
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from pytest_wickra.errors import ManifestError, did_you_mean

MAX_JSON_BYTES = 65_536
_MAX_BRACKETS = 300
_LARGEST_EXACT_FLOAT = 2**53


@dataclasses.dataclass(frozen=True)
class Range:
    """What a numeric field may hold. Integer bounds ask for a whole number."""

    low: float
    high: float
    unit: str = ""

    def checked(self, name: str, value: Any) -> float:
        """The value as a plain int or float, so that equal manifests are written alike."""
        whole = isinstance(self.low, int)
        if isinstance(value, Real) and not isinstance(value, bool):
            number: Any = int(value) if isinstance(value, Integral) else value
            if self.low <= number <= self.high:
                if not whole:
                    return float(number) + 0.0  # Adding zero turns -0.0 into 0.0.
                if type(number) is int or (number % 1 == 0 and number < _LARGEST_EXACT_FLOAT):
                    return int(number)
        kind = "a whole number" if whole else "a number"
        bounds = f"{self.low} to {self.high}" if whole else f"{self.low:g} to {self.high:g}"
        unit = f" ({self.unit})" if self.unit else ""
        raise ManifestError(f"{name} must be {kind} from {bounds}{unit}, not {shown(value)}")


def check_ranges(instance: Any, ranges: Mapping[str, Range], prefix: str = "") -> None:
    """Check the fields of a frozen dataclass that is being built, and store their plain forms."""
    for name, allowed in ranges.items():
        object.__setattr__(instance, name, allowed.checked(prefix + name, getattr(instance, name)))


def check_names(
    given: Mapping[Any, Any], kind: type, prefix: str = "", also: Iterable[str] = ()
) -> None:
    """Refuse keys that the dataclass `kind` does not have, and missing ones that it needs."""
    fields = dataclasses.fields(kind)
    known = [*(field.name for field in fields), *also]
    for name in given:
        if name not in known:
            hint = did_you_mean(str(name), known)
            raise ManifestError(f"unknown field {shown(f'{prefix}{name}')}{hint}")
    required = [field.name for field in fields if field.default is dataclasses.MISSING]
    if missing := [prefix + name for name in required if name not in given]:
        raise ManifestError(f"missing field: {', '.join(missing)}")


def parse_object(source: str | bytes) -> dict[str, Any]:
    if len(source) > MAX_JSON_BYTES:
        raise ManifestError(f"a manifest is at most {MAX_JSON_BYTES:,} bytes long")
    try:
        text = source if isinstance(source, str) else source.decode(json.detect_encoding(source))
        # The parser recurses, and no valid manifest comes near this many brackets.
        if text.count("[") + text.count("{") > _MAX_BRACKETS:
            raise ManifestError(f"a manifest holds at most {_MAX_BRACKETS} arrays and objects")
        value = json.loads(text.removeprefix("\ufeff"), object_pairs_hook=_without_repeats)
    except ManifestError:
        raise
    except ValueError as error:
        raise ManifestError(f"not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise ManifestError(f"a manifest is a JSON object, not {shown(value)}")
    return value


def shown(value: object) -> str:
    """A short form for a message, however large the value."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "an integer that large"
    return ascii(value[:60]) if isinstance(value, str) else reprlib.repr(value)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = {}
    for name, value in pairs:
        if name in members:
            raise ManifestError(f"the field {shown(name)} is given twice")
        members[name] = value
    return members
