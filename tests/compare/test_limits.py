import pytest


@pytest.mark.parametrize(
    ("path", "limit", "line"),
    [
        ("metrics.num_trades", {"min": 50}, "metrics.num_trades is 7, below its min of 50"),
        ("trades[*].qty", {"max": 1}, "trades[[]0].qty is *, above its max of 1"),
        ("equity[-1].equity", {"max": 1}, "equity[[]-1].equity is *, above its max of 1"),
        ("metrics.sharp", {"min": 0}, "*not in the report (did you mean 'metrics.sharpe'?)"),
        ("trades[99].pnl", {"min": 0}, "trades[[]99].pnl is not in the report"),
        ("symbol", {"min": 0}, 'symbol is "TEST", not a number'),
    ],
)
def test_a_broken_limit_is_red_and_is_not_frozen(project, path, limit, line):
    project.freeze(project.case(limits={"metrics.num_trades": {"min": 7, "max": 7}}))
    project.run().assert_outcomes(passed=1)
    project.edit(lambda case: case.update(limits={path: limit}))
    lines = project.failure()
    lines.fnmatch_lines([f"*limit broken: {line}"])
    lines.no_fnmatch_line("To accept*")
    project.set_fee()
    files = project.files()
    assert project.bless().ret == 1
    assert project.files() == files


def test_a_limit_allows_for_the_last_bit(project):
    project.replay(lambda report: None, {"dd": 0.1 + 0.2}, limits={"dd": {"max": 0.3}})
    project.run().assert_outcomes(passed=1)


@pytest.mark.parametrize(("value", "limit"), [(-4.5e-9, {"min": 0}), (0.300000004, {"max": 0.3})])
def test_a_limit_judges_the_unrounded_number(project, value, limit):
    project.use_engine(f"return {{'pnl': {value}}}")
    project.write_suite(project.case(limits={"pnl": limit}))
    project.failure().fnmatch_lines([f"limit broken: pnl is {value}, *"])
