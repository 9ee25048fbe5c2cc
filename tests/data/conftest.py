import datetime as dt

import pytest

# Holds the first table's columns in equal parts, and trades each on the first day.
ENGINE = """
def engine(strategy, candles, capital, data):
    table = next(iter(data.values()))
    days = [str(day) for day in table.time.astype("M8[D]")]
    worth = sum(table[name] / table[name][0] for name in table.columns) / len(table.columns)
    equity = capital * worth * strategy.get("leverage", 1) - strategy.get("fee", 0)
    trades = [
        {"ticker": name, "entry_time": days[0], "exit_time": days[-1], "qty": 1,
         "pnl": table[name][-1] - table[name][0]}
        for name in table.columns
    ]
    metrics = {"pnl": equity[-1] - capital}
    return {"metrics": metrics, "equity": dict(zip(days, equity)), "trades": trades}
"""


@pytest.fixture
def panel(project):
    """A project with an engine for tables, and `datasets/prices.csv` for 60 days of 2006."""

    def write(days=60, name="prices.csv", start=0, tickers=("AAA", "BBB", "CCC"), revise=None):
        rows = [",".join(["date", *tickers])]
        for day in range(start, days):
            closes = {each: 100 + day * (n + 1) + day % 3 / 4 for n, each in enumerate(tickers)}
            if revise and revise[0] == day:
                closes[revise[1]] += 1
            date = dt.date(2006, 1, 1) + dt.timedelta(day)
            rows.append(",".join(map(str, [date, *closes.values()])))
        project.write(f"datasets/{name}", "\n".join(rows) + "\n")

    def case(case_id="one", **keys):
        return {"id": case_id, "strategy": {"fee": 1}, "data": {"prices": "prices.csv"}} | keys

    project.write("portfolio.py", ENGINE)
    project.write("pytest.ini", "[pytest]\nwickra_engine = portfolio:engine\n")
    project.write_panel, project.panel_case = write, case
    write()
    return project
