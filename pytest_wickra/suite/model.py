"""Suites and cases as frozen data. The types are also what a suite file is checked against."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from pytest_wickra.data.options import NO_OPTIONS, ReadOptions
from pytest_wickra.data.window import Window
from pytest_wickra.expectation import Expectation
from pytest_wickra.inputs import DEFAULT_CAPITAL
from pytest_wickra.suite.data_root import fits_pattern, normal_ref
from pytest_wickra.suite.document import Document
from pytest_wickra.support.validation import validate

# pytest could not select an id with `::` in it.
_ID_RULE = "must be printable text with no space at its ends; it cannot hold '::' or start with ':'"
_Id = Annotated[str, Meta(pattern=r"^(?!:|\s|.*::|.*\s\Z).+\Z", description=_ID_RULE)]
_Text = Annotated[str, Meta(pattern=r"^[^\x00]+\Z")]
_Ref = Annotated[str, Meta(pattern=r"^[^\x00]+\Z", description="must name a file")]
_Paths = Annotated[tuple[_Text, ...], Meta(description='must be a list like ["trades[*].id"]')]
_DATA_RULE = 'must be like {"hedge": "nvda.csv"}, or one pattern like "stocks/*.csv"'
_NOT_EMPTY = Meta(min_length=1)
# Not `_Text | dict`: before 0.23, msgspec corrupts memory on a union of a pattern and a dict.
_Data = Annotated[
    Annotated[str, _NOT_EMPTY] | Annotated[dict[_Text, _Text], _NOT_EMPTY],
    Meta(description=_DATA_RULE),
]
_Reason = Annotated[str, Meta(pattern=r"\S", description="must be a reason, as text")]
Storage = Literal["inline", "files"]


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
    """How a report is frozen and judged."""

    tolerance: Tolerance | None = None
    freeze: Literal["full", "compact"] = "full"
    exact: bool = False
    limits: dict[str, Limit] = {}
    ignore: _Paths = ()
    # "market": every order is filled in full at once, which lets `lookahead` demand more.
    orders: Annotated[Literal["market"] | None, Meta(description='must be "market"')] = None

    def __post_init__(self) -> None:
        if self.freeze == "compact" and self.tolerance:
            raise ValueError(
                '"tolerance" cannot be combined with "freeze": "compact", which keeps only digests'
            )


class Case(Rules, frozen=True, kw_only=True):
    id: _Id
    strategy: dict[str, Any]
    dataset_ref: _Ref = ""
    data: _Data = ""
    window: Window | None = None
    optional_data: bool = False
    xfail: _Reason = ""
    description: str = ""
    capital: Annotated[float, Meta(gt=0, description="must be a number above 0")] = DEFAULT_CAPITAL

    def __post_init__(self) -> None:
        if not self.id.isprintable():
            raise ValueError(f'"id" {_ID_RULE}')
        if isinstance(self.data, str) and "\0" in self.data:
            raise ValueError(f'"data" {_DATA_RULE}')
        Rules.__post_init__(self)

    @property
    def refs(self) -> list[str]:
        """The files that it names, or the pattern that stands for them."""
        named = self.data.values() if isinstance(self.data, dict) else [self.data]
        return [normal_ref(ref) for ref in (self.dataset_ref, *named) if ref]


@dataclass(frozen=True)
class Suite:
    document: Document
    cases: tuple[Case, ...]
    # By id: the line on which each case starts.
    lines: Mapping[str, int]
    # By id: `expected` and `expected_hash`. The cases of a matrix have no place for them.
    inline: Mapping[str, Expectation]
    # Whether the file is a case by itself, with no `cases` around it.
    is_one_case: bool = False
    name: str = ""
    engine: str | None = None
    storage: Storage = "inline"
    datasets: Mapping[str, ReadOptions] = field(default_factory=dict)
    # Of keys that seem meant for us, but have no effect where they stand.
    warnings: tuple[str, ...] = ()
    # Of a test module: the tests that have not run to their end, and so may have further cases.
    unfinished_tests: frozenset[str] = frozenset()

    @classmethod
    def of_tests(
        cls, path: Path, case_ids: Iterable[str] = (), unfinished_tests: Iterable[str] = ()
    ) -> "Suite":
        """A module whose tests use the fixture. Its cases are known only by running them."""
        cases = tuple(Case(id=case_id, strategy={}) for case_id in case_ids)
        unfinished = frozenset(unfinished_tests)
        return cls(Document(path, b""), cases, {}, {}, storage="files", unfinished_tests=unfinished)

    @property
    def is_test_module(self) -> bool:
        return self.path.suffix == ".py"

    @property
    def path(self) -> Path:
        return self.document.path

    @property
    def can_be_blessed(self) -> bool:
        """pytest reads neither TOML nor a file with a single case."""
        return self.path.suffix in (".json", ".py") and not self.is_one_case

    def is_inline(self, case_id: str) -> bool:
        """Whether the case's plain expectation belongs in the suite, rather than in a file."""
        return self.storage == "inline" and case_id in self.inline

    def read_options(self, ref: str) -> ReadOptions:
        """Those under the file's own name, or else under the first pattern that fits it."""
        if (name := normal_ref(ref)) in self.datasets:
            return self.datasets[name]
        fitting = (options for key, options in self.datasets.items() if fits_pattern(name, key))
        return next(fitting, NO_OPTIONS)
