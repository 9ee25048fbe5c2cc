"""The message of one red case: at most 25 lines at the default verbosity."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter

from pytest_wickra.explain import words
from pytest_wickra.explain.cause_lines import cause_lines
from pytest_wickra.explain.overview import is_figure, main_move
from pytest_wickra.explain.why_lines import why_lines
from pytest_wickra.outcome import Causes, Outcome
from pytest_wickra.report.diff import Diff
from pytest_wickra.report.diff.change import MOST_LISTED, Change
from pytest_wickra.report.diff.trades import TradeChange
from pytest_wickra.report.frame import RESULT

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


def failure_message(outcome: Outcome, verbosity: int = 0) -> str:
    counts = _COUNTS_BY_VERBOSITY[max(0, min(verbosity, 2))]
    room = _MOST_LINES - bool(outcome.why_command)
    lines = list(_lines(outcome, counts))
    if verbosity < 1 and len(lines) >= room:  # The causes matter more than further moves.
        moves = max(1, counts.moves - (len(lines) + 1 - room))
        lines = list(_lines(outcome, replace(counts, moves=moves)))
    if outcome.status != "refused":  # A refusal may hold a line to paste.
        lines = [words.clip(line, _WIDEST_LINE) for line in lines]
    if verbosity < 1 and len(lines) >= room:  # The user's traceback, or many mistakes.
        lines[room - 13 : -11] = [f"... {len(lines) - room + 2} more lines (-v shows them)"]
    if outcome.why:  # After the headline, and never cut.
        lines[1:1] = why_lines(outcome.why, shows_all=verbosity > 0)
    if outcome.command:
        lines.append(f"{words.command_purpose(outcome)}: {outcome.command}")
    if outcome.why_command:
        lines.append(f"To prove the cause: {outcome.why_command}")
    return "\n".join(map(words.printable, lines))


def _lines(outcome: Outcome, counts: _Counts) -> Iterator[str]:
    if outcome.status == "refused":
        yield f"{outcome.id}: not frozen"
        yield from (f"  {problem}" for problem in outcome.problems)
        return
    variant = f" (variant {outcome.variant})" if outcome.variant else ""
    former = f" (was {outcome.former_id})" if outcome.former_id else ""
    yield f"{outcome.id}{variant}{former}: {_lead(outcome.diff)}{words.headline(outcome)}"
    booleans = [words.booleans(outcome)] if words.has_booleans(outcome) else []
    if outcome.kind is None and outcome.status != "draft":
        yield from (*booleans, *words.details(outcome))
        return
    problems = words.details(outcome)
    yield from problems[: counts.problems - 1]
    if rest := problems[counts.problems - 1 :]:
        yield "; ".join(rest)
    if outcome.status != "draft":
        yield from _causes(outcome, counts)
        yield from _differences(outcome, counts)
        yield from (f"Note: {hint}" for hint in outcome.hints[:3])
    yield from booleans


def _lead(moved: Diff) -> str:
    """The figure that a reader looks for first, and from when the reports differ."""
    main = main_move(moved.moves)
    parts = [words.change_phrase(main)] if main else []
    frames = [frame for frame in moved.frames if frame.moved_columns]
    if main and not is_figure(main) and sum(frame.moved_columns for frame in frames) > 1:
        # No cell speaks for the others.
        names = (words.moved_columns(f) if f.path == RESULT else f.path for f in frames)
        parts = [f"{words.listed(list(names), 3)} moved"]
    if (divergence := moved.divergence) and divergence.last_date is None:
        parts.append(f"from {divergence.date} on")
    return f"{', '.join(parts)}; " if parts else ""


def _causes(outcome: Outcome, counts: _Counts) -> Iterator[str]:
    if (causes := outcome.causes) is None:
        yield f"Since the bless: unknown, as {words.GAPS[outcome.lock_gap or 'missing']}"
        return
    is_proved = outcome.why and outcome.why.proved
    if is_proved and not causes.has_other_data:  # The proof has sorted the suspects.
        return
    # Under a tolerance, `hash_match` only says that nobody has edited the case.
    was_edited = not outcome.hash_match if outcome.has_tolerance else outcome.hash_match
    has_a_cause = is_proved or was_edited or outcome.passed or outcome.kind == "other_exact"
    yield "Since the bless" if has_a_cause else _heading(causes)
    for name, line in cause_lines(outcome, causes, counts.strategy):
        yield f"  {name:<9} {line}"


def _heading(causes: Causes) -> str:
    is_known = causes.engine or causes.is_code_tracked
    if causes.has_other_inputs or causes.has_other_code or not is_known:
        return "Since the bless"
    if causes.code and causes.code.file_count:
        suspects = "a file that it reads, chance, or the platform"
        if causes.untracked_params:
            suspects = f"{words.listed(causes.untracked_params)}, {suspects}"
        return f"Since the bless nothing that is tracked changed: suspect {suspects}"
    return "Since the bless no input changed: suspect the engine's code, or the platform"


def _differences(outcome: Outcome, counts: _Counts) -> Iterator[str]:
    if divergence := outcome.diff.divergence:
        change = divergence.change
        detail = f": {words.change_phrase(change, with_percent=False)}" if change else ""
        detail = detail.replace(f" on {divergence.date} ", " ", 1)
        yield f"First divergence: {words.divergence_phrase(divergence)}{detail}"
    if (trades := outcome.diff.trades) and outcome.kind != "fields":
        yield f"{trades.noun.title()}s: {words.trades_phrase(trades)}"
        yield from (
            f"  {trades.noun} {_trade_line(each, counts)}" for each in trades.first[: counts.trades]
        )
    if outcome.diff.has_same_equity:
        within = ", within the tolerance" if outcome.has_tolerance else ""
        yield f"Equity: the curve is identical{within}"
    if outcome.diff.fields:
        describe = words.move if outcome.kind == "replaced" else attrgetter("what")
        shown = [
            f"{words.clip(c.path, 60)} {describe(c)}" for c in outcome.diff.fields[: counts.fields]
        ]
        yield f"Fields: {', '.join(shown)}{words.and_more(outcome.diff.fields, counts.fields)}"
    if outcome.diff.moves:
        is_cut = len(outcome.diff.moves) > counts.moves
        more = " (-v shows more)" if is_cut and counts.moves < _COUNTS_BY_VERBOSITY[1].moves else ""
        yield f"Moved most{more}"
        yield from _table(outcome.diff.moves[: counts.moves])
    if frames := [line for frame in outcome.diff.frames for line in words.frame_lines(frame)]:
        yield "Frames" + (" (-v shows more)" if len(frames) > counts.fields else "")
        yield from (f"  {line}" for line in frames[: counts.fields])


def _trade_line(trade: TradeChange, counts: _Counts) -> str:
    verb = {"added": " is new", "removed": " is gone"}.get(trade.what, "")
    changes = [
        words.change_phrase(c, with_percent=False) for c in trade.changes[: counts.trade_fields]
    ]
    return f"{trade.number}{verb} ({trade.label}){': ' if changes else ''}{', '.join(changes)}"


def _table(moves: list[Change]) -> Iterator[str]:
    rows = [(words.place(c, 60), words.move(c), words.percent(c)) for c in moves]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for change, (path, move, percent) in zip(moves, rows, strict=True):
        others = f"  (the largest of {change.rows:,} rows)" if change.rows > 1 else ""
        yield f"  {path:<{widths[0]}}  {move:<{widths[1]}}  {percent:>{widths[2]}}{others}".rstrip()
