"""A case's `window`: the stretch of time to which all its inputs are cut."""

import datetime as dt
import re

from msgspec import Struct, field

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_DAY_NS = 86_400 * 10**9
# Beyond every time that 64 bits can count, in any unit.
_NEVER = 2**63 * 10**9
_TIME = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d)"
    r"(?:[T ](?P<clock>\d\d:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)\.(?P<fraction>\d{1,9}))?"
    r"(?P<zone>Z|[+-]\d\d:\d\d)?)?",
    re.ASCII,
)


class Window(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Both ends are inside it, and a date stands for its whole day in UTC."""

    first: str | None = field(default=None, name="from")
    last: str | None = field(default=None, name="to")

    def __post_init__(self) -> None:
        if self.first is None and self.last is None:
            raise ValueError('needs "from", "to" or both')
        start, stop = self.bounds()
        if start >= stop:
            raise ValueError(f"ends before it starts: from {self.first} to {self.last}")

    def __str__(self) -> str:
        return f"{self.first or ''}..{self.last or ''}"

    def bounds(self) -> tuple[int, int]:
        """In nanoseconds since 1970: the first one inside, and the first one after."""
        start = -_NEVER if self.first is None else _stretch(self.first)[0]
        stop = _NEVER if self.last is None else _stretch(self.last)[1]
        return start, stop


def _stretch(text: str) -> tuple[int, int]:
    """The start and the stop of a day, or of a single nanosecond."""
    if not (parts := _TIME.fullmatch(text)):
        raise ValueError(f"takes 2006-12-31 or 2006-12-31T16:00:00, not {text[:60]!r}")
    try:
        moment = dt.datetime.fromisoformat(
            f"{parts['date']}T{parts['clock'] or '00:00'}{parts['zone'] or 'Z'}"
        )
    except ValueError as error:
        raise ValueError(f"has the impossible time {text!r}: {error}") from None
    seconds = (moment - _EPOCH) // dt.timedelta(seconds=1)
    start = seconds * 10**9 + int((parts["fraction"] or "").ljust(9, "0"))
    return start, start + (1 if parts["clock"] else _DAY_NS)
