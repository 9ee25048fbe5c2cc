"""`--wickra-fuzz`: a case's limits and checks, on variations of its data."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from pytest_wickra.checks.backtest import Backtest, CheckResult
from pytest_wickra.checks.run import run_check
from pytest_wickra.checks.variation import Variation
from pytest_wickra.compare.limits import broken_limits
from pytest_wickra.errors import EngineError, ReportError, WickraError
from pytest_wickra.inputs import Inputs
from pytest_wickra.settings import CheckOptions
from pytest_wickra.suite.model import Case, Limit


def fuzz(
    backtest: Backtest, case: Case, options: CheckOptions, reseeded: Callable[[int], Inputs]
) -> tuple[CheckResult, Variation]:
    """The result, and the variation that a failure is on.

    `reseeded` gives the inputs with a number added to the seed of each manifest among them.
    """
    if not options.names and not case.limits:
        reason = "nothing to fuzz: the case has no limits, and --wickra-check names no check"
        return CheckResult("skipped", reason), Variation()
    inputs = backtest.inputs
    has_manifest = any(map(_is_manifest, [inputs.dataset_ref, *inputs.table_refs.values()]))
    if inputs.tables and not has_manifest:
        reason = "fuzzing varies `data` only by the seed of a manifest, and the case has none"
        return CheckResult("skipped", reason), Variation()
    # Candles that are changed alone would no longer fit the tables beside them.
    bars = 0 if inputs.tables else len(backtest.candles)
    results: dict[Variation, CheckResult] = {}

    def fails(variation: Variation) -> bool:
        varied = backtest
        if variation.seed_step:
            varied = replace(varied, inputs=reseeded(variation.seed_step))
        if variation.changes_candles:
            varied = varied.on(variation.apply(varied.candles))
        results[variation] = _judge(varied, case.limits, options.names)
        return results[variation].status == "failed"

    if options.variation:
        given = Variation.parse(options.variation)
        if (given.seed_step and not has_manifest) or not given.fits(bars):
            raise WickraError(f"the variation {given} does not apply to the data of this case")
        failing = given if fails(given) else None
    else:
        from pytest_wickra.checks.variation_search import smallest_failing

        seed = f"{options.fuzz_seed} {case.id}"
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


def _judge(backtest: Backtest, limits: Mapping[str, Limit], checks: tuple[str, ...]) -> CheckResult:
    """The first failure among the limits and the checks; skipped if none of them applies."""
    reasons = []
    try:
        if limits and (breaches := broken_limits(backtest.view.report, limits)):
            return CheckResult("failed", "\n".join(breaches))
        for name in checks:
            result = run_check(name, backtest)
            if result.status == "failed":
                return CheckResult("failed", f"{name}: {result.message}")
            if result.status == "skipped":
                reasons.append(f"{name}: {result.message}")
    except (EngineError, ReportError) as error:
        return CheckResult("failed", f"could not run: {error}")
    if limits or len(reasons) < len(checks):
        return CheckResult("passed")
    return CheckResult("skipped", "; ".join(reasons))
