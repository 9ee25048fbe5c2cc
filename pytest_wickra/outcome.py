"""The one result of a backtest or a check, and the one definition of green."""

from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Raw, Struct
from msgspec.structs import astuple, replace

from pytest_wickra.code import CodeCauses
from pytest_wickra.code.record import Modules
from pytest_wickra.model import Gap, Proposal
from pytest_wickra.report.diff import Diff
from pytest_wickra.report.diff.change import Change
from pytest_wickra.report.diff.kinds import Kind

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

# The backtest gives what it gave. It is the stored report, or its form, that has changed.
KINDS_OF_FORM = ("hash_edited", "expected_edited", "other_freeze", "other_exact")

# Which report a rerun gives: the frozen one, today's, neither, or none at all.
Gives = Literal["frozen", "new", "other", "error"]


class Wording(Struct, frozen=True, omit_defaults=True):
    """The words in which an author knows a backtest. The defaults are those of a suite."""

    params: str = "strategy"
    old_params: str = "the old strategy"
    # How a rule is written, given its key and its value.
    setting: str = '"{}": {}'
    # What a summary says in place of the engine's name.
    origin: str = ""


class Label(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Which backtest is meant, and the words in which its author knows it."""

    # The path of its suite or test module from the root folder, which all workers share.
    suite: str
    id: str
    engine: str = ""
    check: str | None = None
    # Whether the same id runs on further engines, so that its name has to tell them apart.
    has_other_engines: bool = False
    # Its line and its engine's number, by which outcomes are put in order.
    position: tuple[int, int] = (0, 0)
    wording: Wording = Wording()
    # Whether its parameters are written in the project's code, and so are undone with that.
    has_params_in_code: bool = False

    @property
    def name(self) -> str:
        """`id`, `id[engine]`, `id[check]` or `id[engine-check]`."""
        tags = [self.engine] if self.has_other_engines else []
        tags += [self.check] if self.check else []
        return self.id + (f"[{'-'.join(tags)}]" if tags else "")

    @property
    def key(self) -> str:
        return f"{self.suite}::{self.name}"

    def fields(self) -> dict[str, Any]:
        """Those of a label, which come first in an outcome."""
        return dict(zip(Label.__struct_fields__, astuple(self), strict=False))

    def error(self, *problems: str) -> "Outcome":
        """Nothing was compared."""
        uncompared: dict[str, Any] = {"passed": False, "hash_match": False, "hash": ""}
        return Outcome(**self.fields(), **uncompared, status="error", problems=[*problems])

    def skipped(self, reason: str) -> "Outcome":
        return Outcome(**self.fields(), status="skipped", problems=[reason])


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
    """The suspects: what has changed since the bless. The JSON report has these keys."""

    strategy: list[Change]
    dataset: str
    old_dataset: str
    bars: int
    # Sentences that say where the candles differ; none if they are the same.
    data: list[str]
    # Both are empty unless the backtest runs on an engine.
    old_engine: str
    engine: str
    has_engine_version: bool
    param_count: int
    # Parameters of which only the type is recorded.
    untracked_params: list[str]
    # The changed tables first.
    tables: list[TableState]
    table_count: int
    table_rows: int
    # Sentences on other keys of the case, such as `window`, by key.
    keys: dict[str, str]
    # None for an engine that has no code in the project.
    code: CodeCauses | None
    breaks_pin: bool = False

    # What `attribute` has found by rerunning.
    old_strategy_gives: Gives | None = None
    effects: list[Effect] = []
    # Where rows were only appended: whether that is all; or the old rows now give another report;
    # or new rows that are dated within the frozen period do; or later ones rewrite its past.
    appended: Literal["extended", "other_report", "backfilled", "rewritten"] | None = None

    @property
    def changed_tables(self) -> list[TableState]:
        return [table for table in self.tables if table.changes]

    @property
    def has_other_data(self) -> bool:
        return bool(self.data or self.changed_tables)

    @property
    def has_other_inputs(self) -> bool:
        return bool(self.strategy or self.keys or self.has_other_data)

    @property
    def has_other_code(self) -> bool:
        """That of the project, of a package or of the engine."""
        return self.engine != self.old_engine or bool(self.code and self.code.changes)

    @property
    def has_several_suspects(self) -> bool:
        """With code or a package among them, which only `--wickra-why` can undo."""
        in_code = len(self.code.changes) if self.code else 0
        return in_code > 1 or (in_code == 1 and self.has_other_inputs)

    @property
    def is_code_tracked(self) -> bool:
        return bool(self.code and self.code.file_count) or self.has_engine_version


class Cause(Struct, frozen=True):
    """A change that reruns have shown to take part in the difference."""

    kind: Literal["code", "file", "package", "params", "data"]
    name: str
    # What it moves by itself; or, if it does not act alone, what all the causes move together.
    moves: list[Change] = []
    acts_alone: bool = True
    file: str | None = None
    line: int | None = None
    # Such as `3f2a1c9 "Tidy"`.
    commit: str | None = None
    # Lines that start with `-` or `+`.
    hunk: list[str] = []
    versions: tuple[str, str] | None = None


class FirstDifference(Struct, frozen=True):
    file: str
    line: int
    # Such as `spread["A"] on 2020-01-28, 0.00931 → NaN`.
    value: str


class Why(Struct, frozen=True):
    """What `--wickra-why` has found. Files count from the project's root."""

    proved: bool
    reruns: int = 0
    causes: list[Cause] = []
    harmless: list[str] = []
    first_difference: FirstDifference | None = None
    # Why nothing is proved, and what to do next.
    reasons: list[str] = []


class Pass(Struct, frozen=True, array_like=True):
    """The frozen hash that a case reproduced, and its code then, as in its fingerprint."""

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


class Outcome(Label, frozen=True, kw_only=True, omit_defaults=True):
    """It is final when its item ends. Every front, message and report renders these."""

    status: Status
    # Whether the report is the frozen one, and whether it has the frozen hash. None for a skip.
    passed: bool | None = None
    hash_match: bool | None = None
    hash: str | None = None
    # What makes it red beside those two, or why it is excused.
    problems: list[str] = []
    warnings: list[str] = []
    # The warnings on data that may be misread. No filter makes these an error.
    doubts: list[str] = []

    # What it was compared with: a variant's expectation, or that of its name before a rename.
    variant: str | None = None
    former_id: str = ""
    lock_gap: Gap | None = None
    has_tolerance: bool = False
    breaks_limit: bool = False
    indicators: list[str] = []

    # Why it is red, and what to do about that.
    diff: Diff = Diff()
    causes: Causes | None = None
    hints: list[str] = []
    command: str | None = None
    # The command that would prove the cause, or what it has proved.
    why_command: str | None = None
    why: Why | None = None

    coverage: Coverage | None = None
    # The canonical report, where a front has asked for it.
    report: Raw = Raw(b"null")
    proposal: Proposal | None = None
    # The code with which it has just passed, to be remembered on this machine.
    passed_with: Pass | None = None

    @property
    def is_green(self) -> bool:
        return self.status in ("reproduced", "tolerated", "blessed", "passed")

    @property
    def is_excused(self) -> bool:
        """Neither green nor red, for the reason that the first of `problems` gives."""
        return self.status in ("skipped", "xfailed")

    @property
    def is_red(self) -> bool:
        return not self.is_green and not self.is_excused

    @property
    def kind(self) -> Kind | None:
        return self.diff.kind

    @property
    def report_matches(self) -> bool:
        """It is or was red for another reason, which the first of `problems` gives."""
        return self.kind in ("same_report", "within_tolerance")

    @property
    def has_moved(self) -> bool:
        """Whether the backtest gives another report than the one that was frozen."""
        differs = self.status in ("failed", "blessed") and self.passed is False
        return differs and self.kind not in (None, *KINDS_OF_FORM)

    @property
    def can_be_blessed(self) -> bool:
        is_a_fault = self.breaks_limit or self.kind == "rounded_times"
        return self.status in ("failed", "draft") and not is_a_fault

    def refused(self, *reasons: str) -> "Outcome":
        return replace(self, status="refused", problems=[*reasons], proposal=None, command=None)


@dataclass
class Verdict:
    """The outcomes of a whole run, and what happened after the last of them."""

    outcomes: list[Outcome]
    # By key: why a proposal was not stored.
    unstored: dict[str, str] = field(default_factory=dict)
    # An error for each frozen case that nothing compares any more.
    lost: list[Outcome] = field(default_factory=list)
    # Sentences on those, and on locks that are missing or stale.
    losses: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def is_green(self) -> bool:
        return not self.errors and not any(row.is_red for row in self.rows)

    @property
    def rows(self) -> list[Outcome]:
        """What summaries and reports list. A bless that was not stored is listed as refused."""
        rows = [
            each.refused(self.unstored[each.key]) if each.key in self.unstored else each
            for each in self.outcomes
        ]
        return rows + self.lost

    @property
    def cases(self) -> list[Outcome]:
        """The rows that are not about checks."""
        return [row for row in self.rows if row.check is None]

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(text for each in self.outcomes for text in each.warnings))
