"""What is fuzzed: a file of a project, and the public call that reads it.

Whatever the file holds, the call must return or raise a WickraError.
"""

import json
import shutil
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pytest_wickra import WickraError, WickraWarning, checks, read_candles, read_table, run_suite
from pytest_wickra.market import SimulationManifest

TESTS = Path(__file__).parents[2] / "tests"
PROJECT = TESTS / "released" / "0.2.0"
# Small samples run faster, and more of their mutations hit something that matters.
_LONGEST_SEED = 2000
_VENDORS = ("tardis_trades", "tardis_book_snapshot", "binance_agg_trades", "binance_funding")
_TRADE = {"entry_time": 1704067200, "exit_time": "2024-01-01T00:02:00Z", "side": "long", "qty": 2}
_FILL = {"time": 1704067260, "instrument": "BTC", "qty": -1, "price": 100.5, "fee": 0.1}
_REPORTS = [
    {"trades": [_TRADE | {"entry_price": 100, "exit_price": 101, "pnl": 2}], "equity": [1.5] * 40},
    {"fills": [_FILL], "equity": [{"time": 1704067200, "equity": 1.0}], "positions": {"BTC": [1]}},
    {"metrics": {"final_equity": 2.5}, "returns": {"2024-01-01": 0.1}, "starting_cash": 1},
]
_FEED_FILES = [
    b"7,42000.5,0.25,8,9,1704067200123,true\n",
    b"calc_time,funding_interval_hours,last_funding_rate\n1704067200000,8,0.0001\n",
    b"exchange,symbol,timestamp,local_timestamp,id,side,price,amount\n"
    b"x,BTC,1704067200123456,1704067200123457,1,buy,42000.5,0.25\n",
    b"exchange,symbol,timestamp,local_timestamp,asks[0].price,asks[0].amount,"
    b"bids[0].price,bids[0].amount\nx,BTC,1704067200123456,1704067200123457,2,1,1,1\n",
]


@dataclass(frozen=True)
class Target:
    # Below the project.
    file: str
    read: Callable[[Path], object]
    # Beside the file as the project has it.
    more_seeds: tuple[bytes, ...] = ()

    def seeds(self) -> list[bytes]:
        original = PROJECT / self.file
        return [*self.more_seeds, *([original.read_bytes()] if original.exists() else [])]

    def prepare(self, folder: Path) -> Callable[[bytes], None]:
        """Copies the project there, and gives the function that tries one input on it."""
        shutil.copytree(PROJECT, folder)
        # With every case red, all that the file says is read and explained.
        engine = folder / "pair.py"
        engine.write_bytes(engine.read_bytes().replace(b"SIZE = 3", b"SIZE = 30"))

        def try_input(data: bytes) -> None:
            (folder / self.file).write_bytes(data)
            with suppress(WickraError), warnings.catch_warnings():
                warnings.simplefilter("ignore", WickraWarning)
                self.read(folder / self.file)

        return try_input


def _suite_in(name: str, file: Path) -> None:
    project = next(folder for folder in file.parents if (folder / "pytest.ini").exists())
    run_suite(project / name / "suite.json")


def _vendor_file(file: Path) -> None:
    for vendor in _VENDORS:
        with suppress(WickraError):
            read_table(file, vendor=vendor)


def _checked_report(file: Path) -> None:
    try:
        report = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        return
    candles = read_candles(file.parent / "datasets" / "perp.sim.json")
    for check in (checks.ledger, checks.fills, partial(checks.lookahead, cuts=2)):
        check({}, candles, engine=lambda *_: report)


def _vendors_forms() -> tuple[bytes, ...]:
    files = (path.read_bytes() for path in sorted((TESTS / "datasets" / "forms").iterdir()))
    return tuple(data if b"\0" in data else data[:_LONGEST_SEED] for data in files)


_inline, _files = partial(_suite_in, "inline"), partial(_suite_in, "files")
[_code_record] = PROJECT.glob("inline/suite.frozen/code/*.json")

TARGETS = {
    "candles": Target("prices.csv", read_candles, _vendors_forms()),
    "table": Target("datasets/prices.csv", read_table, _vendors_forms()),
    "vendor": Target("feed.csv", _vendor_file, tuple(_FEED_FILES)),
    "manifest": Target(
        "datasets/perp.sim.json", lambda file: SimulationManifest.from_json(file.read_bytes())
    ),
    "suite": Target("inline/suite.json", _inline),
    "matrix": Target("files/suite.json", _files),
    "strategy": Target("feeds/suite.json", partial(_suite_in, "feeds")),
    "lock": Target("inline/suite.lock.json", _inline),
    "frozen": Target("files/suite.frozen/grid[ratio=0.4,all].json", _files),
    "code": Target(_code_record.relative_to(PROJECT).as_posix(), _inline),
    "pins": Target("datasets/MANIFEST.json", _inline),
    "report": Target(
        "report.json", _checked_report, tuple(json.dumps(each).encode() for each in _REPORTS)
    ),
}
