"""From a column of times, in any notation and zone, to Unix time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

DAY = 86_400
MICROS = 10**6
NANOS = 10**9
DAY_MICROS = DAY * MICROS
NO_OFFSET = np.iinfo(np.int64).min


@dataclass(frozen=True)
class TimeColumns:
    time: int
    # The time of day, where it stands apart from the date.
    clock: int | None = None

    def both(self) -> list[int]:
        return [self.time] if self.clock is None else [self.time, self.clock]


@dataclass(frozen=True)
class Stamps:
    # Since 1970, on the clock that the file shows.
    micros: Integers
    # That clock's seconds east of UTC, or NO_OFFSET where the file does not say.
    offsets: Integers
    # Zones given by name, such as `US/Eastern` or `EST`.
    zone_names: frozenset[str] = frozenset()
    dates_only: bool = False
    # What the exact time has beyond `micros`.
    nanos: Integers | int = 0

    def instants(self) -> Integers:
        """In microseconds, with a time that has no offset taken as UTC."""
        offsets: Integers = np.where(self.offsets == NO_OFFSET, 0, self.offsets)
        return self.micros - offsets * MICROS
