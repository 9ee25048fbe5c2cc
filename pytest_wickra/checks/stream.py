"""`stream`: a run on the whole series and a run bar by bar give the same bytes."""

from pytest_wickra.checks.backtest import Backtest, difference_lines


def find_problems(backtest: Backtest) -> list[str]:
    engines = backtest.engine.batch_and_stream()
    batch, streamed = (engine.run(backtest.inputs).encoded(backtest.exact) for engine in engines)
    if batch == streamed:
        return []
    return ["bar by bar, the report is not that of a batch run", *difference_lines(batch, streamed)]
