"""A case with books and trades from a manifest, against the engine alone on ready text."""

import json
import tempfile
from pathlib import Path

import wickra_backtest

from benchmarks.timing import cpu_seconds, python_usage, show
from benchmarks.workloads import PYTEST
from pytest_wickra import read_candles, read_table, run_suite
from pytest_wickra.engines import EnginePool
from pytest_wickra.model import Inputs
from pytest_wickra.settings.engine_spec import EngineSpec
from pytest_wickra.wickra.feeds import Alignment, batch_request

STRATEGY = {
    "symbol": "SIM",
    "timeframe": "1m",
    "indicators": {
        "flow": {"type": "TradeImbalance", "params": [50]},
        "book": {"type": "OrderBookImbalanceFull", "params": []},
    },
    "entry": {"all": [{"gt": ["flow", 0.2]}, {"gt": ["book", 0]}]},
    "exit": {"lt": ["flow", 0]},
    "sizing": {"type": "fixed_fraction", "fraction": 0.9},
}
DATA = {name: f"m.sim.json#{name}" for name in ("trades", "books")}


def main() -> None:
    for bars in (4_200, 42_000):
        with tempfile.TemporaryDirectory() as folder:
            _measure(Path(folder), bars)


def _measure(folder: Path, bars: int) -> None:
    manifest = {"symbol": "SIM", "seed": 1, "duration_seconds": 60 * bars}
    (folder / "m.sim.json").write_text(json.dumps(manifest), encoding="utf-8")
    tables = {name: read_table(folder / ref) for name, ref in DATA.items()}
    inputs = Inputs(STRATEGY, read_candles(folder / "m.sim.json"), tables=tables)
    engine = EnginePool().get(EngineSpec())
    case = {"id": "flow", "strategy": STRATEGY, "dataset_ref": "m.sim.json", "data": DATA}
    suite = folder / "suite.json"
    suite.write_text(json.dumps({"cases": [case]}), encoding="utf-8")
    python_usage([*PYTEST, "suite.json", "--wickra-bless"], cwd=folder)
    text = batch_request(Alignment.of(inputs), json.dumps(STRATEGY), inputs.capital)

    def whole_case() -> None:
        if run_suite(suite, folder).failed:
            raise RuntimeError("the case is red")

    seconds = cpu_seconds(
        {
            "engine": lambda: wickra_backtest._wickra_backtest.run_json(text),
            "the whole case, simulation included": whole_case,
            "a run on tables that are at hand": lambda: engine.run(inputs).canonical,
        },
        rounds=7,
    )
    alone = seconds.pop("engine")
    for name, used in seconds.items():
        show(f"{bars:,} bars: {name}", f"{used / alone:.1f}x", f"{used / bars * 1e6:.0f} us a bar")
