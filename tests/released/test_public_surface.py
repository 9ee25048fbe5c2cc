"""What programs may rely on. Entries can be added here, and never changed or removed."""

import dataclasses
import inspect
import re
from importlib import import_module

import click
import pytest

from pytest_wickra.cli import main

NAMES = {
    "pytest_wickra": {
        "Candles": "time open high low close volume columns digest to_pandas",
        "CaseResult": (
            "id passed hash_match hash error problems message excused recomputed reproduced"
        ),
        "DiffResult": "same to_dict to_html to_markdown",
        "SuiteResult": "results failed passed",
        "Table": "between candles columns digest rows time to_arrow to_pandas",
        "WickraError": "",
        "WickraWarning": "",
        "canonicalize": "(value)",
        "diff": (
            "(a, b, *, within='0', columns=None, timezone=None, options=None, columns_a=None, "
            "timezone_a=None, options_a=None, rename=None, only=(), overlap=False, "
            "multiplier=None)"
        ),
        "read_candles": (
            "(path, *, timezone=None, date_order=None, stamp=None, columns=None, "
            "time_unit=None, decimal=None, bar_seconds=None, repeated_hour=None, "
            "price_scale=None, volume_scale=None, encoding=None, sheet=None, header_rows=None, "
            "skip_rows=None, block=None, missing_values=None, time_format=None)"
        ),
        "read_table": (
            "(path, *, timezone=None, date_order=None, stamp=None, columns=None, "
            "text_columns=None, time_unit=None, decimal=None, bar_seconds=None, "
            "repeated_hour=None, price_scale=None, volume_scale=None, encoding=None, sheet=None, "
            "header_rows=None, skip_rows=None, block=None, missing_values=None, time_format=None, "
            "vendor=None)"
        ),
        "report_hash": "(value)",
        "run_case": "(case_path, data_root=None, *, engine=None)",
        "run_suite": "(suite_path, data_root=None, *, engine=None, variant=None)",
    },
    "pytest_wickra.adapters": {"adapted": "(result, released=False)"},
    "pytest_wickra.checks": {
        "CheckResult": "status message coverage",
        "fills": "(strategy, candles, *, engine='wickra', capital=10000.0, data=None)",
        "ledger": "(strategy, candles, *, engine='wickra', capital=10000.0, data=None)",
        "lookahead": (
            "(strategy, candles, *, engine='wickra', capital=10000.0, data=None, orders=None, "
            "cuts=32)"
        ),
        "repeat": "(strategy, candles, *, engine='wickra', capital=10000.0, data=None)",
        "stream": "(strategy, candles, *, engine='wickra', capital=10000.0, data=None)",
        "warmup": (
            "(strategy, candles, *, history, engine='wickra', capital=10000.0, data=None, cuts=32)"
        ),
    },
    "pytest_wickra.market": {
        "PRESETS": "",
        "HyperSynthReactor": "candles stream",
        "SimulationManifest": (
            "symbol seed duration_seconds generator_version start_time bar_seconds "
            "book_update_interval_ms tick_size lot_size initial_mid initial_spread_bps "
            "book_depth volatility drift mean_reversion volatility_clustering "
            "volatility_memory_bars leverage_effect jump_probability jump_size regimes "
            "trade_intensity_base mean_trade_lots burst_probability burst_intensity_factor "
            "perpetual members content_hash from_json from_preset to_json"
        ),
        "read_parquet": "(path)",
        "unified_driver": "(config, mode, *, output=None, real_time=False, speed=1.0)",
    },
    "pytest_wickra.strategies": {
        "candle_series": "(*, min_size=1, max_size=300, min_price=0.01, max_price=100000.0)",
        "manifests": "(*, min_bars=1, max_bars=30)",
        "strategy_specs": "()",
    },
}
COMMANDS = {
    "candles": (
        "file --timezone --date-order --stamp --columns --time-unit --decimal "
        "--bar-seconds --repeated-hour --price-scale --volume-scale --encoding --sheet "
        "--header-rows --skip-rows --block --missing-values --time-format "
        "--text-columns --vendor --table"
    ),
    "corpus": "topics --engine --engine-timeout --jobs -j --copy-to",
    "diff": (
        "a b --within --columns --timezone --option --columns-a --timezone-a --option-a --rename "
        "--multiplier --only --overlap --format"
    ),
    "init": "folder --for",
    "list-cases": "--suite --format",
    "review": "base head --format",
    "run-case": "--case --data-root --format --engine --engine-timeout",
    "run-suite": (
        "--suite --data-root --format --engine --engine-timeout --jobs -j --strict --prune "
        "--variant --check --cuts"
    ),
    "simulate": "manifest --output --candles --stream --speed",
    "store": "--suite --to",
}
WITH_INI_TWIN = ["data-root", "engine", "engine-timeout", "check", "fuzz", "html", "json", "strict"]
WITH_INI_TWIN += ["variant", "cuts", "why"]
WITHOUT_TWIN = ["bless", "fuzz-seed", "variation", "prune", "case", "bless-only", "relock"]
FLAGS = {f"--wickra-{name}" for name in [*WITH_INI_TWIN, *WITHOUT_TWIN]}
INI_KEYS = {f"wickra_{name.replace('-', '_')}" for name in [*WITH_INI_TWIN, "engines", "tolerance"]}


def outline(thing):
    """A function's parameters, or a class's constructor and public attributes."""
    if inspect.isfunction(thing):
        parameters = inspect.signature(thing).parameters.values()
        return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))
    if not inspect.isclass(thing) or issubclass(thing, Exception):
        return ""
    fields = [f.name for f in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
    names = dict.fromkeys([*fields, *sorted(vars(thing))])
    return " ".join(name for name in names if not name.startswith("_"))


def flags(command):
    return " ".join(name for parameter in command.params for name in parameter.opts)


@pytest.mark.parametrize("name", NAMES)
def test_python_names(name):
    module = import_module(name)
    assert {each: outline(getattr(module, each)) for each in module.__all__} == NAMES[name]


def test_the_command_line():
    context = click.Context(main)
    names = main.list_commands(context)
    assert {name: flags(main.get_command(context, name)) for name in names} == COMMANDS


def test_flags_and_ini_keys(project):
    text = project.run("--help").stdout.str()
    assert set(re.findall(r"^  (--wickra-[a-z-]+)", text, re.MULTILINE)) == FLAGS
    assert set(re.findall(r"^  (wickra_\w+) \(", text, re.MULTILINE)) == INI_KEYS
