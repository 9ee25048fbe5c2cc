"""Patterns drawn so that they occur, each followed by copies with one price moved.

The copies lie on both sides of a pattern's conditions, so a condition that moves changes a signal.
"""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

from pytest_wickra.data.candles import Candles
from scripts.corpus.series import Bar, to_candles

UP, DOWN, BOTH = (1,), (-1,), (1, -1)


class Figure(NamedTuple):
    # The values that the indicator takes beside 0.
    signals: tuple[int, ...]
    drawing: str
    # For a figure with both signals, where the other is not simply this one upside down.
    opposite: str = ""


# "open high low close" for each bar, on a scale from 0 to 40.
CANDLESTICKS = {
    "BeltHold": Figure(BOTH, "10 32 10 26"),
    "ClosingMarubozu": Figure(BOTH, "13 30 8 30"),
    "Doji": Figure(UP, "20 28 12 21"),
    "DragonflyDoji": Figure(UP, "28 30 8 29"),
    "GravestoneDoji": Figure(DOWN, "11 32 10 12"),
    "Hammer": Figure(UP, "24 30 12 28"),
    "HangingMan": Figure(DOWN, "28 30 12 24"),
    "HighWave": Figure(UP, "19 34 6 22"),
    "InvertedHammer": Figure(UP, "12 28 10 16"),
    "LongLeggedDoji": Figure(UP, "22 32 8 23"),
    "LongLine": Figure(BOTH, "8 38 2 32"),
    "Marubozu": Figure(BOTH, "8 32 8 32"),
    "OpeningMarubozu": Figure(BOTH, "10 32 10 27"),
    "RickshawMan": Figure(UP, "20 32 8 21"),
    "ShootingStar": Figure(DOWN, "16 28 10 12"),
    "ShortLine": Figure(BOTH, "18 23 17 22"),
    "SpinningTop": Figure(BOTH, "18 32 8 22"),
    "Takuri": Figure(UP, "31 32 6 32"),
    "Counterattack": Figure(BOTH, "32 34 18 20, 8 22 6 20"),
    "DojiStar": Figure(BOTH, "32 34 18 20, 16 22 10 16"),
    "Engulfing": Figure(BOTH, "24 26 16 18, 16 28 14 26"),
    "Harami": Figure(BOTH, "30 32 10 12, 16 26 14 24"),
    "HaramiCross": Figure(BOTH, "28 30 12 14, 20 26 14 20"),
    "HomingPigeon": Figure(UP, "30 32 10 12, 26 28 14 16"),
    "InNeck": Figure(DOWN, "34 36 12 14, 8 16 6 15"),
    "Kicking": Figure(BOTH, "18 18 4 4, 21 37 21 37"),
    "KickingByLength": Figure(BOTH, "18 18 2 2, 21 35 21 35"),
    "MatchingLow": Figure(UP, "32 34 10 12, 26 28 10 12"),
    "OnNeck": Figure(DOWN, "34 36 12 15, 7 14 5 12"),
    "PiercingDarkCloud": Figure(BOTH, "30 32 14 16, 11 28 9 26"),
    "SeparatingLines": Figure(BOTH, "20 22 4 6, 20 38 20 34"),
    "TdCamouflage": Figure(BOTH, "26 28 16 22, 16 22 13 20"),
    "TdClop": Figure(BOTH, "22 24 16 18, 15 27 13 25"),
    "TdClopwin": Figure(BOTH, "14 28 12 26, 17 25 15 23"),
    "TdOpen": Figure(BOTH, "24 28 18 20, 15 21 12 17"),
    "TdPropulsion": Figure(BOTH, "14 24 12 20, 22 29 20 27"),
    "Thrusting": Figure(DOWN, "34 36 12 14, 9 22 7 20"),
    "Tweezer": Figure(BOTH, "26 28 10 14, 14 24 10 22"),
    "AbandonedBaby": Figure(BOTH, "32 34 18 20, 12 15 9 12, 20 32 18 30"),
    "AdvanceBlock": Figure(DOWN, "6 21 4 20, 16 29 14 26, 24 35 22 29"),
    "DownsideGapThreeMethods": Figure(DOWN, "34 36 22 24, 20 22 8 10, 14 30 12 28"),
    "EveningDojiStar": Figure(DOWN, "8 26 6 24, 28 34 23 28, 25 26 12 16"),
    "GapSideBySideWhite": Figure(
        BOTH, "6 18 4 16, 20 32 18 30, 20 31 18 28", "34 36 22 24, 10 22 8 20, 10 21 8 18"
    ),
    "Hikkake": Figure(BOTH, "14 32 8 26, 22 28 12 18, 18 24 9 12"),
    "IdenticalThreeCrows": Figure(DOWN, "34 35 24 26, 26 27 16 18, 18 19 8 10"),
    "MorningDojiStar": Figure(UP, "32 34 14 16, 12 17 6 12, 15 28 14 24"),
    "MorningEveningStar": Figure(BOTH, "32 34 14 16, 11 15 8 13, 15 27 13 24"),
    "StalledPattern": Figure(DOWN, "4 17 3 16, 14 27 13 26, 26 34 24 28"),
    "StickSandwich": Figure(UP, "26 28 10 12, 16 28 14 26, 30 32 10 12"),
    "TasukiGap": Figure(BOTH, "6 18 4 16, 23 34 21 32, 28 30 17 19"),
    "TdDifferential": Figure(BOTH, "30 32 24 26, 26 28 18 20, 19 21 12 18"),
    "TdTrap": Figure(BOTH, "12 30 8 26, 22 26 12 16, 18 31 16 29"),
    "ThreeInside": Figure(BOTH, "28 30 10 12, 15 25 13 23, 23 33 21 31"),
    "ThreeOutside": Figure(BOTH, "20 22 12 14, 11 25 9 23, 23 29 21 27"),
    "ThreeSoldiersOrCrows": Figure(BOTH, "6 17 5 16, 13 24 12 23, 20 31 19 30"),
    "ThreeStarsInSouth": Figure(UP, "34 35 4 22, 31 32 12 25, 26 26 18 18"),
    "TowerTopBottom": Figure(BOTH, "30 32 12 14, 13 18 8 14, 14 32 12 30"),
    "Tristar": Figure(BOTH, "21 32 10 21, 17 28 6 17, 20 31 9 20"),
    "TwoCrows": Figure(DOWN, "8 22 6 20, 31 33 22 24, 28 30 13 15"),
    "UniqueThreeRiver": Figure(UP, "34 36 12 14, 28 30 6 21, 13 19 9 15"),
    "UpsideGapThreeMethods": Figure(UP, "6 18 4 16, 20 32 18 30, 26 28 10 12"),
    "UpsideGapTwoCrows": Figure(DOWN, "6 20 4 18, 29 31 23 25, 32 34 19 21"),
    "ConcealingBabySwallow": Figure(UP, "38 38 28 28, 28 28 18 18, 15 21 9 10, 24 24 6 6"),
    "HikkakeModified": Figure(BOTH, "30 36 4 12, 26 32 8 10, 16 28 12 22, 20 24 9 12"),
    "ThreeLineStrike": Figure(BOTH, "10 18 9 17, 14 23 13 22, 19 28 18 27, 30 32 5 7"),
    "Breakaway": Figure(BOTH, "38 39 27 28, 22 24 17 18, 18 21 13 15, 15 17 9 10, 11 27 10 25"),
    "FallingThreeMethods": Figure(
        DOWN, "34 36 10 12, 14 20 13 18, 18 24 17 22, 22 28 21 26, 23 25 6 8"
    ),
    "LadderBottom": Figure(UP, "36 37 27 28, 32 33 21 22, 26 27 15 16, 15 21 10 11, 18 26 17 24"),
    "MatHold": Figure(UP, "4 24 3 22, 28 30 24 25, 25 26 20 21, 22 23 16 18, 20 35 19 33"),
    "RisingThreeMethods": Figure(
        UP, "6 30 4 28, 26 27 20 22, 22 23 16 18, 18 19 12 14, 17 34 15 32"
    ),
}

