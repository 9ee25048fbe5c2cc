import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_runs_the_corpus_with_no_clone(project, monkeypatch):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", project.path / "dist"]
    subprocess.run(build, cwd=ROOT, check=True)
    [wheel] = project.path.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("site")
        assert {"pytest_wickra/py.typed", "pytest_wickra/explain/page.html"} < {*archive.namelist()}
    monkeypatch.setenv("PYTHONPATH", str(project.path / "site"), prepend=os.pathsep)
    # This edit shows below that it is the wheel's corpus that runs, not the checkout's.
    suite = project.path / "site/pytest_wickra/corpus/cases/suite.json"
    suite.write_bytes(suite.read_bytes().replace(b'"buy-and-hold-01"', b'"from-the-wheel"'))

    done = project.cli("corpus", "reference", "--engine=wickra-stream")
    assert "from-the-wheel" in done.stdout
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "5/5 passed")

    assert project.cli("corpus", "--copy-to=copy").returncode == 0
    project.run_apart("copy/cases/suite.json").assert_outcomes(passed=5)
    assert "exists already" in project.cli("corpus", "--copy-to=copy").stderr
