"""What holds for every backtester. Each library's file has a subclass."""

import os
import sys
from pathlib import Path

import pytest

from pytest_wickra import report_hash
from pytest_wickra.adapters import adapted
from tests.test_docs import BLOCK, ROOT, run_console

FIXTURE_TEST = """
from pathlib import Path
from crossover import engine
from pytest_wickra import read_table

def backtest(frames, **strategy):
    if len(frames) == 1:
        return engine(strategy, frames["ACME"], 50_000)
    return engine(strategy, None, 50_000, frames)

def test_it(wickra):
    files = sorted(Path("datasets/prices").iterdir())
    frames = {file.name[:4]: read_table(file).to_pandas() for file in files}
    params = {"fast": 5, "slow": 20, "fee": 0.001}
    result = wickra.run(backtest, frames, params, checks=["ledger", "fills", "lookahead"])
    wickra.verify(result, data=frames, name="verified")
"""


class Contract:
    # An edit of the starter that lets it see a later close.
    peek: tuple[str, str]
    # The line on the first trade, once the fee has doubled.
    first_trade: str
    # Of the starter's report, with the names of its metrics but not the library's arithmetic. Users
    # have such reports frozen, so this may change only with the starter or the library.
    stored_form: str
    # For `lookahead`. A slow library takes fewer.
    cuts = 32

    def test_it_pins_and_repeats_in_a_fresh_process(self, starter):
        starter.project.bless().stdout.fnmatch_lines(["1 blessed, 0 unchanged"])
        starter.project.run("--wickra-check=repeat").assert_outcomes(passed=2)

    def test_its_report_keeps_its_form(self, starter):
        report = adapted(starter.result(), released=True)
        report["metrics"] = sorted(report["metrics"])
        assert (digest := report_hash(report)[:16]) == self.stored_form, digest

    def test_its_books_are_right(self, starter):
        starter.assert_books_are_right()

    def test_prices_that_the_case_does_not_have_are_caught(self, starter):
        starter.edit(".to_pandas()", ".to_pandas().mul(1.1)")
        starter.check("ledger,fills").assert_outcomes(failed=2)

    def test_it_passes_lookahead(self, starter):
        starter.check("lookahead", f"--wickra-cuts={self.cuts}").assert_outcomes(passed=1)

    def test_a_peek_is_caught(self, starter):
        starter.edit(*self.peek)
        result = starter.check("lookahead", f"--wickra-cuts={self.cuts}")
        result.stdout.fnmatch_lines(["*the past depends on the future*"])

    def test_a_changed_fee_is_explained(self, starter):
        starter.project.bless()
        starter.edit('"fee": 0.001', '"fee": 0.002', "cases/suite.json")
        starter.project.failure().fnmatch_lines(
            ["  strategy  changed: fee 0.001 → 0.002", "First divergence: bar *", self.first_trade]
        )

    def test_the_fixture_takes_it_with_frames_and_a_capital_of_its_own(self, starter):
        starter.edit(".to_pandas()", "")
        starter.project.write("test_it.py", FIXTURE_TEST)
        summary = starter.project.bless("test_it.py", "--wickra-cuts=2").stdout
        for line in ("2 blessed, *", "ledger: 1 passed", "fills: 1 passed", "lookahead: 1 passed"):
            summary.fnmatch_lines([line])

    @pytest.mark.skipif(os.name == "nt", reason="the manual's commands are for a POSIX shell")
    def test_its_example_in_the_manual(self, starter, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        page = (ROOT / "docs/suites.md").read_text(encoding="utf-8")
        [block] = [block for mark, _, block in BLOCK.findall(page) if mark == "for each library"]
        run_console(block.replace("--for pandas", f"--for {starter.library}"))
