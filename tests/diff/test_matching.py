"""Backtest against live: which fills match, and how the gap in profit is split."""

import datetime as dt
from fractions import Fraction
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_wickra import WickraError, diff

START = dt.datetime(2024, 3, 4, 14, 30, tzinfo=dt.UTC)


def fill(seconds, qty, price=100.0, fee=0.0, name="OAK", **more):
    time = START + dt.timedelta(seconds=seconds)
    return {"time": time, "instrument": name, "qty": qty, "price": price, "fee": fee, **more}


def compared(a, b, **options):
    return diff({"fills": a}, {"fills": b}, **{"within": "90s"} | options).to_dict()


def counts(found):
    return tuple(found["fills"].values())


def test_the_gap_has_the_parts_of_its_definition():
    a = [fill(0, 10, 100, 1), fill(600, -10, 110, 1), fill(900, 5, 108, 0.5)]
    b = [fill(30, 8, 101, 2), fill(640, -8, 109.5, 1), fill(2000, -2, 112, 0.25)]
    found = compared(a, b)
    assert found["fills"] == {"matched": 2, "only_a": 1, "only_b": 1}
    parts = {"price": -15, "size": -2 * 11 + 2 * 2.5, "fees": -1, "unmatched": -0.25 - 19.5}
    assert found["gap"] == {"total": -52.75} | parts
    assert found["slippage_bps"] == pytest.approx(15 / 2100 * 10_000)
    assert found["delay_seconds"] == 35
    assert [each["qty"] for each in found["missed"] + found["extra"]] == [5, -2]
    assert found["moves"][0] | {"percent": 0} == {
        "path": "profit",
        "what": "changed",
        "old": 117.5,
        "new": 64.75,
        "percent": 0,
        "rows": 1,
    }


FILLS = st.lists(
    st.tuples(
        st.integers(0, 400),
        st.integers(-40, 40).filter(bool).map(lambda n: n / 8),
        st.integers(9000, 11_000).map(lambda n: n / 100),
        st.integers(-10, 300).map(lambda n: n / 100),
        st.sampled_from(["OAK", "ELM"]),
    ),
    min_size=1,
    max_size=25,
)


