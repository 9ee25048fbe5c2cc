"""The message of one red case: at most 25 lines at the default verbosity."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pytest_wickra.explain import words
from pytest_wickra.explain.finding import MOST_LISTED, Change, Finding, TradeChange

_MOST_LINES, _WIDEST_LINE = 25, 400


@dataclass(frozen=True)
class _Room:
    """How many of each thing are shown."""

    problems: int
    strategy: int
    trades: int
    trade_fields: int
    moves: int
    fields: int


_ROOM_BY_VERBOSITY = (
    _Room(3, 2, 1, 3, 5, 4),
    _Room(20, 20, 10, 8, 20, 20),
    _Room(*[MOST_LISTED] * 6),
)


def failure_message(finding: Finding, verbosity: int = 0) -> str:
    room = _ROOM_BY_VERBOSITY[max(0, min(verbosity, 2))]
    lines = [words.clip(line, _WIDEST_LINE) for line in _lines(finding, room)]
    if verbosity < 1 and len(lines) >= _MOST_LINES:  # The user's traceback, or many mistakes.
        lines[12:-11] = [f"... {len(lines) - 23} more lines (-v shows them)"]
    if finding.command:
        verb = "rerun" if finding.check else "freeze" if finding.status == "draft" else "accept"
        lines.append(f"To {verb} it: {finding.command}")
    return "\n".join(map(words.printable, lines))


def shell_command(arguments: Sequence[str]) -> str:
    if os.name != "nt":
        return shlex.join(arguments)
    quoted = (subprocess.list2cmdline([argument]) for argument in arguments)
    # list2cmdline quotes for programs; cmd.exe also acts on characters such as & and |.
    return " ".join(q if re.fullmatch(r'".*"|[\w./\\:=-]+', q) else f'"{q}"' for q in quoted)


def _lines(finding: Finding, room: _Room) -> Iterator[str]:
    if finding.status == "refused":
        yield f"{finding.id}: not frozen"
        yield from (f"  {problem}" for problem in finding.problems)
        return
    yield f"{finding.id}: {words.headline(finding)}"
    if finding.check is None:
        yield words.booleans(finding)
    if finding.status == "error" or finding.check:
        yield from finding.problems[1:]
        return
    problems = finding.problems[finding.is_red_despite_report :]
    yield from problems[: room.problems - 1]
    if rest := problems[room.problems - 1 :]:
        yield "; ".join(rest)
    if finding.status != "draft":
        yield from _causes(finding, room)
        yield from _differences(finding, room)
        yield from (f"Note: {hint}" for hint in finding.hints[:2])


def _causes(finding: Finding, room: _Room) -> Iterator[str]:
    if (causes := finding.causes) is None:
        why = "the lock does not describe this case" if finding.stale_lock else "there is no lock"
        yield f"Since the bless: unknown, as {why}"
        return
    is_unexplained = not (causes.strategy or causes.data or causes.engine != causes.old_engine)
    if is_unexplained and finding.passed is False and finding.hash_match is finding.has_tolerance:
        yield "Since the bless no input changed: suspect the engine's code, or the platform"
    else:
        yield "Since the bless"
    for name, line in words.cause_lines(causes, room.strategy):
        yield f"  {name:<9} {line}"


def _differences(finding: Finding, room: _Room) -> Iterator[str]:
    if divergence := finding.divergence:
        change = divergence.change
        detail = f": {words.change_phrase(change, with_percent=False)}" if change else ""
        yield f"First divergence: {words.divergence_phrase(divergence)}{detail}"
    if finding.trades and finding.kind != "fields":
        yield f"Trades: {words.trades_phrase(finding.trades)}"
        yield from (_trade_line(trade, room) for trade in finding.trades.first[: room.trades])
    if finding.fields:
        shown = [f"{words.clip(c.path, 60)} {c.what}" for c in finding.fields[: room.fields]]
        yield f"Fields: {', '.join(shown)}{_more(finding.fields, room.fields)}"
    if finding.moves:
        more = " (-v shows more)" if len(finding.moves) > room.moves == 5 else ""
        yield f"Moved most{more}"
        yield from _table(finding.moves[: room.moves])


def _trade_line(trade: TradeChange, room: _Room) -> str:
    verb = {"added": " is new", "removed": " is gone"}.get(trade.what, "")
    changes = [
        words.change_phrase(c, with_percent=False) for c in trade.changes[: room.trade_fields]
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


def _more(items: Sequence[object], shown: int) -> str:
    return f", and {len(items) - shown} more" if len(items) > shown else ""
