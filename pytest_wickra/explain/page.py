"""`--wickra-html`: one page with no script and nothing to fetch."""

from dataclasses import dataclass
from importlib.resources import files

from pytest_wickra.explain import summary, words
from pytest_wickra.finding import Chart, Curve, Verdict

_WIDTH = 1000


@dataclass(frozen=True)
class Plot:
    """Curves in the coordinates of an SVG that is `_WIDTH` wide."""

    height: int
    lines: dict[str, str]
    top: str
    bottom: str
    zero_y: float | None
    divergence_x: float | None


def render(verdict: Verdict, is_bless: bool) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: words.printable(value) if type(value) is str else value,
    )
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    findings, cases = verdict.findings, verdict.cases
    page = environment.from_string(source).render(
        title=summary.tally(findings, is_bless),
        is_red=not findings or not verdict.is_green,
        lines=[
            *verdict.errors,
            *verdict.losses,
            *summary.failure_groups(cases),
            *summary.notes(findings),
        ],
        detailed=[f for f in findings if f.is_red or f.status == "blessed"],
        others=[f for f in cases if not f.is_red and f.status != "blessed"],
        plots=_plots,
        words=words,
    )
    return page.encode()


def _plots(chart: Chart) -> dict[str, Plot]:
    equity = {"frozen": chart.frozen, "new": chart.new}
    drawn = {name: curve for name, curve in equity.items() if curve}
    times = [time for curve in drawn.values() for time in curve.x]
    span = min(times), max(times)
    plots = {"Equity": _plot(drawn, span, 220, chart.divergence_x)}
    if chart.difference:
        difference = {"difference": chart.difference}
        plots["New minus frozen"] = _plot(difference, span, 90, chart.divergence_x, with_zero=True)
    return plots


def _plot(
    curves: dict[str, Curve],
    span: tuple[float, float],
    height: int,
    divergence: float | None,
    with_zero: bool = False,
) -> Plot:
    values = [value for curve in curves.values() for value in curve.y] + [0.0] * with_zero
    low, high = min(values), max(values)

    def x(time: float) -> float:
        return round(_share(time, *span) * _WIDTH, 1)

    def y(value: float) -> float:
        return round((1 - _share(value, low, high)) * height, 1)

    def points(curve: Curve) -> str:
        return " ".join(f"{x(t):g},{y(v):g}" for t, v in zip(curve.x, curve.y, strict=True))

    return Plot(
        height=height,
        lines={name: points(curve) for name, curve in curves.items()},
        top=words.value(high, digits=4),
        bottom=words.value(low, digits=4),
        zero_y=y(0.0) if with_zero else None,
        divergence_x=None if divergence is None else x(divergence),
    )


def _share(value: float, low: float, high: float) -> float:
    return (value - low) / (high - low) if high > low else 0.5
