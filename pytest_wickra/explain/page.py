"""`--wickra-html`: one page with no script and nothing to fetch."""

from functools import cache
from typing import TYPE_CHECKING

from pytest_wickra.explain import summary, words
from pytest_wickra.explain.cause_lines import cause_lines
from pytest_wickra.explain.drawing import draw
from pytest_wickra.explain.overview import make_overview
from pytest_wickra.explain.why_lines import why_lines
from pytest_wickra.outcome import Outcome, Verdict

if TYPE_CHECKING:
    import jinja2

# Rows of trades weigh most on a browser, so the cases of a page share this many.
_TRADE_ROWS = 5000
_FEWEST_TRADE_ROWS = 10


def render(verdict: Verdict, is_bless: bool) -> bytes:
    outcomes = verdict.rows
    lines = [*verdict.losses, *summary.failure_groups(verdict.cases), *summary.notes(outcomes)]
    is_red = not outcomes or not verdict.is_green
    return render_page(outcomes, summary.tally(outcomes, is_bless), is_red, verdict.errors, lines)


def render_page(
    outcomes: list[Outcome], title: str, is_red: bool, errors: list[str], lines: list[str]
) -> bytes:
    """Under the title come all the `errors`, and the first of the `lines`."""
    detailed = list(filter(_is_detailed, outcomes))
    with_trades = sum(
        bool(outcome.diff.trades and outcome.diff.trades.first) for outcome in detailed
    )
    page = render_template(
        "explain/page.html",
        title=title,
        is_red=is_red,
        errors=errors,
        lines=lines,
        overview=make_overview(detailed),
        detailed=detailed,
        # Checks that hold are only counted.
        others=[f for f in outcomes if not _is_detailed(f) and not (f.check and f.is_green)],
        most_trades=max(_FEWEST_TRADE_ROWS, _TRADE_ROWS // max(with_trades, 1)),
        cause_lines=cause_lines,
        why_lines=why_lines,
    )
    return page.encode()


def _is_detailed(outcome: Outcome) -> bool:
    return outcome.is_red or outcome.status == "blessed"


def render_template(name: str, **values: object) -> str:
    return _environment().get_template(name).render(values)


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_wickra", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: words.printable(value) if type(value) is str else value,
    )
    environment.globals |= {"draw": draw, "words": words}
    return environment
