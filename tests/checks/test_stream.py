import pytest
import wickra_backtest

from pytest_wickra import checks


@pytest.mark.parametrize("engine", ["wickra", "wickra-stream"])
def test_the_real_engine_passes(walk, crossover, engine):
    assert checks.stream(crossover, walk(), engine=engine)


def test_a_release_that_streams_otherwise_is_caught(walk, crossover, monkeypatch):
    step = wickra_backtest.StreamingBacktest.step
    monkeypatch.setattr(
        wickra_backtest.StreamingBacktest,
        "step",
        lambda self, open_, *rest: step(self, round(open_, 2), *rest),
    )
    result = checks.stream(crossover, walk())
    assert result.message.startswith("bar by bar, the report is not that of a batch run\n  equity[")


def test_a_function_is_compared_with_its_stream_attribute(walk, crossover, tampered):
    engine = tampered()
    assert "no `stream` attribute" in checks.stream(crossover, walk(), engine=engine).message
    engine.stream = tampered()
    assert checks.stream(crossover, walk(), engine=engine)
    engine.stream = tampered(lambda report: report.update(fees_paid=0))
    assert "\n  fees_paid " in checks.stream(crossover, walk(), engine=engine).message


def test_a_command_is_skipped(walk):
    assert checks.stream({}, walk(), engine="cmd:never-started").status == "skipped"
