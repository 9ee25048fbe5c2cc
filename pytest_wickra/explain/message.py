"""The message of one red case: at most 25 lines at the default verbosity."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from pytest_wickra.explain import words
from pytest_wickra.explain.cause_lines import cause_lines
from pytest_wickra.finding import MOST_LISTED, Causes, Change, Finding, TradeChange

_MOST_LINES, _WIDEST_LINE = 25, 400


@dataclass(frozen=True)
class _Counts:
    """How many of each thing are shown."""

    problems: int
    strategy: int
    trades: int
    trade_fields: int
    moves: int
    fields: int


_COUNTS_BY_VERBOSITY = (
    _Counts(3, 2, 1, 3, 5, 4),
    _Counts(20, 20, 10, 8, 20, 20),
    _Counts(*[MOST_LISTED] * 6),
)


def failure_message(finding: Finding, verbosity: int = 0) -> str:
    counts = _COUNTS_BY_VERBOSITY[max(0, min(verbosity, 2))]
    lines = list(_lines(finding, counts))
    if verbosity < 1 and len(lines) >= _MOST_LINES:  # The causes matter more than further moves.
        moves = max(1, counts.moves - (len(lines) + 1 - _MOST_LINES))
        lines = list(_lines(finding, replace(counts, moves=moves)))
    if finding.status != "refused":  # A refusal may hold a line to paste.
        lines = [words.clip(line, _WIDEST_LINE) for line in lines]
    if verbosity < 1 and len(lines) >= _MOST_LINES:  # The user's traceback, or many mistakes.
        lines[12:-11] = [f"... {len(lines) - 23} more lines (-v shows them)"]
    if finding.command:
        lines.append(f"{words.command_purpose(finding)}: {finding.command}")
    return "\n".join(map(words.printable, lines))


def shell_command(arguments: Sequence[str]) -> str:
    if os.name != "nt":
        return shlex.join(arguments)
    quoted = (subprocess.list2cmdline([argument]) for argument in arguments)
    # list2cmdline quotes for programs; cmd.exe also acts on characters such as & and |.
    return " ".join(q if re.fullmatch(r'".*"|[\w./\\:=-]+', q) else f'"{q}"' for q in quoted)


def _lines(finding: Finding, counts: _Counts) -> Iterator[str]:
    if finding.status == "refused":
        yield f"{finding.id}: not frozen"
        yield from (f"  {problem}" for problem in finding.problems)
        return
    variant = f" (variant {finding.variant})" if finding.variant else ""
    yield f"{finding.id}{variant}: {words.headline(finding)}"
    if finding.check is None and not finding.was_to_fail:
        yield words.booleans(finding)
    if finding.status == "error" or finding.check or finding.was_to_fail:
        yield from words.details(finding)
        return
    problems = words.details(finding)
    yield from problems[: counts.problems - 1]
    if rest := problems[counts.problems - 1 :]:
        yield "; ".join(rest)
    if finding.status != "draft":
        yield from _causes(finding, counts)
        yield from _differences(finding, counts)
        yield from (f"Note: {hint}" for hint in finding.hints[:3])


def _causes(finding: Finding, counts: _Counts) -> Iterator[str]:
    if (causes := finding.causes) is None:
        yield f"Since the bless: unknown, as {words.GAPS[finding.lock_gap or 'missing']}"
        return
    # Under a tolerance, `hash_match` only says that nobody has edited the case.
    was_edited = not finding.hash_match if finding.has_tolerance else finding.hash_match
    has_a_cause = was_edited or finding.passed or finding.kind == "other_exact"
    yield "Since the bless" if has_a_cause else _heading(causes)
    for name, line in cause_lines(causes, counts.strategy):
        yield f"  {name:<9} {line}"


def _heading(causes: Causes) -> str:
    has_same_engine = causes.engine != "" and causes.engine == causes.old_engine
    if causes.is_of_test:
        has_same_engine = bool(causes.code and causes.code.file_count)
    has_other_inputs = causes.strategy or causes.has_other_data or causes.keys
    if has_other_inputs or not has_same_engine or (causes.code and causes.code.changes):
        return "Since the bless"
    if causes.code and causes.code.file_count:
        suspects = "a file that it reads, chance, or the platform"
        return f"Since the bless nothing that is tracked changed: suspect {suspects}"
    return "Since the bless no input changed: suspect the engine's code, or the platform"


def _differences(finding: Finding, counts: _Counts) -> Iterator[str]:
    if divergence := finding.divergence:
        change = divergence.change
        detail = f": {words.change_phrase(change, with_percent=False)}" if change else ""
        yield f"First divergence: {words.divergence_phrase(divergence)}{detail}"
    if finding.trades and finding.kind != "fields":
        yield f"Trades: {words.trades_phrase(finding.trades)}"
        yield from (_trade_line(trade, counts) for trade in finding.trades.first[: counts.trades])
    if finding.fields:
        describe = words.move if finding.kind == "replaced" else attrgetter("what")
        shown = [f"{words.clip(c.path, 60)} {describe(c)}" for c in finding.fields[: counts.fields]]
        yield f"Fields: {', '.join(shown)}{words.and_more(finding.fields, counts.fields)}"
    if finding.moves:
        is_cut = len(finding.moves) > counts.moves
        more = " (-v shows more)" if is_cut and counts.moves < _COUNTS_BY_VERBOSITY[1].moves else ""
        yield f"Moved most{more}"
        yield from _table(finding.moves[: counts.moves])


def _trade_line(trade: TradeChange, counts: _Counts) -> str:
    verb = {"added": " is new", "removed": " is gone"}.get(trade.what, "")
    changes = [
        words.change_phrase(c, with_percent=False) for c in trade.changes[: counts.trade_fields]
    ]
    return (
        f"  trade {trade.number}{verb} ({trade.label}){': ' if changes else ''}{', '.join(changes)}"
    )


def _table(moves: list[Change]) -> Iterator[str]:
    rows = [(words.clip(c.path, 60), words.move(c), words.percent(c)) for c in moves]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for change, (path, move, percent) in zip(moves, rows, strict=True):
        others = f"  (the largest of {change.rows:,} rows)" if change.rows > 1 else ""
        yield f"  {path:<{widths[0]}}  {move:<{widths[1]}}  {percent:>{widths[2]}}{others}".rstrip()
