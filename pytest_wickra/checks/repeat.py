"""`repeat` and `stream`: the report depends on the case alone, and not on how it is run."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import islice

from pytest_wickra.checks.subject import Subject
from pytest_wickra.comparison import repeats, snapshot_of
from pytest_wickra.errors import EngineError, WickraError
from pytest_wickra.explain.words import change_phrase
from pytest_wickra.model import Inputs
from pytest_wickra.report.diff.differences import differences
from pytest_wickra.report.rules import Rules
from pytest_wickra.report.snapshot import Snapshot
from pytest_wickra.run import Engine
from pytest_wickra.run.worker import WorkerError, call_fresh

# A fresh process gets the engine's timeout, and this many times what a run takes here.
_SLOWDOWN_ALLOWED = 20
# A set of two has either order under a seed, so it takes several to see both. They are fixed, so
# that the verdict does not depend on the seed of this process. Any eight would miss one pair in
# 128; these miss none among forty common tickers and words.
HASH_SEEDS = (1, 2, 3, 4, 10, 12, 16, 18)
_MOST_DIFFERENCES = 4


def stream_problems(subject: Subject) -> list[str]:
    """A run on the whole series and a run bar by bar give the same bytes."""
    engines = subject.engine.batch_and_stream()
    batch, streamed = (snapshot_of(each.run(subject.inputs), subject.rules) for each in engines)
    if repeats(batch, streamed, subject.rules):
        return []
    return ["bar by bar, the report is not that of a batch run", *_differences(batch, streamed)]


def repeat_problems(subject: Subject) -> list[str]:
    """Neither the process nor what it ran before has a say."""
    engine, inputs = subject.engine, subject.inputs
    first = snapshot_of(engine.run(inputs), subject.rules)
    start = time.monotonic()
    second = snapshot_of(engine.run(inputs), subject.rules)
    timeout = engine.spec.timeout + _SLOWDOWN_ALLOWED * (time.monotonic() - start)
    if not repeats(first, second, subject.rules):
        return [
            "a second run gives another report",
            *_differences(first, second),
            "Suspect unseeded random numbers, the clock, or state kept between runs.",
        ]
    for seed in HASH_SEEDS if engine.may_use_hash_seed else HASH_SEEDS[:1]:
        fresh = _in_a_fresh_process(subject, timeout, seed)
        if not repeats(first, fresh, subject.rules):
            return [
                f"a fresh process with PYTHONHASHSEED={seed} gives another report",
                *_differences(first, fresh),
                "Suspect the order of a set, hash(), or state left by an earlier case or by a "
                "fixture.",
            ]
    return []


def _in_a_fresh_process(subject: Subject, timeout: float, hash_seed: int) -> Snapshot:
    engine = subject.engine
    task = partial(_canonical_report, engine.factory(), subject.inputs, subject.rules, hash_seed)
    libraries = [__name__, *(name for name in engine.libraries if name in sys.modules)]
    # A command takes its seed from the environment, so one worker can start it under any.
    own_seed = hash_seed if engine.runs_user_code else HASH_SEEDS[0]
    try:
        return call_fresh(task, timeout, own_seed, libraries)
    except WorkerError as error:
        raise EngineError(f"a fresh process {error}") from None
    except WickraError as error:
        raise EngineError(f"in a fresh process, {error}") from None


def _canonical_report(
    make_engine: Callable[[], Engine], inputs: Inputs, rules: Rules, hash_seed: int
) -> Snapshot:
    os.environ["PYTHONHASHSEED"] = str(hash_seed)
    with closing(make_engine()) as engine:
        return snapshot_of(engine.run(inputs), rules)


def _differences(old: Snapshot, new: Snapshot) -> list[str]:
    """Where two canonical reports differ: the first few places, indented."""
    found = differences(old.tree(), new.tree())
    return [
        f"  {change_phrase((each.first or each).as_change(), with_percent=False)}"
        for each in islice(found, _MOST_DIFFERENCES)
    ]