@given(FILLS, FILLS, st.integers(1, 200), st.booleans())
def test_the_parts_sum_to_the_gap_in_profit(rows_a, rows_b, window, has_orders):
    a, b = [fill(*row) for row in rows_a], [fill(*row) for row in rows_b]
    b = [each | {"order": at // 3} for at, each in enumerate(b)] if has_orders else b
    last = {each["instrument"]: each["price"] for each in sorted(a + b, key=lambda f: f["time"])}

    def profit(fills):
        return sum(
            Fraction(each["qty"]) * (Fraction(last[each["instrument"]]) - Fraction(each["price"]))
            - Fraction(each["fee"])
            for each in fills
        )

    gap = compared(a, b, within=f"{window}s")["gap"]
    assert gap["total"] == gap["price"] + gap["size"] + gap["fees"] + gap["unmatched"]
    assert gap["total"] == pytest.approx(float(profit(b) - profit(a)), abs=1e-9)


@given(st.lists(st.integers(0, 10**6), min_size=2, max_size=30, unique=True), st.randoms())
def test_the_nearest_match_first(times, random):
    random.shuffle(times)
    cut, window = random.randint(1, len(times) - 1), random.randint(1, 400_000)
    free_a, free_b, delays = set(times[:cut]), set(times[cut:]), []
    for _, _, x, y in sorted((abs(y - x), y < x, x, y) for x in free_a for y in free_b):
        if x in free_a and y in free_b and abs(y - x) <= window:
            free_a, free_b, delays = free_a - {x}, free_b - {y}, [*delays, y - x]
    # The price is the time, so that part of the gap tells which fills were paired.
    a, b = ([fill(t, 1, t + 1.0) for t in own] for own in (times[:cut], times[cut:]))
    found = compared(a, b, within=f"{window}s")
    assert counts(found) == (len(delays), len(free_a), len(free_b))
    assert found["gap"]["price"] == -sum(delays)


def test_pairs_that_wait_for_each_other_all_match():
    a, b = [fill(-n, 1) for n in range(50)], [fill(n + 1, 1) for n in range(50)]
    assert counts(compared(a, b, within="60s")) == (30, 20, 20)


def test_a_window_hides_no_other_change_in_a_report():
    a, b = {"fills": [fill(0, 1)], "sharpe": 1.0}, {"fills": [fill(5, 1)], "sharpe": 1.0}
    assert not diff(a, b).same
    assert diff(a, b, within=dt.timedelta(seconds=10)).same
    assert not diff(a, b | {"sharpe": 1.1}, within="10s").same


@pytest.mark.parametrize(
    ("a", "b", "expected", "same"),
    [
        ([fill(0, 10)], [fill(90, 10)], (1, 0, 0), True),
        ([fill(0, 10)], [fill(91, 10)], (0, 1, 1), False),
        ([fill(0, 10)], [fill(0, -10)], (0, 1, 1), False),
        ([fill(0, 10)], [fill(0, 10, 100.001)], (1, 0, 0), False),
        ([fill(0, 10)], [fill(0, 10.001)], (1, 0, 0), False),
        ([fill(0, 10), fill(500, 1, fee=1)], [fill(0, 10, fee=1), fill(500, 1)], (2, 0, 0), False),
        ([fill(0, 10)], [], (0, 1, 0), False),
        ([fill(0, 10)], [fill(5, 4, 103, order=7), fill(500, 6, 98, order=7)], (1, 0, 0), True),
        ([fill(0, 10)], [fill(5, 4, order=7), fill(6, 6, order=8)], (1, 0, 1), False),
        ([fill(0, 10)], [fill(5, 4), fill(9, 6)], (1, 0, 0), True),
        ([fill(0, 10)], [fill(5, 4), fill(9, 5)], (1, 0, 1), False),
        ([fill(0, 10)], [fill(5, 4), fill(5, 5)], (1, 0, 0), False),
        ([fill(0, 5), fill(0, 5)], [fill(0, 5)], (1, 1, 0), False),
        ([fill(0, 1), fill(0, 2)], [fill(3, 2), fill(3, 1)], (2, 0, 0), True),
        ([fill(3, 1), fill(3, 2)], [fill(0, 2), fill(0, 1)], (2, 0, 0), True),
    ],
)
def test_what_matches(a, b, expected, same):
    found = compared(a, b)
    assert (counts(found), found["same"]) == (expected, same)


def test_round_trips_match_fills():
    trade = {"entry_time": START, "exit_time": START + dt.timedelta(hours=1), "side": "short"}
    trade |= {"qty": 10, "entry_price": 100.0, "exit_price": 90.0, "fee": 2.0}
    still_open = trade | {"entry_time": START + dt.timedelta(hours=2), "exit_time": None}
    live = [fill(1, -10, 100, 1), fill(3601, 10, 90, 1), fill(7201, -10, 100, 2)]
    found = diff(pd.DataFrame([trade, still_open]), pd.DataFrame(live), within="2s")
    assert found.same, found


def test_a_trade_without_a_fee_has_it_in_its_pnl():
    trade = {"entry_time": START, "exit_time": START + dt.timedelta(hours=1), "qty": 10}
    trade |= {"entry_price": 100.0, "exit_price": 110.0, "pnl": 97.0}
    found = diff([trade], [fill(0, 10, 100, 1), fill(3600, -10, 110, 1)]).to_dict()
    assert found["gap"]["fees"] == pytest.approx(1)
    with pytest.raises(WickraError, match="--columns-a to side=NAME"):
        diff([trade | {"pnl": -103.0}], [fill(0, -10)])


@pytest.mark.parametrize(
    ("zone", "live"),
    [
        (None, ["2024-03-04 20:59Z", "2024-03-05 20:59Z"]),
        ("America/New_York", ["2024-03-05 00:30Z", "2024-03-05 14:31Z"]),
        ("Australia/Sydney", ["2024-03-03 23:01Z", "2024-03-04 23:01Z"]),
    ],
)
def test_daily_bars_match_the_fills_of_their_day(zone, live):
    days = pd.date_range("2024-03-04", periods=2, tz=zone)
    a = pd.DataFrame({"side": "buy", "qty": [1, 2], "price": [100.0, 200.0]}, index=days)
    for within in ("0", "1d"):
        found = diff(a, a.set_axis(pd.to_datetime(live)), within=within)
        assert found.same, found
    assert "A has only dates" in str(found)
    assert found.to_dict()["delay_seconds"] is None


def test_a_fill_just_before_midnight_matches_the_bar_that_starts_then():
    midnight = 9.5 * 3600
    assert compared([fill(midnight, 1)], [fill(midnight - 2, 1)])["delay_seconds"] == -2


SIGNALS = [fill(3600 * hour, (-1) ** hour) for hour in (0, 7, 18, 31, 50, 77, 98, 131)]


def shifted(seconds, fills=SIGNALS):
    return [each | {"time": each["time"] + dt.timedelta(seconds=seconds)} for each in fills]


@pytest.mark.parametrize(
    ("seconds", "advice"),
    [
        (45, "8 would with --within 1m."),
        (-5 * 3600, "8 would if B's time zone were 5 h behind A's."),
        (5.5 * 3600 + 4, "8 would if B's time zone were 5.5 h ahead of A's and with --within 5s."),
    ],
)
def test_it_names_the_window_or_the_zone_under_which_more_would_match(seconds, advice):
    assert f"Few fills match. {advice}" in str(diff(SIGNALS, shifted(seconds)))


def test_times_without_a_zone_are_not_guessed():
    def local(hours):
        return [f | {"time": f["time"].replace(tzinfo=None)} for f in shifted(hours * 3600)]

    assert diff(SIGNALS, local(0)).same
    assert diff(local(-5), local(-5)).same
    with pytest.raises(WickraError, match=r"B's times have no zone.*--timezone=-05:00"):
        diff(SIGNALS, local(-5))
    with pytest.raises(WickraError, match=r"A's times have no zone.*--timezone-a=\+09:00"):
        diff(local(9), SIGNALS)
    assert diff(SIGNALS, local(-5), timezone="-05:00").same
    assert diff(local(9), SIGNALS, timezone_a="Asia/Tokyo").same


def test_it_says_when_the_periods_differ():
    found = diff(SIGNALS, SIGNALS[4:])
    assert "other periods: A 2024-03-04 14:30 UTC to 2024-03-10 01:30 UTC, and B" in str(found)
    assert "4 of A's fills and 0 of B's lie outside" in str(found)
    assert diff(SIGNALS, SIGNALS[4:], overlap=True).same
    assert "other periods" not in str(diff(SIGNALS, SIGNALS[1:]))
    assert "do not overlap" in str(diff(SIGNALS[:4], SIGNALS[4:]))
    with pytest.raises(WickraError, match="neither side has a fill"):
        diff(SIGNALS[:4], SIGNALS[4:], overlap=True)


def test_names_of_instruments():
    def named(*names):
        return [fill(0, 1, name=name) for name in names]

    found = compared(named("ETH/USDT:USDT", "BTC/USDT"), named("ETHUSDT", "XBTUSDT"))
    assert counts(found) == (1, 1, 1)
    assert "B's ETHUSDT is taken for A's ETH/USDT:USDT" in found["notes"][0]
    assert "--rename XBTUSDT=BTC/USDT" in found["notes"][1]
    assert compared(named("BTC/USDT"), named("XBTUSDT"), rename={"XBTUSDT": "BTC/USDT"})["same"]
    assert counts(compared(named("ETH/USDT", "ETH/USDT:USDT"), named("ETHUSDT"))) == (0, 2, 1)
    assert compared(named(None), named("OAK"))["same"]
    with pytest.raises(WickraError, match=r"A names no instrument.*--only"):
        compared(named(None), named("OAK", "ELM"))
    assert compared(named(None), named("OAK", "ELM"), only="ELM")["same"]
    with pytest.raises(WickraError, match="'ELN', which is no instrument"):
        compared(named("OAK"), named("OAK", "ELM"), only="ELN")


def test_gaps_in_other_currencies_are_not_added():
    a = [fill(0, 1, 3000, name="ETH/USDT"), fill(9, -1, 3000, name="ETH/USDT")]
    b = [each | {"price": 3002} for each in a[:1]] + a[1:]
    found = compared([*a, fill(0, 2, 0.5, name="ETH/BTC")], [*b, fill(0, 2, 0.75, name="ETH/BTC")])
    assert (found["currency"], found["gap"]["total"]) == ("USDT", -2)
    assert found["gaps_apart"]["BTC"]["total"] == -0.5


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ({"multiplier": 50}, {"multiplier": 5}),
        ({"currency": "USD"}, {"currency": "EUR"}),
        ({"qty": 10**11}, {"qty": 10**11 + 1}),
        ({"fee": 1, "fee_currency": "BNB"}, {"fee": 1, "fee_currency": "KCS"}),
    ],
)
def test_fills_that_differ_in_one_respect_are_not_the_same(a, b):
    assert compared([fill(0, 1) | a], [fill(5, 1) | a])["same"]
    assert not compared([fill(0, 1) | a], [fill(5, 1) | b])["same"]


