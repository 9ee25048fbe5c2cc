"""What an item sends to the process that sums up and writes."""

import msgspec

from pytest_wickra.bless.propose import Proposal
from pytest_wickra.explain.finding import Finding


class Outcome(msgspec.Struct, frozen=True):
    finding: Finding
    # The case's line and the engine's number, since under xdist outcomes arrive in any order.
    position: tuple[int, int] = (0, 0)
    proposal: Proposal | None = None
