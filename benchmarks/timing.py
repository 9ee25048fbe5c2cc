"""How every benchmark measures: rivals take turns, so a busy machine slows them all alike."""

import gc
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    peak_mb: float


def cpu_seconds(rivals: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each rival's median CPU time, all threads counted, over interleaved rounds."""
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, rival in rivals.items():
            gc.collect()
            start = time.process_time()
            rival()
            samples[name].append(time.process_time() - start)
    return {name: statistics.median(times) for name, times in samples.items()}


def python_usage(args: Sequence[str], cwd: Path | None = None, exit_code: int = 0) -> Usage:
    """What a fresh `python ARGS` used. Linux and macOS only."""
    # A child's peak starts at its parent's, so a small process in between does the measuring.
    probe = (
        "import resource, subprocess, sys\n"
        "code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode\n"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN)\n"
        "print(code, used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    command = [sys.executable, "-c", probe, sys.executable, *args]
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    code, seconds, peak = subprocess.check_output(command, cwd=cwd, env=environment).split()
    if int(code) != exit_code:
        raise RuntimeError(f"python {' '.join(args)} exited with {int(code)}")
    return Usage(float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10))


def show(label: str, figure: str, detail: str = "") -> None:
    print(f"  {label:<58} {figure:>9}  {detail}".rstrip(), flush=True)


def show_growth(label: str, small: Mapping[str, Usage], large: Mapping[str, Usage]) -> None:
    for step, after in large.items():
        before = small[step]
        show(
            f"{label}, {step}: time and peak memory",
            f"{after.cpu_seconds / before.cpu_seconds:.1f}x {after.peak_mb / before.peak_mb:.1f}x",
            f"{after.cpu_seconds:.1f} s, {after.peak_mb:,.0f} MB",
        )
