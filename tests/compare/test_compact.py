import pytest


@pytest.fixture(autouse=True)
def long_data(project):
    project.write_candles("waves.csv", project.waves(5000))


def test_the_hash_is_that_of_the_full_report(project):
    project.freeze(project.case(), project.case("small", freeze="compact"))
    full, small = project.cases().values()
    assert small["expected_hash"] == full["expected_hash"]
    assert small["expected"]["metrics"] == full["expected"]["metrics"]
    equity = small["expected"]["equity"]
    assert (equity["length"], equity["block_size"], len(equity["$blocks"])) == (5000, 128, 40)
    assert equity["$blocks"][1]["from"] == full["expected"]["equity"][128]["time"]
    assert equity["$blocks"][1]["to"] == full["expected"]["equity"][255]["time"]
    project.run().assert_outcomes(passed=2)


def test_both_booleans_stay_independent(project):
    project.freeze(project.case(freeze="compact"))
    frozen = project.suite.read_bytes()
    project.edit(lambda case: case["expected"]["equity"]["$blocks"][3].update(digest="0"))
    project.failure().fnmatch_lines(["passed=false, hash_match=true*"])
    project.write(project.suite, frozen)
    project.edit(lambda case: case.update(expected_hash="f" * 64))
    project.failure().fnmatch_lines(["passed=true, hash_match=false*"])


def test_a_failure_gives_the_block_and_the_metrics(project):
    project.freeze(project.case(freeze="compact"))
    closes = project.waves(5000)
    closes[3000:3020] = [close * 1.1 for close in closes[3000:3020]]
    project.write_candles("waves.csv", closes)
    project.failure().fnmatch_lines(
        ["First divergence: in the block of bars 2944-3071, 2024-03-16 *", "  metrics.* → *%"]
    )


def test_the_old_strategy_brings_back_the_full_report(project):
    project.freeze(project.case(freeze="compact"))
    project.set_fee()
    project.failure().fnmatch_lines(["one: *the same trades with*", "First divergence: bar 18,*"])


def test_changing_the_form_needs_a_bless(project):
    project.freeze()
    project.edit(lambda case: case.update(freeze="compact"))
    project.failure().fnmatch_lines(["one: the report is the same, but `freeze` asks*"])
    project.bless()
    assert project.suite.stat().st_size < 10_000


def test_a_dated_series_is_digested_too(project):
    hours = (f"2023-12-{1 + n // 24:02}T{n % 24:02}:00:00" for n in range(700))
    report = {"curve": dict.fromkeys(hours, 1.5)}
    project.replay(
        lambda new: new["curve"].update({"2023-12-03T00:00:00": 2}), report, freeze="compact"
    )
    assert project.cases()["one"]["expected"]["curve"]["length"] == 700
    project.failure().fnmatch_lines(["First divergence: in the block *, 2023-12-02 08:00 to *"])


@pytest.mark.parametrize("key", ["equity", "metrics"])
@pytest.mark.parametrize(
    ("length", "size"), [(-5, 10**30), (-(10**30), 1), (1, 0), (10**30, 10**30)]
)
def test_damaged_digests_are_explained_as_an_edit(project, key, length, size):
    project.freeze(project.case(freeze="compact"))
    damaged = {"$blocks": [{}], "length": length, "block_size": size}
    project.edit(lambda case: case["expected"].update({key: damaged}))
    project.failure().fnmatch_lines(["one: *edited by hand"])
