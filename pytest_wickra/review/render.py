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
from pytest_wickra.review.findings import Changed, Entry, Listed, Review

# GitHub's limit for a comment, of which weakened protections may take three quarters.
_LONGEST_COMMENT = 65_536
_MOST_LISTED = 1000
# On one line. A rule of a large matrix would otherwise leave little room for the results.
_MOST_NAMES_IF_WEAKENED = 20
_MOST_NAMES_IF_SAME = 5
_WIDEST_TEXT = 300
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

    counts = range(1, _MOST_LISTED + 1)
    return text(bisect(counts, room, key=lambda most: len(text(most).encode())))


def _tally(review: Review) -> str:
    counts = {verb: len(getattr(review, verb)) for verb in ("changed", "added", "removed")}
    parts = [f"{count:,} {verb}" for verb, count in counts.items() if count]
    if review.weakened:
        parts.insert(0, f"{words.count(len(review.weakened), 'protection')} weakened")
    return ", ".join(parts) or "no result changed"


def _weakened(review: Review, most: int) -> Iterator[str]:
    groups = _grouped(review.weakened, lambda entry: entry.text)
    most_names = min(most, _MOST_NAMES_IF_WEAKENED)
    items = [_with_names(text, entries, most_names) for text, entries in groups.items()]
    yield from _section("Weakened", items, most)


def _results(review: Review, most: int) -> Iterator[str]:
    if review.changed:
        yield from _changed(review.changed, most)
    for title, entries in (("Added", review.added), ("Removed", review.removed)):
        items = [f"{_name(entry)} {_text(_figures(entry))}" for entry in entries]
        yield from _section(title, items, most)
    groups, most_names = _grouped(review.same, _what_differs), min(most, _MOST_NAMES_IF_SAME)
    items = [_with_names(text, entries, most_names) for text, entries in groups.items()]
    yield from _section("Same result", items, most)


def _changed(changed: list[Changed], most: int) -> Iterator[str]:
    yield "\n### Changed\n\nNothing was rerun, so each cause is only a suspect."
    groups = list(_grouped(changed, lambda entry: "; ".join(entry.suspects)).items())
    for suspects, entries in groups[:most]:
        cause = f"Suspects: {_text(suspects)}" if suspects else "The fingerprints name no suspect."
        yield f"\n**{words.count(len(entries), 'case')}.** {cause}\n"
        yield from _table(entries[:most])
        if len(entries) > most:
            yield f"\nAnd {len(entries) - most:,} more, with no larger move."
    if rest := sum(len(entries) for _, entries in groups[most:]):
        yield f"\nAnd {words.count(rest, 'more case')}, with other suspects."


def _table(entries: list[Changed]) -> Iterator[str]:
    overview = make_overview(list(map(_outcome, entries)))
    titles = ["case", *map(_text, overview.columns), "first divergence", "what changed"]
    yield _row(titles)
    yield "|---" * len(titles) + "|"
    for entry, row in zip(entries, overview.rows, strict=True):
        figures = map(_figure, row.cells, overview.columns)
        divergence = entry.diff.divergence
        since = words.divergence_phrase(divergence) if divergence else ""
        note = "; ".join([row.note, *entry.notes])
        yield _row([_name(entry), *map(_text, [*figures, since, note])])


def _figure(change: Change | None, column: str) -> str:
    if change is None:
        return ""
    name = "" if change.path == column else f"{change.path} "
    share = f" ({words.percent(change)})" if change.percent else ""
    return name + words.move(change) + share


def _row(cells: list[str]) -> str:
    """A bar ends a cell even in a code span, unless it follows an odd number of backslashes."""
    return "| " + " | ".join(re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in cells) + " |"


def _section(title: str, items: list[str], most: int) -> Iterator[str]:
    if items:
        yield f"\n### {title}\n"
        yield from (f"- {item}".rstrip() for item in items[:most])
    if len(items) > most:
        yield f"- and {len(items) - most:,} more"


def _with_names(text: str, entries: Sequence[Entry], most: int) -> str:
    names = [_name(entry) for entry in entries[:most]]
    return f"{words.listed(names, most, total=len(entries))}: {_text(text)}"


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
