"""The phrases that the terminal and the page share."""

import json
import re
import sys
from collections.abc import Sequence
from typing import Any

from pytest_wickra.comparison import Comparison
from pytest_wickra.outcome import Label, Outcome
from pytest_wickra.report.diff import Divergence
from pytest_wickra.report.diff.change import MOST_LISTED, Change, FrameChange
from pytest_wickra.report.diff.kinds import Kind
from pytest_wickra.report.diff.trades import TradeDiff

GAPS = {
    "missing": "the suite has no lock",
    "stale": "the lock does not describe this case",
    "unrecorded": "its file does not say what it was frozen from",
}
KINDS: dict[Kind, str] = {
    "extended": "extended: rows were appended, and the old rows still give the frozen report",
    "same_report": "the report is the same",
    "within_tolerance": "the report is within tolerance",
    "hash_edited": "edited by hand",
    "expected_edited": "edited by hand",
    "other_freeze": "the report is the same, but `freeze` asks for another form",
    "other_exact": "`exact` asks for another form than the one that is frozen",
    "fields": "fields added or removed, no value changed",
    "shape": "the same rows, but another hash",
    "replaced": "fields replaced by others, whose values may differ",
    "sizes": "the same trades with other sizes",
    "layout": "the same values in another order, type or time zone",
    "noise": "float noise",
    "accounting": "the same trades with other accounting",
    "trades": "other trades",
    "rounded_times": "the engine rounded the 64-bit times",
    "values": "other values",
}
_MEANINGS = {
    (True, True): "the report is reproduced",
    (False, False): "the backtest gives another report than the frozen one",
    (True, False): "the engine agrees with `expected`; `expected_hash` was edited",
    (False, True): "the engine agrees with the hash; `expected` was edited",
}
_MEANINGS_UNDER_TOLERANCE = {
    (True, True): "the report is within tolerance",
    (False, False): "beyond tolerance, and `expected` or `expected_hash` was edited",
    (True, False): "within tolerance, but `expected` or `expected_hash` was edited",
    (False, True): "the backtest gives a report that is beyond tolerance",
}
# By whether trades have exits, and sides.
_COMPARED = {
    (True, True): ", exit and side",
    (True, False): " and exit",
    (False, True): " and side",
    (False, False): "",
}
_MARKUP = re.compile(r"[\\`*<>&~|$@#]|!\[|]\(|\b_|_\b|://|www\.|:\w+:|(?i:gh-\d)")


def headline(outcome: Outcome) -> str:
    """What happened, in a few words."""
    if outcome.kind and outcome.report_matches:
        return f"{KINDS[outcome.kind]}, but {outcome.problems[0]}"
    if outcome.kind:
        return KINDS[outcome.kind]
    if outcome.status == "error":
        return f"could not run: {outcome.problems[0]}"
    if outcome.status == "draft":
        return "a draft, with nothing frozen yet"
    if outcome.status == "tolerated":
        return "within tolerance, not byte-exact"
    return outcome.problems[0] if outcome.problems else outcome.status


def details(outcome: Outcome) -> list[str]:
    """The problems that the headline has not stated."""
    is_first_in_headline = outcome.kind is None or outcome.report_matches
    if is_first_in_headline and outcome.status != "draft":
        return outcome.problems[1:]
    return outcome.problems


def command_purpose(outcome: Outcome) -> str:
    verb = "rerun" if outcome.check else "freeze" if outcome.status == "draft" else "accept"
    return f"To {verb} it"


def setting(label: Label, key: str, text: str) -> str:
    """A rule as its author would write it: `"freeze": "full"`, or `freeze="full"`."""
    return label.wording.setting.format(key, text)


def tolerance_advice(label: Label, comparison: Comparison) -> str:
    # An absolute bound would hide real changes to values that are themselves tiny.
    has_tiny_values = re.search(rb"[^0-9]0\.00|[0-9]e-", comparison.new.text)
    bounds = '{"rel": 1e-9}' if has_tiny_values else '{"rel": 1e-9, "abs": 1e-8}'
    advice = [setting(label, "tolerance", bounds)]
    if comparison.rules.freeze == "compact":
        advice.append(setting(label, "freeze", '"full"'))
    return " and ".join(advice)


def has_booleans(outcome: Outcome) -> bool:
    """Not a check, nor a case that fails only by passing in spite of its `xfail`."""
    if outcome.wording.origin and outcome.kind not in ("hash_edited", "expected_edited"):
        return False  # Who writes a test has not met the two words, and the headline says as much.
    is_unexpected_pass = outcome.status == "failed" and outcome.kind is None
    return outcome.check is None and outcome.passed is not None and not is_unexpected_pass


def booleans(outcome: Outcome) -> str:
    """Both checks, and what their combination means."""
    pair = bool(outcome.passed), bool(outcome.hash_match)
    meaning = (_MEANINGS_UNDER_TOLERANCE if outcome.has_tolerance else _MEANINGS)[pair]
    if outcome.status in ("error", "draft") or outcome.kind is None:
        meaning = "there is nothing to compare"
    elif outcome.kind in ("other_freeze", "other_exact"):
        meaning = "`expected` is in the other form"
    elif outcome.kind == "shape":
        meaning = "the digests in `expected` cannot show the difference"
    return f"passed={value(pair[0])}, hash_match={value(pair[1])}: {meaning}"


