"""`pytest-wickra diff`."""

import re
import sys
import traceback
from collections.abc import Callable
from typing import Any

import click
import msgspec

from pytest_wickra import diffing
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.words import printable
from pytest_wickra.fills import EVERY_INSTRUMENT

_Command = Callable[..., None]
_FORMATS: dict[str, Callable[[diffing.DiffResult], str]] = {
    "text": str,
    "json": lambda result: msgspec.json.format(msgspec.json.encode(result.to_dict())).decode(),
    "markdown": diffing.DiffResult.to_markdown,
    "html": diffing.DiffResult.to_html,
}
_PAIR = re.compile(r"([^=,]+)=(.*?)(?:,(?=[^=,]+=)|$)")


def _pairs(_context: click.Context, flag: click.Parameter, texts: tuple[str, ...]) -> Any:
    """A value may hold commas, as `skip_rows=[2,5]` does."""
    pairs: dict[str, str] = {}
    for text in texts:
        if _PAIR.sub("", text):
            raise click.BadParameter(f"give it as {flag.metavar}, not {text!r}")
        pairs |= {key.strip(): value.strip() for key, value in _PAIR.findall(text)}
    if flag.name == "rename":
        return pairs
    return {key: _value(text) for key, text in pairs.items()}


def _value(text: str) -> Any:
    if not re.fullmatch(r"[0-9]+|\[.*]", text):
        return text
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return text


def _multipliers(_context: click.Context, _flag: click.Parameter, texts: tuple[str, ...]) -> Any:
    items = (item.rpartition("=") for text in texts for item in text.split(","))
    return {name or EVERY_INSTRUMENT: click.FLOAT(size) for name, _, size in items}


def _pair_option(*names: str, metavar: str, help: str) -> Callable[[_Command], _Command]:
    return click.option(*names, multiple=True, callback=_pairs, metavar=metavar, help=help)


@click.command()
@click.argument("a")
@click.argument("b")
@click.option(
    "--within", default="0", metavar="TIME", help="Match fills this far apart: 90s, 2h, 1d."
)
@_pair_option(
    "--columns",
    metavar="ROLE=NAME,...",
    help="B's columns, where their names do not tell: time, instrument, side, quantity, price, "
    "fee, order; for round trips entry_time, entry_price, exit_time, exit_price; or equity.",
)
@click.option("--timezone", metavar="ZONE", help="The zone of B's times, where they state none.")
@_pair_option(
    "--option", "options", metavar="KEY=VALUE", help="An option for reading B, as date_order=dmy."
)
@_pair_option("--columns-a", metavar="ROLE=NAME,...", help="As --columns, for A.")
@click.option("--timezone-a", metavar="ZONE", help="As --timezone, for A.")
@_pair_option("--option-a", "options_a", metavar="KEY=VALUE", help="As --option, for A.")
@_pair_option(
    "--rename", metavar="B'S=A'S,...", help="Instruments that the sides name differently."
)
@click.option(
    "--multiplier",
    multiple=True,
    callback=_multipliers,
    metavar="[NAME=]SIZE,...",
    help="The units in a lot or a contract, on both sides.",
)
@click.option("--only", multiple=True, metavar="NAME", help="Compare only this instrument's fills.")
@click.option("--overlap", is_flag=True, help="Compare only fills in the period that both cover.")
@click.option("--format", "form", type=click.Choice(list(_FORMATS)), default="text")
def diff(a: str, b: str, form: str, **options: Any) -> None:
    """Compare two results, such as a backtest and live fills.

    A and B are each a frozen file, SUITE::CASE, a report in JSON, a table of fills, trades or
    equity, or an export of freqtrade, ccxt, Binance, Alpaca or Interactive Brokers.

    Exits with 0 if they are the same, 1 if not, and 2 on an error.
    """
    try:
        result = diffing.diff(a, b, **options)
        click.echo(_FORMATS[form](result))
    except WickraError as error:
        click.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(2)
    except Exception:  # Python's own exit code would say that the sides differ.
        traceback.print_exc()
        sys.exit(2)
    sys.exit(0 if result.same else 1)