# The prices at which a line turns. The engine counts a turn once the price has come back 5%.
CHARTS = {
    "Abcd": Figure(BOTH, "130 100 118 88"),
    "Bat": Figure(BOTH, "70 130 103 122 77"),
    "Butterfly": Figure(BOTH, "80 130 91 116 64"),
    "Crab": Figure(BOTH, "85 135 107 130 55"),
    "CupAndHandle": Figure(BOTH, "120 85 120 106"),
    "Cypher": Figure(BOTH, "70 110 90 124 82"),
    "DoubleTopBottom": Figure(BOTH, "90 112 91"),
    "FlagPennant": Figure(BOTH, "80 120 108"),
    "Gartley": Figure(BOTH, "70 130 93 115 83"),
    "HeadAndShoulders": Figure(BOTH, "95 112 80 112 95"),
    "RectangleRange": Figure(BOTH, "112 90 112 90"),
    "Shark": Figure(BOTH, "90 120 82 150 91"),
    "ThreeDrives": Figure(BOTH, "105 125 97 117 89 109 81"),
    "Triangle": Figure(BOTH, "120 80 120 98"),
    "TripleTopBottom": Figure(BOTH, "90 112 91 110 90"),
    "Wedge": Figure(BOTH, "130 92 110 84"),
}

PATTERNS = CANDLESTICKS | CHARTS

_CHARTS_FILE = "charts.csv"
_MOVES = (-5, -2, 2, 5)


def dataset_of(pattern: str) -> str:
    """Candlesticks of one length share a file, in which each is a near miss for the others."""
    if pattern in CHARTS:
        return _CHARTS_FILE
    return f"candlesticks-{CANDLESTICKS[pattern].drawing.count(',') + 1}.csv"


def datasets() -> dict[str, Candles]:
    files: dict[str, list[Bar]] = {}
    for name, figure in PATTERNS.items():
        bars = _chart(figure) if name in CHARTS else _candlesticks(figure)
        files.setdefault(dataset_of(name), []).extend(bars)
    # A signal is traded on the next bar, so the last figure needs one.
    return {name: to_candles([*bars, bars[0]], 4) for name, bars in files.items()}


def _candlesticks(figure: Figure) -> Iterator[Bar]:
    """In quarter points, from 95 to 105."""
    for levels in _copies(figure, top=40):
        for at in range(0, len(levels), 4):
            ticks = [380 + level for level in levels[at : at + 4]]
            yield Bar(ticks[0], max(ticks), min(ticks), ticks[3])


def _chart(figure: Figure) -> Iterator[Bar]:
    """A bar for each leg."""
    line = [100]
    for turns in _copies(figure, top=200):
        # A leg before and a leg after make turns of the first and last prices too.
        line += [turns[1], *turns, turns[-2]]
    for start, end in pairwise(4 * price for price in [*line, 100]):
        yield Bar(start, max(start, end), min(start, end), end)


def _copies(figure: Figure, top: int) -> Iterator[list[int]]:
    drawings = [_levels(figure.drawing)]
    if figure.signals == BOTH:
        drawings.append(_levels(figure.opposite) or [top - level for level in drawings[0]])
    for levels in drawings:
        yield levels
        for at, move in product(range(len(levels)), _MOVES):
            yield [*levels[:at], levels[at] + move, *levels[at + 1 :]]


def _levels(drawing: str) -> list[int]:
    return [int(number) for number in drawing.replace(",", " ").split()]