def value(item: Any, digits: int = 17) -> str:
    if item in ("NaN", "Infinity", "-Infinity"):  # As the exact form spells them.
        return str(item)
    if type(item) is float:
        whole_digits = len(f"{abs(item):.0f}")
        return repr(float(f"{item:.{max(digits, min(whole_digits + 2, 17))}g}")).removesuffix(".0")
    return clip(json.dumps(item, ensure_ascii=False), 60)


def move(change: Change) -> str:
    """`5 → 6`, with as few digits as still show the difference."""
    if change.what == "block":
        return f"differs within rows {change.old} to {change.new}"
    if change.what == "reordered":
        return f"has its keys in another order: {clip(', '.join(change.new), 60)}"
    if change.what == "retyped":
        return f"{change.old} → {change.new}" if change.old else f"({change.new})"
    if change.what in ("added", "removed"):
        shown = change.new if change.what == "added" else change.old
        return change.what if shown is None else f"{change.what}: {value(shown)}"
    digits = next((n for n in range(6, 17) if value(change.old, n) != value(change.new, n)), 17)
    unit = " rows" if change.what == "resized" else ""
    return f"{value(change.old, digits)} → {value(change.new, digits)}{unit}"


def percent(change: Change) -> str:
    if change.percent is None:
        return ""
    return (
        f"{change.percent:+.2f}%"
        if 0.01 <= abs(change.percent) < 1e7
        else f"{change.percent:+.1e}%"
    )


def place(change: Change, width: int) -> str:
    return clip(change.where or change.path, width)


def change_phrase(change: Change, with_percent: bool = True) -> str:
    share = f" ({percent(change)})" if with_percent and percent(change) else ""
    return f"{place(change, 80)} {move(change)}{share}"


def moved_columns(frame: FrameChange) -> str:
    return listed([clip(name, 30) for name in frame.columns], 3, frame.moved_columns)


def frame_lines(frame: FrameChange) -> list[str]:
    """Such as `weights: 2 of 9 columns (A, B), 20 of 90 rows, from 2021-03-04 on, by at most 3`."""
    parts = []
    if frame.all_columns > 1:
        which = moved_columns(frame)
        parts.append(f"{frame.moved_columns:,} of {frame.all_columns:,} columns ({which})")
    if frame.moved_rows is not None and frame.all_rows > 1:
        parts += [f"{frame.moved_rows:,} of {frame.all_rows:,} rows", f"from {frame.first} on"]
    if frame.largest:
        bound = "least" if frame.moved_rows is None else "most"
        where = " where both are finite numbers" * frame.has_other_moves
        parts.append(f"by at {bound} {value(frame.largest, 4)}{where}")
    moves = [", ".join(parts) or "other values"] if frame.moved_columns else []
    return [f"{clip(frame.path, 60)}: {text}" for text in [*moves, *frame.layout]]


def divergence_phrase(divergence: Divergence) -> str:
    if divergence.last_date is not None:
        has_bars = divergence.bar is not None and divergence.last_bar is not None
        bars = f" of bars {divergence.bar}-{divergence.last_bar}" if has_bars else ""
        return f"in the block{bars}, {divergence.date} to {divergence.last_date}"
    return divergence.date if divergence.bar is None else f"bar {divergence.bar}, {divergence.date}"


def trades_phrase(trades: TradeDiff) -> str:
    if not trades.old and not trades.new:
        return "none, then or now"
    start = "time" if trades.are_fills else "entry"
    same = f"the same {start}{_COMPARED[trades.has_exits, trades.has_sides]}"
    if trades.old == trades.new == trades.same_timing:
        subject = count(trades.new, trades.noun)
        return f"the {subject} has {same}" if trades.new == 1 else f"all {subject} have {same}"
    return f"{trades.old:,} → {trades.new:,}, {trades.same_timing:,} with {same}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], most: int = 5, total: int = 0) -> str:
    """`total` is for a list that has been cut short already."""
    total = total or len(items)
    more = f" and {total - most:,} more" if total > most else ""
    return ", ".join(items[:most]) + more


def and_more(items: Sequence[object], shown: int, lead: str = ", ") -> str:
    """Of an outcome's list, which may itself have been cut short."""
    bound = "at least " if len(items) >= MOST_LISTED else ""
    return f"{lead}and {bound}{len(items) - shown} more" if len(items) > shown else ""


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def printable(line: str) -> str:
    """Text from a suite stays text: it cannot move the cursor, set a colour or add a line."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def for_terminal(text: str) -> str:
    """pytest escapes a whole message, line breaks too, if one character does not fit."""
    text = "\n".join(map(printable, text.split("\n")))
    encoding = getattr(sys.__stdout__, "encoding", None) or "utf-8"
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return text.replace("→", "->").encode(encoding, "backslashreplace").decode(encoding)
    return text


def as_markdown(line: str) -> str:
    """Each word that Markdown would take for markup, a link or a mention becomes a code span."""
    return re.sub(
        r"\S+", lambda word: code_span(word[0]) if _MARKUP.search(word[0]) else word[0], line
    )


def code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows as lines, with columns two spaces apart."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
