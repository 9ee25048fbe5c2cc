"""Runs the manual. Each page gets an empty folder, and its blocks run there in order.

A `python` block is executed. In a `console` block each `$` line is run by a shell. It must fail if
it ends in `# fails`, and else succeed, and the lines under it must appear in its output, where
`...` stands for any text. A block that follows `<!-- file: NAME -->` is saved under that name, and
one that follows `<!-- not run -->` is skipped. One that follows `<!-- from the guide -->` must be
an excerpt of a block that runs there, and tests/libraries repeats `<!-- for each library -->`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_wickra.bless import KINDS
from pytest_wickra.data.options import OPTION_NAMES
from pytest_wickra.market import PRESETS
from pytest_wickra.plugin.fixture import Wickra
from pytest_wickra.settings import CHECK_NAMES
from pytest_wickra.suite.model import Case
from tests.released.test_public_surface import COMMANDS, FLAGS, INI_KEYS, NAMES, outline

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# What a reader gets through in one sitting.
MOST_WORDS = 16_000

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
    # An edit of the same size within a second would otherwise run the old bytecode.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Ann")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "ann@example.com")
    if page.name != "README.md":  # That one meets pytest as it comes.
        monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest -p no:unraisableexception")
    names = {"__name__": "__main__"}
    for directive, language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if directive.startswith("file: "):
            project.write(tmp_path / directive.removeprefix("file: "), block)
        elif directive not in ("", "for each library"):
            assert directive in ("not run", "from the guide")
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


def test_the_readme_shows_what_the_guide_runs():
    guide = BLOCK.findall((ROOT / "docs/guide.md").read_text("utf-8"))
    executed = "".join(block for directive, _, block in guide if directive != "not run")
    readme = BLOCK.findall(PAGES[0].read_text("utf-8"))
    excerpts = [block for directive, _, block in readme if directive == "from the guide"]
    assert excerpts
    assert [block for block in excerpts if block not in executed] == []


def test_the_manual_stays_short():
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES) <= MOST_WORDS


def public_names():
    """test_public_surface.py holds its lists to what the package really has."""
    yield from (*FLAGS, *INI_KEYS, *COMMANDS, *OPTION_NAMES, *KINDS, *CHECK_NAMES, *PRESETS)
    yield from (*Case.__struct_fields__, "matrix", "expected", "expected_hash")
    yield from ("cases", "name", "engine", "datasets", "storage")
    for flag in re.findall(r"-[\w-]+", " ".join(COMMANDS.values())):
        if flag.lstrip("-").replace("-", "_") not in OPTION_NAMES:
            yield flag
    outlines = [outline(Wickra.run), outline(Wickra.verify)]
    for module, names in NAMES.items():
        yield from (module.rpartition(".")[2], *names)
        outlines += names.values()
    for text in outlines:
        yield from set(re.findall(r"(?:^|[( ])([a-z]\w*)", text)) - {"self"}


def test_every_public_name_is_in_the_manual():
    text = "".join(page.read_text("utf-8") for page in PAGES if page.name != "architecture.md")
    code = [block for *_, block in BLOCK.findall(text)]
    code += re.findall(r"`([^`]+)`", BLOCK.sub("", text))
    assert set(public_names()) - set(re.findall(r"[\w-]+", " ".join(code))) == set()
