import desk


def test_book(wickra):
    wickra.run(desk.book, desk.CLOSES, checks=["repeat"])


def test_compact(wickra):
    wickra.verify(desk.book(desk.CLOSES), freeze="compact")


def test_paths(wickra):
    wickra.verify(
        desk.book(desk.CLOSES),
        ignore=["weights[*].B", "equity.2024-02-29T23:00:00Z"],
        tolerance={"rel": 1e-9, "weights[*].A": {"abs": 1e-6}},
        limits={"stats.sharpe": {"min": 0}, "weights[*].A": {"max": 1}},
    )


def test_figures(wickra):
    stats = desk.book(desk.CLOSES)["stats"]
    wickra.verify(stats, data=desk.odd_data(), ignore=["best"], limits={"sharpe": {"min": 0}})


def test_backtester(wickra):
    wickra.verify(desk.swing(desk.CLOSES))
