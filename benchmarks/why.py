"""How many reruns `--wickra-why` takes, as the changes and the red cases grow."""

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import Usage, python_usage, show

TEST = """import pytest, rules
@pytest.mark.parametrize("n", range({cases}))
def test_case(wickra, n):
    wickra.verify({{"pnl": n + sum(getattr(rules, f"step{{i}}")() for i in range({changes}))}})
"""


def write_rules(folder: Path, values: list[str]) -> None:
    steps = (f"def step{number}(): return {value}\n" for number, value in enumerate(values))
    (folder / "rules.py").write_text("".join(steps), encoding="utf-8")


def measure(changes: int, cases: int) -> tuple[int, Usage]:
    """The first case's reruns, and what the whole run used. One change is the cause."""
    with TemporaryDirectory() as name:
        folder, pytest = Path(name), ["-m", "pytest", "-p", "no:hypothesispytest"]
        test = TEST.format(cases=cases, changes=changes)
        (folder / "test_cases.py").write_text(test, encoding="utf-8")
        write_rules(folder, ["1"] * changes)
        python_usage([*pytest, "--wickra-bless"], folder)
        git = ["git", "-c", "user.name=B", "-c", "user.email=b@example.invalid"]
        for arguments in ["init"], ["add", "--all"], ["commit", "--message", "Bless"]:
            subprocess.run([*git, *arguments], cwd=folder, check=True, capture_output=True)
        write_rules(folder, ["0 + 2" if n == changes // 3 else "0 + 1" for n in range(changes)])
        usage = python_usage([*pytest, "--wickra-why", "--wickra-json=why.json"], folder, 1)
        proofs = [case["why"] for case in json.loads((folder / "why.json").read_bytes())["cases"]]
    assert all(
        [each["name"] for each in why["causes"]] == [f"rules.step{changes // 3}"] for why in proofs
    )
    return proofs[0]["reruns"], usage


def main() -> None:
    reruns, one = measure(10, 1)
    show("one cause among 10 changes: reruns", str(reruns))
    show("one cause among 100 changes: reruns", str(measure(100, 1)[0]))
    many = measure(10, 50)[1]
    show(
        "50 red cases with one cause, against one: time",
        f"{many.cpu_seconds / one.cpu_seconds:.1f}x",
    )
