"""The one result of a job, and the one definition of green. Every front renders these."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Raw, Struct
from msgspec.structs import replace

from pytest_wickra.code import CodeCauses
from pytest_wickra.code.record import Modules
from pytest_wickra.expectation import Gap, Proposal

# Each list in a finding stops here, so that a finding stays small however large its report is.
MOST_LISTED = 200

Status = Literal[
    "reproduced",
    "tolerated",
    "failed",
    "draft",
    "error",
    "blessed",
    "refused",
    "skipped",
    "passed",
    "xfailed",
]
Kind = Literal[
    "extended",
    "same_report",
    "within_tolerance",
    "hash_edited",
    "expected_edited",
    "other_freeze",
    "other_exact",
    "shape",
    "fields",
    "replaced",
    "rounded_times",
    "noise",
    "accounting",
    "sizes",
    "trades",
    "values",
]


class Change(Struct, frozen=True):
    """One difference. For many rows of an array that differ in one field, the largest."""

    path: str
    what: Literal["changed", "added", "removed", "resized", "block", "reordered", "retyped"]
    old: Any = None
    new: Any = None
    percent: float | None = None
    rows: int = 1


class Effect(Struct, frozen=True):
    """What one of several changes to a strategy does when it is made alone."""

    path: str
    outcome: Literal["moves", "nothing", "error"]
    move: Change | None = None


class TableState(Struct, frozen=True):
    name: str
    # Empty for a table that is new, or gone.
    old_ref: str
    ref: str
    rows: int
    # Sentences that say where it differs; none if it is the same.
    changes: list[str]


class Causes(Struct, frozen=True):
    """The inputs now, against those that were recorded."""

    strategy: list[Change]
    # What the old strategy gives today: the frozen report, the new one, or neither.
    old_strategy_gives: Literal["frozen", "new", "other", "error"] | None
    dataset: str
    old_dataset: str
    bars: int
    # Sentences that say where the candles differ; none if they are the same.
    data: list[str]
    old_engine: str
    engine: str
    has_engine_version: bool
    breaks_pin: bool = False
    effects: list[Effect] = []
    # The changed tables first.
    tables: list[TableState] = []
    table_count: int = 0
    table_rows: int = 0
    # Sentences on other keys of the case, such as `window`, by key.
    keys: dict[str, str] = {}
    # Where rows were only appended: whether that is all, or the old rows now give another report,
    # or new rows that are dated within the frozen period do.
    appended: Literal["extended", "other_report", "backfilled"] | None = None
    # None for an engine that has no code in the project.
    code: CodeCauses | None = None
    # Of a test: how many parameters it states, and those of which only the type is recorded.
    param_count: int | None = None
    untracked_params: list[str] = []

    @property
    def is_of_test(self) -> bool:
        return self.param_count is not None

    @property
    def changed_tables(self) -> list[TableState]:
        return [table for table in self.tables if table.changes]

    @property
    def has_other_data(self) -> bool:
        return bool(self.data or self.changed_tables)


class Divergence(Struct, frozen=True):
    bar: int | None
    time: int
    date: str
    change: Change | None
    # Where a compact case keeps only a digest, the divergence lies between here and there.
    last_bar: int | None = None
    last_date: str | None = None


class TradeChange(Struct, frozen=True):
    # Counted from 1, in the new report unless the trade is gone.
    number: int
    what: Literal["added", "removed", "retimed", "changed"]
    label: str
    changes: list[Change]


class TradeDiff(Struct, frozen=True):
    old: int
    new: int
    # Trades in both reports with the same entry, exit and side.
    same_timing: int
    differing: int
    first: list[TradeChange]
    # Whether the reports tell these, so that they can be called the same.
    has_exits: bool
    has_sides: bool


class Curve(Struct, frozen=True):
    x: list[float]
    y: list[float]


class Mark(Struct, frozen=True):
    """A trade that differs, on the chart's time axis."""

    what: str
    entry: float
    exit: float


class Chart(Struct, frozen=True):
    frozen: Curve | None
    new: Curve
    difference: Curve | None
    divergence_x: float | None
    first_label: str
    last_label: str
    marks: list[Mark] = []


class Pass(Struct, frozen=True, array_like=True):
    """The frozen hash that a case reproduced, and its code then, as in its provenance."""

    hash: str
    code: str
    test_code: Modules


