"""`repeat`: the report depends on the case alone, not on the process or on what it ran before."""

import time

from pytest_wickra.checks.subject import Subject, difference_lines
from pytest_wickra.compare import canonical_form

# A fresh process gets the engine's timeout, and this many times what a run takes here.
_SLOWDOWN_ALLOWED = 20
# A set of two has either order under a seed, so it takes several to see both. They are fixed, so
# that the verdict does not depend on the seed of this process. Any eight would miss one pair in
# 128; these miss none among forty common tickers and words.
HASH_SEEDS = (1, 2, 3, 4, 10, 12, 16, 18)


def find_problems(backtest: Subject) -> list[str]:
    engine, inputs = backtest.engine, backtest.inputs
    first = canonical_form(engine.run(inputs), backtest.rules)
    start = time.monotonic()
    second = canonical_form(engine.run(inputs), backtest.rules)
    timeout = engine.spec.timeout + _SLOWDOWN_ALLOWED * (time.monotonic() - start)
    if second != first:
        return [
            "a second run gives another report",
            *difference_lines(first, second),
            "Suspect unseeded random numbers, the clock, or state kept between runs.",
        ]
    for seed in HASH_SEEDS if engine.may_use_hash_seed else HASH_SEEDS[:1]:
        fresh = backtest.fresh_process.run(engine, inputs, backtest.rules, timeout, seed)
        if fresh != first:
            return [
                f"a fresh process with PYTHONHASHSEED={seed} gives another report",
                *difference_lines(first, fresh),
                "Suspect the order of a set, hash(), or state left by an earlier case or by a "
                "fixture.",
            ]
    return []
