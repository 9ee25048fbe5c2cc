"""A review as a pull request's comment, as JSON, and as the page."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from pytest_wickra.explain import words
from pytest_wickra.explain.overview import make_overview
from pytest_wickra.explain.page import render_page
from pytest_wickra.outcome import Outcome
from pytest_wickra.report.diff.change import Change
from pytest_wickra.review import Changed, Entry, Listed, Review

# GitHub's limit for a comment, of which weakened protections may take three quarters.
_LONGEST_COMMENT = 65_536
_MOST_LISTED, _WIDEST_TEXT = 1000, 300
_Entry = TypeVar("_Entry", bound=Entry)


def as_json(review: Review) -> str:
    document = msgspec.to_builtins(review)
    for entry in (*document["changed"], *document["same"]):
        entry |= {"divergence": None, "moves": []} | entry.pop("diff")
    return msgspec.json.format(msgspec.json.encode({"version": 1} | document)).decode() + "\n"


def as_html(review: Review) -> str:
    weakened = [f"Weakened: {entry}: {entry.text}" for entry in review.weakened]
    lines = [f"From {review.base} to {review.head}."]
    lines += [f"Added: {entry} {_figures(entry)}" for entry in review.added]
    lines += [f"Removed: {entry} {_figures(entry)}" for entry in review.removed]
    lines += [f"Same result: {entry}: {_what_differs(entry)}" for entry in review.same]
    # No bless writes a report that does not match its hash, and no run passes with one.
    edited = {str(entry) for entry in review.weakened if entry.rule == "hash"}
    outcomes = [
        replace(_outcome(entry), status="failed") if str(entry) in edited else _outcome(entry)
        for entry in review.changed
    ]
    return render_page(outcomes, _tally(review), bool(weakened), weakened, lines).decode()


def as_markdown(review: Review) -> str:
    text = f"## Frozen backtests: {_tally(review)}\n\nFrom {review.base} to {review.head}.\n"
    text += _fitted(partial(_weakened, review), _LONGEST_COMMENT * 3 // 4)
    return text + _fitted(partial(_results, review), _LONGEST_COMMENT - len(text.encode()))


def _fitted(lines: Callable[[int], Iterable[str]], room: int) -> str:
    """`lines` takes how many items each list may have, and counts the rest."""

    def text(most: int) -> str:
        return "".join(f"{line}\n" for line in lines(most))

    return text(bisect(range(1, _MOST_LISTED + 1), room, key=lambda n: len(text(n).encode())))


def _tally(review: Review) -> str:
    counts = {key: len(getattr(review, key)) for key in ("changed", "added", "removed")}
    parts = [f"{words.count(len(review.weakened), 'protection')} weakened"] * bool(review.weakened)
    parts += [f"{number:,} {key}" for key, number in counts.items() if number]
    return ", ".join(parts) or "no result changed"


def _weakened(review: Review, most: int) -> Iterator[str]:
    groups = _grouped(review.weakened, lambda entry: entry.text)
    yield from _section("Weakened", [_with_names(*group, most) for group in groups.items()], most)


def _results(review: Review, most: int) -> Iterator[str]:
    groups = list(_grouped(review.changed, lambda entry: "; ".join(entry.suspects)).items())
    if groups:
        yield "\n### Changed\n\nNothing was rerun, so each cause is only a suspect."
    for suspects, entries in groups[:most]:
        cause = f"Suspects: {_text(suspects)}" if suspects else "The fingerprint shows no change."
        yield f"\n**{words.count(len(entries), 'case')}.** {cause}\n"
        yield from _table(entries[:most])
        if entries[most:]:
            yield f"\nAnd {len(entries) - most:,} more, with no larger move."
    if rest := sum(len(entries) for _, entries in groups[most:]):
        yield f"\nAnd {words.count(rest, 'more case')}, with other suspects."
    for title, listed in (("Added", review.added), ("Removed", review.removed)):
        yield from _section(title, [f"{_name(e)} {_text(_figures(e))}" for e in listed], most)
    same = _grouped(review.same, _what_differs)
    yield from _section("Same result", [_with_names(*g, min(most, 5)) for g in same.items()], most)


def _table(entries: list[Changed]) -> Iterator[str]:
    overview = make_overview(list(map(_outcome, entries)))
    yield _row(["case", *map(_text, overview.columns), "first divergence", "what changed"])
    yield "|---" * (len(overview.columns) + 3) + "|"
    for entry, row in zip(entries, overview.rows, strict=True):
        divergence = entry.diff.divergence
        since = words.divergence_phrase(divergence) if divergence else ""
        cells = [
            *map(_figure, row.cells, overview.columns),
            since,
            "; ".join([row.note, *entry.notes]),
        ]
        yield _row([_name(entry), *map(_text, cells)])


def _figure(change: Change | None, column: str) -> str:
    if change is None:
        return ""
    share = f" ({words.percent(change)})" if change.percent else ""
    return f"{change.path} " * (change.path != column) + words.move(change) + share


def _row(cells: list[str]) -> str:
    """A bar ends a cell even in a code span, unless it follows an odd number of backslashes."""
    return "| " + " | ".join(re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in cells) + " |"


def _section(title: str, items: list[str], most: int) -> Iterator[str]:
    if items:
        yield f"\n### {title}\n"
        yield from (f"- {item}".rstrip() for item in items[:most])
        yield from [f"- and {len(items) - most:,} more"] * (len(items) > most)


def _with_names(text: str, entries: Sequence[Entry], most: int) -> str:
    return f"{words.listed(list(map(_name, entries[:most])), most, len(entries))}: {_text(text)}"


def _grouped(entries: list[_Entry], key: Callable[[_Entry], str]) -> dict[str, list[_Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return groups


def _outcome(entry: Changed) -> Outcome:
    hints = [*(f"suspect: {each}" for each in entry.suspects), *entry.notes]
    outcome = Outcome(
        suite=entry.suite, id=entry.id, status="blessed", diff=entry.diff, hints=hints
    )
    return outcome if entry.diff.kind else replace(outcome, problems=["no figure is seen to move"])


def _what_differs(entry: Changed) -> str:
    return "; ".join([*entry.notes, *entry.suspects])


def _figures(entry: Listed) -> str:
    figures = ", ".join(f"{name} {words.value(value, 4)}" for name, value in entry.figures.items())
    return f"({figures})" if figures else ""


def _name(entry: Entry) -> str:
    return words.code_span(words.clip(words.printable(str(entry)), _WIDEST_TEXT))


def _text(text: str) -> str:
    return words.as_markdown(words.clip(words.printable(text), _WIDEST_TEXT))
