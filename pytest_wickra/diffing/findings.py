"""What a `diff` has found, and that as titles and tables for any format to lay out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pytest_wickra.explain import words
from pytest_wickra.explain.overview import main_move
from pytest_wickra.fills.gap import FillDiff, Gap, Unmatched
from pytest_wickra.report.diff import Diff
from pytest_wickra.report.diff.chart import Chart

_PARTS = {
    "price": "other prices of matched fills",
    "size": "other sizes of matched fills",
    "fees": "other fees of matched fills",
    "unmatched": "fills that one side lacks",
}


@dataclass(frozen=True)
class Findings:
    # Of A and B; empty for a result in Python.
    paths: tuple[str, str]
    # As the user gave it.
    within: str
    same: bool = False
    moved: Diff = field(default_factory=Diff)
    fills: FillDiff | None = None
    is_of_fills_alone: bool = False
    chart: Chart | None = None
    notes: list[str] = field(default_factory=list)

    def noting(self, *notes: str) -> "Findings":
        return replace(self, notes=[*self.notes, *notes])


class Section(NamedTuple):
    title: str
    rows: Sequence[Sequence[str]] = ()
    has_header: bool = False


def headline(found: Findings) -> str:
    if found.same:
        return "The same fills" if found.is_of_fills_alone else "The same"
    if found.is_of_fills_alone and found.fills and found.fills.same:
        return "Different: the same fills, but other columns differ"
    main, divergence = main_move(found.moved.moves), found.moved.divergence
    parts = [words.change_phrase(main)] if main else []
    parts += [f"from {divergence.date} on"] if divergence else []
    kind = words.KINDS[found.moved.kind] if found.moved.kind else "other fills"
    return f"Different: {', '.join(parts)}; {kind}" if parts else f"Different: {kind}"


def paths(found: Findings) -> list[str]:
    return [f"{side}: {path}" for side, path in zip("AB", found.paths, strict=True) if path]


def sections(found: Findings, most: int) -> Iterator[Section]:
    """The notes lead, since they may explain all the rest."""
    yield from (Section(f"Note: {note}") for note in found.notes)
    if not found.is_of_fills_alone or (found.fills and found.fills.same):
        yield from _of_reports(found.moved, most)
    if found.fills:
        yield from _of_fills(found.fills, found.within, most)
    if (fills := found.fills) and not found.moved.trades:
        yield from _unmatched("Missed, only in A", fills.missed[: most // 2], fills.fills.only_a)
        yield from _unmatched("Extra, only in B", fills.extra[: most // 2], fills.fills.only_b)


def _of_reports(moved: Diff, most: int) -> Iterator[Section]:
    if divergence := moved.divergence:
        change = divergence.change
        detail = f": {words.change_phrase(change, with_percent=False)}" if change else ""
        yield Section(f"First divergence: {words.divergence_phrase(divergence)}{detail}")
    if changes := moved.moves + moved.fields:
        rows = [
            (words.place(each, 60), words.move(each), words.percent(each), _of_rows(each.rows))
            for each in [*moved.moves[:most], *moved.fields[:most]]
        ]
        yield Section(f"Moved most{words.and_more(changes, len(rows))}", rows)
    if lines := [line for frame in moved.frames for line in words.frame_lines(frame)]:
        yield Section(f"Frames{words.and_more(lines, most)}", [[line] for line in lines[:most]])
    if trades := moved.trades:
        listed = []
        for trade in trades.first[: most // 2]:
            phrases = ", ".join(map(words.change_phrase, trade.changes[:2]))
            listed.append((f"{trades.noun} {trade.number}", trade.what, trade.label, phrases))
        yield Section(f"{trades.noun.title()}s: {words.trades_phrase(trades)}", listed)


def _of_rows(count: int) -> str:
    return f"the largest of {count:,} rows" if count > 1 else ""


def _of_fills(fills: FillDiff, within: str, most: int) -> Iterator[Section]:
    counts, window = fills.fills, f" within {within}" if within else ""
    others = f"{counts.only_a:,} only in A, {counts.only_b:,} only in B"
    yield Section(f"Fills: {counts.matched:,} matched{window}, {others}")
    if fills.slippage_bps or fills.delay_seconds:
        slippage = f"Slippage: {_bps(fills.slippage_bps)} bps (positive where B's prices are worse)"
        delay = _delay(fills.delay_seconds)
        yield Section(f"{slippage}; median delay: {delay}" if delay else slippage)
    if fills.same:
        return
    for currency, gap in ((fills.currency, fills.gap), *fills.gaps_apart.items()):
        yield _gap(gap, currency, is_apart=bool(fills.gaps_apart))
    for coin, (in_a, in_b) in fills.fees_apart.items():
        totals = f"{words.value(in_a, 8)} in A, {words.value(in_b, 8)} in B"
        yield Section(f"Fees in {coin}, which are not in the gap: {totals}")
    if any(each.name for each in fills.instruments):
        rows: list[Sequence[str]] = [
            ("instrument", "matched", "only A", "only B", "slippage (bps)", "delay", "gap")
        ]
        for each in fills.instruments[:most]:
            own = [f"{n:,}" for n in (each.fills.matched, each.fills.only_a, each.fills.only_b)]
            timing = _bps(each.slippage_bps), _delay(each.delay_seconds)
            rows.append((words.clip(each.name, 40), *own, *timing, _money(each.gap.total)))
        more = len(fills.instruments) - most
        yield Section("By instrument" + f", and {more:,} more" * (more > 0), rows, has_header=True)


def _gap(gap: Gap, currency: str, is_apart: bool) -> Section:
    amounts = [_money(getattr(gap, part)) for part in _PARTS]
    width = max(map(len, amounts))
    rows = [
        (part, text.rjust(width), _PARTS[part]) for part, text in zip(_PARTS, amounts, strict=True)
    ]
    which = f" of what is priced in {currency}" if is_apart else ""
    return Section(f"Gap in profit{which}, B less A: {_money(gap.total)} {currency}".rstrip(), rows)


def _unmatched(title: str, first: list[Unmatched], count: int) -> Iterator[Section]:
    rows = [
        (
            fill.time,
            f"{'buy' if fill.qty > 0 else 'sell'} {words.value(abs(fill.qty), 8)}",
            words.clip(fill.instrument, 40),
            f"at {words.value(fill.price, 8)}",
        )
        for fill in first
    ]
    if rows:
        yield Section(title + f": the first {len(rows)} of {count:,}" * (count > len(rows)), rows)


def _money(amount: float) -> str:
    """In cents, unless that would hide it, as it would an amount of bitcoin."""
    if abs(amount) < 1e-9:
        return "0"
    return f"{amount:+,.2f}" if abs(amount) >= 1 else f"{amount:+.3g}"


def _bps(slippage: float | None) -> str:
    return "" if slippage is None else f"{slippage:+,.1f}" if round(slippage, 1) else "0"


def _delay(seconds: float | None) -> str:
    if seconds is None:
        return ""
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60)):
        if abs(seconds) >= 2 * size or abs(seconds) == size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"
