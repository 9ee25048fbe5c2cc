"""Brings two reports that were written down in different ways to a form that both can have."""

from typing import Any, NamedTuple

import msgspec

from pytest_wickra.report.canonical import hash_bytes, rounded
from pytest_wickra.report.compact import FIGURES, compact, is_compact, is_digested
from pytest_wickra.report.snapshot import Snapshot, has_frames, is_summary, without_values


class InOneForm(NamedTuple):
    old: Snapshot
    new: Snapshot
    # Whether long tables are only summed up, which cannot show from when they differ.
    is_partial: bool
    is_rounded: bool


def in_one_form(old: Snapshot, new: Snapshot, is_rounded: bool) -> InOneForm:
    """`is_rounded` says that only one of them has more than the published form's 8 decimals."""
    both = old, new
    is_partial = any(is_compact(each.text) or _lacks_frames(each) for each in both)
    if is_rounded or has_frames(old.text) != has_frames(new.text):
        both = _as_plain(old, is_rounded), _as_plain(new, is_rounded)
    if is_partial:
        both = _summed_up(both[0]), _summed_up(both[1])
    return InOneForm(*both, is_partial, is_rounded)


def _lacks_frames(report: Snapshot) -> bool:
    return report.text.count(b'"$frame":"parquet"') > 0 and not report.frames


def _as_plain(report: Snapshot, is_rounded: bool) -> Snapshot:
    text = report.with_plain_frames()
    return Snapshot(rounded(text), "published") if is_rounded else Snapshot(text, report.form)


def _summed_up(report: Snapshot) -> Snapshot:
    """With a few figures and a digest in place of each long table."""

    def figures(part: Any) -> Any:
        if is_summary(part):
            columns = zip(without_values(part).keys, part["columns"], strict=True)
            return dict(columns) | {"length": part["length"]}
        if is_digested(part):
            digest = hash_bytes(msgspec.json.encode(part | {FIGURES: None}))[:16]
            return part.get(FIGURES, {}) | {"length": part["length"], "digest": digest}
        if type(part) is dict:
            return {key: figures(member) for key, member in part.items()}
        return list(map(figures, part)) if type(part) is list else part

    text = report.text
    if not is_compact(text):
        text = compact(report.with_summaries(), with_figures=report.form == "full")
    return Snapshot(msgspec.json.encode(figures(msgspec.json.decode(text))), report.form)
