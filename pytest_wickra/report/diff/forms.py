"""Brings two reports that were written down in different ways to a form that both can have."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from pytest_wickra.report.canonical import hash_bytes, rounded
from pytest_wickra.report.compact import FIGURES, compact, is_compact, is_digested
from pytest_wickra.report.frame import RESULT
from pytest_wickra.report.snapshot import (
    Snapshot,
    has_frames,
    is_summary,
    kept_in_files,
    without_values,
)

_TIME_WITH_OFFSET = re.compile(rb'(?<=")\d{4}-\d\d-\d\dT[\d:.]+[+-]\d\d:\d\d(?=")')


class InOneForm(NamedTuple):
    old: Snapshot
    new: Snapshot
    # Whether long tables are only summed up, which cannot show from when they differ.
    is_partial: bool


def in_one_form(old: Snapshot, new: Snapshot, is_rounded: bool) -> InOneForm:
    """`is_rounded` says that only one of them has more than the published form's 8 decimals."""
    both = [old, new]
    has_other_form = old.form != new.form
    is_partial = any(is_compact(each.text) or _lacks_frames(each) for each in both)
    if is_rounded or has_other_form or has_frames(old.text) != has_frames(new.text):
        both = [_as_plain(each, is_rounded) for each in both]
    if has_other_form:
        both = [_unwrapped(each) for each in both]
    if has_other_form and "released" in (old.form, new.form):
        both = [_in_utc(each) for each in both]
    if is_partial:
        both = [_summed_up(each) for each in both]
    return InOneForm(both[0], both[1], is_partial)


def _lacks_frames(report: Snapshot) -> bool:
    return any(digest not in report.frames for digest in kept_in_files(report.text))


def _as_plain(report: Snapshot, is_rounded: bool) -> Snapshot:
    text = report.with_plain_frames()
    return Snapshot(rounded(text), "published") if is_rounded else Snapshot(text, report.form)


def _unwrapped(report: Snapshot) -> Snapshot:
    """Whether a lone series stands under `result` depends on the form."""
    members = msgspec.json.decode(report.text, type=dict[str, msgspec.Raw])
    if list(members) == [RESULT] and (series := bytes(members[RESULT])).startswith(b"{"):
        return replace(report, text=series)
    return report


def _in_utc(report: Snapshot) -> Snapshot:
    """With its times as release 0.2.0 wrote them."""

    def converted(time: re.Match[bytes]) -> bytes:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(time[0].decode()).astimezone(UTC)
            return moment.isoformat().replace("+00:00", "Z").encode()
        return time[0]

    return replace(report, text=_TIME_WITH_OFFSET.sub(converted, report.text))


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
