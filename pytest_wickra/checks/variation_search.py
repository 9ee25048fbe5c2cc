"""Searches variations of a series for the smallest on which something fails."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from random import Random

import hypothesis
from hypothesis import configuration
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from pytest_wickra.checks.variation import Variation

# In basis points. Shrinking moves towards the front.
_JITTERS = (0, 1, 5, 10, 25, 50, 100)
_GAPS = (10, -10, 50, -50, 100, -100, 200, -200, 500, -500, 1000, -1000, 2000, -2000)
_LONGEST_DROP = 10
_MOST_TRIED_IN_SHRINKING = 150


def smallest_failing(
    fails: Callable[[Variation], bool],
    bars: int,
    examples: int,
    seed: str,
    varies_seed: bool = False,
) -> Variation | None:
    """Tries the unchanged series and `examples` variations, the same ones for the same seed.

    With no `bars` to change, only the seed of the manifests varies.
    """
    verdicts: dict[Variation, bool] = {}
    budget = examples + 1

    def is_failing(variation: Variation) -> bool:
        # Remembered, so that an engine that does not repeat is not taken for a flaky test.
        nonlocal budget
        if variation not in verdicts and len(verdicts) < budget:
            verdict = fails(variation)
            if verdict and not any(verdicts.values()):
                budget = len(verdicts) + _MOST_TRIED_IN_SHRINKING
            verdicts[variation] = verdict
        return verdicts.get(variation, False)

    if is_failing(Variation()):
        return Variation()
    # Built on the library's defaults, so that no profile of the user's changes what is drawn.
    settings = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        # Some draws repeat an earlier variation; the budget above is what counts.
        max_examples=3 * budget + 10,
        database=None,
        deadline=None,
        derandomize=False,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
        verbosity=hypothesis.Verbosity.quiet,
    )
    with _temporary_home(), suppress(NoSuchExample):
        return hypothesis.find(
            _variations(bars, varies_seed), is_failing, settings=settings, random=Random(seed)
        )
    return None


@st.composite
def _variations(draw: st.DrawFn, bars: int, varies_seed: bool) -> Variation:
    # Hypothesis mixes the constants of whichever modules are loaded into its draws, from 100 up.
    # Drawing below that keeps the variations the same whatever else the run has imported.
    digits = st.integers(0, 99)
    seed_step = draw(digits) + 100 * draw(digits) + 10_000 * draw(digits) if varies_seed else 0
    if not bars:
        return Variation(seed_step=seed_step)
    places = st.tuples(digits, digits, digits).map(
        lambda d: (d[0] * 10_000 + d[1] * 100 + d[2]) * bars // 1_000_000
    )
    jitter = draw(st.sampled_from(_JITTERS))
    drops = draw(st.lists(st.tuples(places, st.integers(0, _LONGEST_DROP - 1)), max_size=3))
    gaps = draw(st.lists(st.tuples(places, st.sampled_from(_GAPS)), max_size=3))
    return Variation(
        jitter=jitter,
        jitter_seed=draw(digits) if jitter else 0,
        drops=tuple(sorted((first, min(first + more, bars - 1)) for first, more in drops)),
        gaps=tuple(sorted(gaps)),
        seed_step=seed_step,
    )


@contextmanager
def _temporary_home() -> Iterator[None]:
    """Even with no database, hypothesis keeps caches in a `.hypothesis` folder."""
    home = vars(configuration).get("__hypothesis_home_directory")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        configuration.set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(home)
