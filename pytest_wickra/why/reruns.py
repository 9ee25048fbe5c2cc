"""Reruns of red cases, each in a new pytest on the copy. `plugin/rerun.py` is the other end."""

import os
import pickle
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from pytest_wickra.code.tracer import Value
from pytest_wickra.errors import WickraError
from pytest_wickra.outcome import Outcome
from pytest_wickra.run.process_group import start_group
from pytest_wickra.support.secrets import without_secrets
from pytest_wickra.why.edits import Edit
from pytest_wickra.why.past import OLD_STRATEGY, Past
from pytest_wickra.why.workspace import Workspace

# A rerun hangs once it has taken this many times as long as the first, and some seconds more.
_SLOWER, _SLOWER_IF_TRACED, _SPARE_SECONDS = 4, 20, 10
_MOST_HANGS = 5
_KEY_AND_OUTCOME = msgspec.json.Decoder(tuple[str, Outcome])


@dataclass(frozen=True)
class Invocation:
    """The pytest run that is to be repeated."""

    arguments: Sequence[str]
    folder: Path
    rootdir: Path
    seconds: float
    cache: Path | None
    show_progress: Callable[[str], None]


class Job(msgspec.Struct):
    arguments: list[str]
    import_path: list[str]
    root: str
    copy: str
    # The suite or test module, and the id, under today's name and a former one: the case's key.
    cases: dict[str, dict[str, str]]
    with_old_strategy: bool
    # From the root: those that differ between the copy and the project.
    undone_files: list[str]
    outcomes_file: str
    secrets_file: str
    trace_file: str | None


class Reruns:
    """Each set of undone edits is run once for a case."""

    def __init__(self, invocation: Invocation, root: Path, scratch: Path) -> None:
        # By a case's key: how many reruns it has been part of.
        self.counts = Counter[str]()
        # Those in the parameters of any rerun, old or new. A hunk or a value may repeat them.
        self.secrets: set[str] = set()
        self._invocation, self._root, self._scratch = invocation, root, scratch
        self._known: dict[tuple[frozenset[Edit], str], Outcome] = {}
        self._seconds: float | None = None
        self._started = self._hangs = 0

    @cached_property
    def _workspace(self) -> Workspace:
        return Workspace(self._root, self._scratch)

    def outcome(self, past: Past, undone: Collection[Edit], cases: Sequence[Outcome]) -> Outcome:
        """That of the first case. The others run with it, since they are asked for next."""
        state = frozenset(undone)
        if (state, cases[0].key) not in self._known:
            missing = [case for case in cases if (state, case.key) not in self._known]
            outcomes, _ = self.run(past, undone, missing)
            self._known |= {(state, key): each for key, each in outcomes.items()}
        return self._known[state, cases[0].key]

    def run(
        self, past: Past, undone: Collection[Edit], cases: Sequence[Outcome], traced: bool = False
    ) -> tuple[dict[str, Outcome], list[Value]]:
        """By key. The first case has an outcome even if the process gave none."""
        self._started += 1
        self.counts.update(case.key for case in cases)
        others = f" and {len(cases) - 1:,} more" if cases[1:] else ""
        self._invocation.show_progress(
            f"rerun {self._started}: {cases[0].id}{others}, "
            f"with {len(undone):,} of {len(past.edits):,} changes undone{', traced' * traced}"
        )
        self._workspace.reset(past.contents(undone))
        wheels = [str(past.wheels[edit.name]) for edit in undone if edit.kind == "package"]
        job = self._job(cases, wheels, undone, traced)
        ending = self._start(job, wheels)
        outcomes = dict(map(_KEY_AND_OUTCOME.decode, _lines(job.outcomes_file)))
        self.secrets.update(*map(msgspec.json.decode, _lines(job.secrets_file)))
        outcomes.setdefault(cases[0].key, cases[0].error(ending))
        trace = Path(job.trace_file).read_bytes() if job.trace_file else b""
        return outcomes, pickle.loads(trace) if trace else []

    def _job(
        self, cases: Sequence[Outcome], wheels: list[str], undone: Collection[Edit], traced: bool
    ) -> Job:
        translate, invocation = self._workspace.translate, self._invocation
        wanted: dict[str, dict[str, str]] = {}
        for case in cases:
            names = filter(None, [case.name, case.former_id])
            wanted.setdefault(case.suite, {}).update(dict.fromkeys(names, case.key))
        outcomes, secrets, trace = (
            self._scratch / name for name in ("outcomes", "secrets", "trace")
        )
        for file in outcomes, secrets, trace:
            file.write_bytes(b"")
        own = [f"--rootdir={invocation.rootdir}", f"--basetemp={self._scratch / 'temp'}"]
        own.append("--assert=plain")  # Or pytest warns that it finds this plugin imported.
        if invocation.cache:  # Or else pytest may not know that key.
            own += ["-o", f"cache_dir={self._scratch / 'cache'}"]
        # Ours come last, to prevail; but what follows `--` is no flag.
        arguments = list(invocation.arguments)
        end = arguments.index("--") if "--" in arguments else len(arguments)
        arguments[end:end] = own
        import_path = [
            translate(os.path.abspath(each)) if os.path.exists(each or ".") else each
            for each in map(str, sys.path)
        ]
        return Job(
            arguments=[translate(each) for each in arguments],
            import_path=wheels + import_path,
            root=str(self._workspace.root),
            copy=str(self._workspace.copy),
            cases=wanted,
            with_old_strategy=OLD_STRATEGY in undone,
            undone_files=[edit.file for edit in undone if edit.file],
            outcomes_file=str(outcomes),
            secrets_file=str(secrets),
            trace_file=str(trace) if traced else None,
        )

    def _start(self, job: Job, wheels: list[str]) -> str:
        """Runs it to its end, and says why it may have left a case without an outcome."""
        translate = self._workspace.translate
        environment = {name: translate(value) for name, value in os.environ.items()}
        python_path = filter(None, [*wheels, environment.get("PYTHONPATH")])
        environment["PYTHONPATH"] = os.pathsep.join(python_path)
        # Bytecode would outlive an edit that keeps a file's size.
        environment |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONIOENCODING": "utf-8"}
        folder = Path(translate(str(self._invocation.folder)))
        folder.mkdir(parents=True, exist_ok=True)
        slower = _SLOWER_IF_TRACED if job.trace_file or not self._seconds else _SLOWER
        usual = self._seconds or self._invocation.seconds + _SPARE_SECONDS
        limit = _SPARE_SECONDS + slower * usual
        command = [sys.executable, "-P", "-m", "pytest_wickra.plugin.rerun"]
        start = time.monotonic()
        child, kill_group = start_group(command, folder, environment, subprocess.STDOUT)
        with child:
            try:
                output, _ = child.communicate(msgspec.json.encode(job), timeout=limit)
            except subprocess.TimeoutExpired:
                self._hangs += 1
                if self._hangs >= _MOST_HANGS:
                    raise WickraError("too many of them hang; bless in smaller steps") from None
                return f"it did not end within {limit:.0f} s"
            finally:
                kill_group()
        self._seconds = self._seconds or time.monotonic() - start
        lines = output.decode(errors="replace").strip().splitlines()
        raised = [line[1:].strip() for line in lines if line.startswith("E   ")]
        last_words = (raised or lines or [f"exit code {child.returncode}"])[-1].strip("= ")
        return f"it gave no result ({without_secrets(last_words)})"


def _lines(file: str) -> list[bytes]:
    """Without a last one that a killed process has left unfinished."""
    return Path(file).read_bytes().split(b"\n")[:-1]
