"""Suites and cases as frozen data. The types are also what a suite file is checked against."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from pytest_wickra.data.options import NO_OPTIONS, ReadOptions
from pytest_wickra.data.window import Window
from pytest_wickra.model import DEFAULT_CAPITAL, Expectation
from pytest_wickra.report.rules import Rules
from pytest_wickra.store.document import Document
from pytest_wickra.suite.data_root import fits_pattern, normal_ref

# pytest could not select an id with `::` in it.
_ID_RULE = "must be printable text with no space at its ends; it cannot hold '::' or start with ':'"
_Id = Annotated[str, Meta(pattern=r"^(?!:|\s|.*::|.*\s\Z).+\Z", description=_ID_RULE)]
_Text = Annotated[str, Meta(pattern=r"^[^\x00]+\Z")]
_Ref = Annotated[str, Meta(pattern=r"^[^\x00]+\Z", description="must name a file")]
_DATA_RULE = 'must be like {"hedge": "nvda.csv"}, or one pattern like "stocks/*.csv"'
_NOT_EMPTY = Meta(min_length=1)
# Not `_Text | dict`: before 0.23, msgspec corrupts memory on a union of a pattern and a dict.
_Data = Annotated[
    Annotated[str, _NOT_EMPTY] | Annotated[dict[_Text, _Text], _NOT_EMPTY],
    Meta(description=_DATA_RULE),
]
_Reason = Annotated[str, Meta(pattern=r"\S", description="must be a reason, as text")]
Storage = Literal["inline", "files"]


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

    @property
    def path(self) -> Path:
        return self.document.path

    @property
    def can_be_blessed(self) -> bool:
        """pytest reads neither TOML nor a file with a single case."""
        return self.path.suffix == ".json" and not self.is_one_case

    def read_options(self, ref: str) -> ReadOptions:
        """Those under the file's own name, or else under the first pattern that fits it."""
        if (name := normal_ref(ref)) in self.datasets:
            return self.datasets[name]
        fitting = (options for key, options in self.datasets.items() if fits_pattern(name, key))
        return next(fitting, NO_OPTIONS)
