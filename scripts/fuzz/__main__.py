"""Coverage-guided fuzzing of all that reads a user's files, with atheris.

    python scripts/dev.py fuzz [--runs N] [TARGET...]

An input that crashes or hangs is kept as `.fuzz/TARGET/crash-*` or `timeout-*`. Later runs go on
from the inputs in `.fuzz/TARGET/corpus`.
"""

import argparse
import multiprocessing
import pkgutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from random import Random

import atheris

from scripts.fuzz.mutate import with_one_value_changed

with atheris.instrument_imports(include=["pytest_wickra"]):
    import pytest_wickra

    # The package loads much of itself only when it is needed, which would escape this.
    for module in pkgutil.walk_packages(pytest_wickra.__path__, "pytest_wickra."):
        if module.name.split(".")[1] not in ("__main__", "cli", "plugin", "strategies"):
            import_module(module.name)

from scripts.fuzz.targets import TARGETS

OUTPUT = Path(__file__).parents[2] / ".fuzz"


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    random = Random(seed)
    changed = with_one_value_changed(data, random) if random.random() < 0.7 else None
    return bytes(changed or atheris.Mutate(data, max_size))[:max_size]


def fuzz(name: str, runs: int, scratch: Path) -> None:
    """libFuzzer ends the process."""
    target, corpus = TARGETS[name], OUTPUT / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    # With libFuzzer's own limits the process would end in C, where pyarrow's threads hang it.
    flags = [f"-atheris_runs={runs}", "-timeout=30", "-max_len=16384", "-verbosity=0"]
    flags.append(f"-artifact_prefix={corpus.parent}/")
    try_input = target.prepare(scratch / name)
    atheris.Setup([name, str(corpus), *flags], try_input, custom_mutator=mutate)
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(prog="dev.py fuzz")
    parser.add_argument("--runs", type=int, default=10_000, help="for each target")
    parser.add_argument("names", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    options = parser.parse_args()
    if unknown := set(options.names) - TARGETS.keys():
        parser.error(f"{min(unknown)} is none of {', '.join(TARGETS)}")
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names or TARGETS:
            print(f"== {name}", flush=True)
            arguments = name, options.runs, Path(scratch)
            process = multiprocessing.get_context("fork").Process(target=fuzz, args=arguments)
            process.start()
            process.join()
            if process.exitcode:
                failed.append(name)
    sys.exit(f"found a fault: {', '.join(failed)}" if failed else 0)


main()
