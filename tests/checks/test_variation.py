import numpy as np
import pytest

from pytest_wickra import Candles, WickraError
from pytest_wickra.checks.fuzz import Variation, smallest_failing


def drawn(examples, seed="0"):
    seen = []
    assert smallest_failing(lambda each: bool(seen.append(each)), 250, examples, seed) is None
    return seen


def test_the_unchanged_series_comes_first_and_then_as_many_as_asked():
    seen = drawn(30)
    assert seen[0] == Variation()
    assert len(seen) == len(set(seen)) == 31


def test_the_seed_decides_the_variations():
    assert drawn(10) == drawn(10) != drawn(10, seed="1")


def test_variations_read_back_and_give_valid_candles(walk):
    for variation in drawn(40):
        assert Variation.parse(str(variation)) == variation
        varied = variation.apply(walk())
        assert (varied == walk()) == (variation == Variation())
        assert np.all(varied.high >= np.maximum(varied.open, varied.close))
        assert np.all(varied.low <= np.minimum(varied.open, varied.close))


def test_a_variation_does_what_it_says():
    flat = Candles(range(6), *[[100.0] * 6] * 5)
    varied = Variation.parse("drop=1-2,gap=-5000bp@4").apply(flat)
    assert varied.time.tolist() == [0, 3, 4, 5]
    assert varied.open.tolist() == [100, 100, 50, 50]
    moved = Variation.parse("jitter=100bp@7").apply(flat).close - 100
    assert 0 < np.abs(moved).max() <= 1
    assert len(Variation.parse("drop=0-9").apply(flat)) == 1


def test_a_failure_shrinks_to_what_causes_it():
    def has_a_crash(variation):
        return any(size <= -500 and bar >= 100 for bar, size in variation.gaps)

    assert str(smallest_failing(has_a_crash, 250, 100, "0")) == "gap=-500bp@100"


def test_other_text_is_refused():
    with pytest.raises(WickraError, match="'gap=5' is no variation"):
        Variation.parse("drop=1,gap=5")
