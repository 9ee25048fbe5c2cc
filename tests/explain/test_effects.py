"""Several values of a strategy that changed together."""

ENGINE = """assert strategy["a"] < strategy["b"], "a is too large"
return {"turnover": strategy["a"] ** 3, "metrics": {"pnl": capital + 100 * strategy["a"]}}"""


def test_each_is_rerun_alone(project):
    project.use_engine(ENGINE)
    project.freeze(project.case(strategy={"a": 1, "b": 3, "c": {"d": 1}}))
    project.edit(lambda case: case.update(strategy={"a": 2, "b": 0.5, "c": {}}, capital=10_100))
    project.use_engine(ENGINE.replace('< strategy["b"]', '< strategy["b"] or capital > 10_000'))
    project.failure().fnmatch_lines(
        [
            "  strategy  changed: a 1 → 2; alone, it moves metrics.pnl 10100 → 10200 (+0.99%)",
            "            changed: b 3 → 0.5; alone, it does not run",
            "            changed: c.d removed: 1; alone, it moves nothing",
            "            changed: capital 10000 → 10100; alone, it moves metrics.pnl * (+0.99%)",
            "            taken together, the old strategy still gives the frozen report; *",
        ],
        consecutive=True,
    )


def test_the_message_keeps_its_length_and_all_its_parts(project):
    project.freeze()

    def change(case):
        case["strategy"] |= {"symbol": "X", "costs": {"taker_bps": 9}}
        case["strategy"]["sizing"]["fraction"] = 0.5
        for name in ("fast", "slow"):
            case["strategy"]["indicators"][name]["params"][0] += 1

    project.edit(change)
    project.write_candles("waves.csv", project.waves(220))
    message = project.failure()
    assert sum("; alone, " in line for line in message.lines) == 5
    message.fnmatch_lines(
        ["  engine *", "First divergence*", "Trades*", "Moved most*", "To accept*"]
    )


def test_many_changes_are_not_rerun(project):
    project.use_engine("return {'sum': sum(strategy.values())}")
    project.freeze(project.case(strategy=dict.fromkeys("abcdef", 1)))
    project.edit(lambda case: case.update(strategy=dict.fromkeys("abcdef", 2)))
    project.failure().fnmatch_lines(["*changed: b 1 → 2, and 4 more"])