def test_fees_in_other_coins_count_fill_by_fill():
    def paying(*fees, coins=("BNB", "BNB")):
        return [fill(600 * at, 1, fee=fees[at], fee_currency=coins[at]) for at in (0, 1)]

    assert not compared(paying(1, 2), paying(2, 1))["same"]
    found = compared([], paying(1, 2, coins=("EUR", "JPY")))
    assert found["fees_apart"] == {"EUR": [0, 1], "JPY": [0, 2]}


@pytest.mark.parametrize("no_id", [{"order": "market"}, {"order_id": 0}, {"order_id": -1}])
def test_a_placeholder_does_not_make_one_order_of_all(no_id):
    a, b = (
        [fill(0, 1, **no_id), fill(600, 1, **no_id)],
        [fill(0, 1, **no_id), fill(9000, 1, **no_id)],
    )
    assert counts(compared(a, b)) == (1, 1, 1)


def test_londons_clock_is_not_taken_for_utc_because_it_is_so_in_winter():
    times = pd.date_range("2024-03-20 10:15", periods=8, freq="51h", tz="UTC")
    a = pd.DataFrame({"time": times, "qty": -1, "price": 10.0})
    b = a.assign(time=times.tz_convert("Europe/London").tz_localize(None))
    with pytest.raises(WickraError, match="B's times have no zone"):
        diff(a, b)
    assert diff(a, b, timezone=ZoneInfo("Europe/London")).same


def test_a_window_hides_no_change_in_the_trades_beside_the_fills():
    a = {"fills": [fill(0, 1)], "trades": [{"pnl": 1.0}]}
    assert not diff(a, a | {"trades": [{"pnl": 9.0}]}, within="90 seconds").same