class Coverage(Struct, frozen=True):
    """What a `lookahead` that passed has tried."""

    cuts: int
    # Of the bars at which the run changed its position: those that were cut at, and all of them.
    decisions_cut: int
    decisions: int
    # Columns whose future stayed as it was, such as text.
    unchanged_columns: tuple[str, ...] = ()

    def __str__(self) -> str:
        cuts = f"{self.cuts:,} cut{'s' * (self.cuts != 1)}"
        decisions = f"{self.decisions:,} decision{'s' * (self.decisions != 1)}"
        text, unchanged = f"{cuts}, {self.decisions_cut:,} of {decisions}", self.unchanged_columns
        if not unchanged:
            return text
        more = f" and {len(unchanged) - 5:,} more" if len(unchanged) > 5 else ""
        return f"{text}; not changed: {', '.join(unchanged[:5])}{more}"


def reproduces(passed: bool, hash_match: bool, problems: Sequence[str]) -> bool:
    """Whether a case is green."""
    return passed and hash_match and not problems


class Finding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    suite: str
    id: str
    engine: str
    check: str | None = None
    status: Status
    passed: bool | None = None
    hash_match: bool | None = None
    hash: str | None = None
    has_tolerance: bool = False
    lock_gap: Gap | None = None
    # The variant whose own expectation was used.
    variant: str | None = None
    # Blessed, though only the configuration had asked for it.
    is_refrozen_unasked: bool = False
    breaks_limit: bool = False
    # It reproduces, though its `xfail` says that it does not.
    was_to_fail: bool = False
    indicators: list[str] = []
    kind: Kind | None = None
    problems: list[str] = []
    hints: list[str] = []
    causes: Causes | None = None
    divergence: Divergence | None = None
    trades: TradeDiff | None = None
    # Values that moved, the largest first, and fields that were added or removed.
    moves: list[Change] = []
    fields: list[Change] = []
    command: str | None = None
    warnings: list[str] = []
    # For the summary, once the case has been stored.
    notes: list[str] = []
    chart: Chart | None = None
    coverage: Coverage | None = None
    # The job's name, and its case's line and engine's number, by which findings are put in order.
    name: str = ""
    position: tuple[int, int] = (0, 0)
    # The canonical report, where a front has asked for it.
    report: Raw = Raw(b"null")
    proposal: Proposal | None = None
    # The code with which it has just passed, to be remembered on this machine.
    passed_with: Pass | None = None

    @property
    def is_green(self) -> bool:
        is_good = self.status in ("reproduced", "tolerated", "blessed", "passed")
        return is_good and not self.is_refrozen_unasked

    @property
    def is_red(self) -> bool:
        return not self.is_green and not self.is_excused

    @property
    def is_excused(self) -> bool:
        """Neither green nor red, for the reason that the first of `problems` gives."""
        return self.status in ("skipped", "xfailed")

    @property
    def report_matches(self) -> bool:
        """The case is or was red for another reason, which the first of `problems` gives."""
        return self.kind in ("same_report", "within_tolerance")

    @property
    def stale_lock(self) -> bool:
        return self.lock_gap == "stale"

    @property
    def can_be_blessed(self) -> bool:
        is_a_fault = self.breaks_limit or self.was_to_fail or self.kind == "rounded_times"
        return self.status in ("failed", "draft") and not is_a_fault

    def as_refused(self, reasons: list[str]) -> "Finding":
        return replace(
            self, status="refused", problems=reasons, proposal=None, is_refrozen_unasked=False
        )

    def withdrawn(self, reason: str) -> "Finding":
        """Without its proposal, which fails it if a new report was to be frozen."""
        return (
            self.as_refused([reason]) if self.status == "blessed" else replace(self, proposal=None)
        )

    def as_error(self, problems: list[str]) -> "Finding":
        """Without all that was concluded from a report, since there is none to be trusted."""
        kept = ("suite", "id", "engine", "check", "name", "position", "warnings")
        fields = {name: getattr(self, name) for name in kept}
        return Finding(
            **fields, status="error", passed=False, hash_match=False, hash="", problems=problems
        )


@dataclass
class Verdict:
    """The findings of a closed session, and what it has to say beside them."""

    findings: list[Finding]
    written: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Protection that is missing: orphans, locks, suites that were not collected.
    losses: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def is_green(self) -> bool:
        return not self.errors and not any(finding.is_red for finding in self.findings)

    @property
    def cases(self) -> list[Finding]:
        """The findings that are not about checks."""
        return [finding for finding in self.findings if finding.check is None]

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(text for finding in self.findings for text in finding.warnings))
