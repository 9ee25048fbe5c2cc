"""Runs the manual. Each page gets an empty folder, and its blocks run there in order.

A `python` block is executed. In a `console` block each `$` line is run by a shell. It must fail if
it ends in `# fails`, and else succeed, and the lines under it must appear in its output, where
`...` stands for any text. A block that follows `<!-- file: NAME -->` is saved under that name, and
one that follows `<!-- not run -->` is skipped. One that follows `<!-- needs: LIBRARY -->` is left
to that library's tests, in tests/libraries.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_console(block):
    for session in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, *expected = session.replace("\\\n", "").splitlines()
        done = subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )
        is_to_fail = command.endswith("# fails")
        assert done.returncode == int(is_to_fail), f"$ {command}\n{done.stdout}"
        for line in expected:
            pattern = ".*".join(map(re.escape, line.strip().split("...")))
            assert re.search(pattern, done.stdout), f"$ {command}\nlacks {line!r}:\n{done.stdout}"


@each_page
@pytest.mark.skipif(os.name == "nt", reason="the manual's commands are for a POSIX shell")
@pytest.mark.slow
def test_commands_and_code(page, project, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONUTF8", "1")
    if page.name != "README.md":  # That one meets pytest as it comes.
        monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest -p no:unraisableexception")
    names = {"__name__": "__main__"}
    for directive, language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if directive.startswith("file: "):
            project.write(tmp_path / directive.removeprefix("file: "), block)
        elif directive:
            assert directive == "not run" or directive.startswith("needs: ")
        elif language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "console":
            run_console(block)


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
