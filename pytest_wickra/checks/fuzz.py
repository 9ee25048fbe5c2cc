"""`--wickra-fuzz`: a case's limits and checks, on the smallest variation that fails them."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from random import Random

import hypothesis
import msgspec
import numpy as np
from hypothesis import configuration
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from pytest_wickra.checks import run_check
from pytest_wickra.checks.subject import CheckResult, Subject
from pytest_wickra.data.candles import Candles
from pytest_wickra.errors import EngineError, ReportError, WickraError
from pytest_wickra.model import Inputs
from pytest_wickra.report.limits import broken_limits
from pytest_wickra.settings import CheckOptions

_BASIS_POINT = 1e-4
_SEED = re.compile(r"seed=\+(\d{1,9})")
_JITTER = re.compile(r"jitter=(\d{1,4})bp@(\d{1,9})")
_DROP = re.compile(r"drop=(\d{1,9})(?:-(\d{1,9}))?")
_GAP = re.compile(r"gap=([+-]?\d{1,4})bp@(\d{1,9})")

# In basis points. Shrinking moves towards the front.
_JITTERS = (0, 1, 5, 10, 25, 50, 100)
_GAPS = (10, -10, 50, -50, 100, -100, 200, -200, 500, -500, 1000, -1000, 2000, -2000)
_LONGEST_DROP = 10
_MOST_TRIED_IN_SHRINKING = 150


@dataclass(frozen=True)
class Variation:
    """A small change to candles, with a text form that can be given on a command line.

    Bars are numbered as in the unchanged series.
    """

    # Every price moves by up to this many basis points.
    jitter: int = 0
    jitter_seed: int = 0
    # The first and the last bar of each run that is left out.
    drops: tuple[tuple[int, int], ...] = ()
    # A bar, and the basis points by which all prices jump at its open.
    gaps: tuple[tuple[int, int], ...] = ()
    # Added to the seed of every manifest that the case reads, before any other change.
    seed_step: int = 0

    def __str__(self) -> str:
        parts = [f"seed=+{self.seed_step}"] if self.seed_step else []
        parts += [f"jitter={self.jitter}bp@{self.jitter_seed}"] if self.jitter else []
        parts += [f"drop={a}" if a == b else f"drop={a}-{b}" for a, b in self.drops]
        parts += [f"gap={size:+}bp@{bar}" for bar, size in self.gaps]
        return ",".join(parts) or "none"

    @classmethod
    def parse(cls, text: str) -> "Variation":
        jitter, seed, drops, gaps, seed_step = 0, 0, [], [], 0
        for part in [] if text == "none" else text.split(","):
            if match := _SEED.fullmatch(part):
                seed_step = int(match[1])
            elif match := _JITTER.fullmatch(part):
                jitter, seed = int(match[1]), int(match[2])
            elif match := _DROP.fullmatch(part):
                drops.append((int(match[1]), int(match[2] or match[1])))
            elif match := _GAP.fullmatch(part):
                gaps.append((int(match[2]), int(match[1])))
            else:
                raise WickraError(
                    f"{part!r} is no variation; one reads like jitter=25bp@7,drop=3-5,gap=-500bp@12"
                )
        return cls(jitter, seed, tuple(drops), tuple(gaps), seed_step)

    @property
    def changes_candles(self) -> bool:
        return bool(self.jitter or self.drops or self.gaps)

    def fits(self, bars: int) -> bool:
        """Whether each of its parts changes a series of this length."""
        spans = [*self.drops, *((bar, bar) for bar, _ in self.gaps)]
        has_its_bars = all(first <= last and first < bars for first, last in spans)
        return has_its_bars and (bars > 0 or not self.jitter)

    def apply(self, candles: Candles) -> Candles:
        """Made with + and * from raw random bits, so it is the same on every platform."""
        prices = np.stack([candles.open, candles.high, candles.low, candles.close])
        if self.jitter:
            bits = np.random.PCG64(self.jitter_seed).random_raw(prices.size) >> np.uint64(11)
            moves = bits.reshape(-1, 4).T * 2.0**-52 - 1
            prices *= 1 + moves * (self.jitter * _BASIS_POINT)
            prices[1], prices[2] = prices.max(axis=0), prices.min(axis=0)
        for bar, size in self.gaps:
            prices[:, bar:] *= 1 + size * _BASIS_POINT
        is_kept = np.ones(len(candles), dtype=bool)
        for first, last in self.drops:
            is_kept[first : last + 1] = False
        is_kept[0] |= not is_kept.any()
        varied = Candles(candles.time, prices[0], prices[1], prices[2], prices[3], candles.volume)
        return varied[is_kept]


def fuzz(
    subject: Subject, case_id: str, options: CheckOptions, reseeded: Callable[[int], Inputs]
) -> tuple[CheckResult, Variation]:
    """The result, and the variation that a failure is on.

    `reseeded` gives the inputs with a number added to the seed of each manifest among them.
    """
    names = options.names(subject.rules.history)
    if not names and not subject.rules.limits:
        reason = "nothing to fuzz: the case has no limits, and --wickra-check names no check"
        return CheckResult("skipped", reason), Variation()
    inputs = subject.inputs
    has_manifest = any(map(_is_manifest, [inputs.dataset_ref, *inputs.table_refs.values()]))
    if (inputs.tables or inputs.candles is None) and not has_manifest:
        reason = "fuzzing varies `data` only by the seed of a manifest, and the case has none"
        return CheckResult("skipped", reason), Variation()
    # Candles that are changed alone would no longer fit the tables beside them.
    bars = 0 if inputs.tables or inputs.candles is None else len(inputs.candles)
    results: dict[Variation, CheckResult] = {}

    def fails(variation: Variation) -> bool:
        varied = reseeded(variation.seed_step) if variation.seed_step else inputs
        if variation.changes_candles and varied.candles is not None:
            varied = msgspec.structs.replace(varied, candles=variation.apply(varied.candles))
        results[variation] = _judge(replace(subject, inputs=varied), names)
        return results[variation].status == "failed"

    if options.variation:
        given = Variation.parse(options.variation)
        if (given.seed_step and not has_manifest) or not given.fits(bars):
            raise WickraError(f"the variation {given} does not apply to the data of this case")
        failing = given if fails(given) else None
    else:
        seed = f"{options.fuzz_seed} {case_id}"
        failing = smallest_failing(fails, bars, options.fuzz_examples, seed, has_manifest)
    if failing is None:
        # A pass on the case's own data says nothing about its variations.
        varied = [result for each, result in results.items() if each != Variation()]
        judged = varied or [results[Variation()]]
        return (CheckResult("passed") if any(judged) else judged[0]), Variation()
    data = "its own data" if failing == Variation() else f"the variation {failing}"
    return CheckResult("failed", f"fails on {data}\n{results[failing].message}"), failing


def _is_manifest(ref: str) -> bool:
    return ref.endswith(".sim.json") or ".sim.json#" in ref


def _judge(subject: Subject, checks: tuple[str, ...]) -> CheckResult:
    """The first failure among the limits and the checks; skipped if none of them applies."""
    limits, reasons = subject.rules.limits, []
    try:
        if limits and (breaches := broken_limits(subject.view.report, limits)):
            return CheckResult("failed", "\n".join(breaches))
        for name in checks:
            result = run_check(name, subject)
            if result.status == "failed":
                return CheckResult("failed", f"{name}: {result.message}")
            if result.status == "skipped":
                reasons.append(f"{name}: {result.message}")
    except (EngineError, ReportError) as error:
        return CheckResult("failed", f"could not run: {error}")
    if limits or len(reasons) < len(checks):
        return CheckResult("passed")
    return CheckResult("skipped", "; ".join(reasons))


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
