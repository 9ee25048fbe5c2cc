"""Runs cases against drivers through pytest, and compares their hashes."""

import json
import subprocess
import sys
from pathlib import Path

from scripts.dev import ROOT
from scripts.languages.build import BUILD, environment

REFERENCE = [ROOT / "cases" / "suite.json"]
# Side feeds are aligned with the candles by the plugin, which a driver would have to reimplement.
CANDLE_SUITES = [
    path for path in sorted(ROOT.glob("cases/*/suite.json")) if path.parent.name != "feeds"
]

# By case. Empty where it gave no report, or one that should be green and is not.
Hashes = dict[str, str]


def run_matrix(
    commands: dict[str, str], suites: list[Path], is_frozen_release: bool
) -> dict[str, Hashes]:
    """On another release than the corpus was frozen with, Python has red cases too."""
    findings = BUILD / "findings.json"
    findings.unlink(missing_ok=True)
    engines = "\n".join(f"{name} = cmd:{command}" for name, command in commands.items())
    arguments = [
        *(sys.executable, "-m", "pytest", "--quiet", "--tb=no", "-rN", *map(str, suites)),
        *("-o", f"wickra_engines={engines}", *(f"--wickra-engine={name}" for name in commands)),
        *("--wickra-engine-timeout=600", f"--wickra-json={findings}"),
    ]
    output = None if is_frozen_release else subprocess.DEVNULL
    code = subprocess.call(arguments, cwd=ROOT, env=environment(), stdout=output)
    if code not in (0, 1):
        sys.exit(f"pytest ended with exit code {code}")
    hashes: dict[str, Hashes] = {name: {} for name in commands}
    for case in json.loads(findings.read_bytes())["cases"]:
        counts = not is_frozen_release or case["status"] in ("reproduced", "tolerated")
        hashes[case["engine"]][f"{case['suite']}::{case['id']}"] = case["hash"] if counts else ""
    return hashes


def differing_cases(hashes: Hashes, python: Hashes) -> list[str]:
    """Two errors are not the same bytes."""
    return [case for case in python if not python[case] or hashes.get(case) != python[case]]
