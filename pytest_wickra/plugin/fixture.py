"""The `wickra` fixture: the front for tests, in which each call becomes a `Backtest`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from inspect import unwrap
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

import pytest
from msgspec.structs import asdict, replace

from pytest_wickra.backtest import Backtest, Loaded
from pytest_wickra.code import Code, CodeReader, watch_opens
from pytest_wickra.data.frames import GivenData
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.words import printable
from pytest_wickra.model import Inputs
from pytest_wickra.outcome import Label, Wording
from pytest_wickra.plugin.calls import CALLS, CallLog, CaseFailure, has_xfail_mark
from pytest_wickra.plugin.known_tests import name_in_module
from pytest_wickra.plugin.renames import former_id
from pytest_wickra.plugin.runner import Runner
from pytest_wickra.report.rules import Rules, RulesWithAllDigits, Tolerance
from pytest_wickra.run.call import Arguments, CallEngine, as_report
from pytest_wickra.run.function import strings_in
from pytest_wickra.settings import CheckOptions, parse_checks
from pytest_wickra.settings.commands import pytest_command
from pytest_wickra.support.files import relative_path
from pytest_wickra.support.secrets import secrets_in
from pytest_wickra.support.validation import validate

_Result = TypeVar("_Result")
_WORDING = Wording("params", "the old call", setting="{}={}", origin="from the fixture")
_Fixture: TypeAlias = "pytest.FixtureDef[Any]"


class Wickra:
    """Expectations are kept in `test_x.frozen/`, beside `test_x.py`."""

    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._request, self._item = request, request.node
        self._runner = Runner.of(request.config)
        self._session = self._runner.session
        self._test = printable(name_in_module(self._item))
        self._log = self._item.stash.setdefault(CALLS, CallLog(self._item))
        self._watch, self._opened = ExitStack(), list[Path]()
        request.addfinalizer(self._watch.close)
        self._watch_files()

    def verify(
        self,
        result: object,
        data: object = None,
        params: Mapping[str, Any] | None = None,
        *,
        name: str | None = None,
        tolerance: Mapping[str, Any] | None = None,
        limits: Mapping[str, Any] | None = None,
        ignore: Sequence[str] = (),
        exact: bool = False,
        freeze: Literal["full", "compact"] = "full",
    ) -> None:
        """Fail unless this result is the frozen one. `data` and `params` are recorded with it."""
        __tracebackhide__ = True
        rules = {"limits": limits or {}, "ignore": ignore, "exact": exact, "freeze": freeze}
        with self._no_silent_error(name):
            self._watch.close()
            # The test may have opened a file only to make the data that it names.
            opened = self._opened if data is None else []
            arguments = self._arguments(data, params)
            backtest = self._backtest(name, self._rules(tolerance, rules), None, arguments)
            self._judge(backtest, result, opened, ())

    def run(
        self,
        function: Callable[..., _Result],
        data: object = None,
        params: Mapping[str, Any] | None = None,
        *,
        checks: Sequence[str] | str = (),
        orders: Literal["market"] | None = None,
        history: int | None = None,
        name: str | None = None,
        tolerance: Mapping[str, Any] | None = None,
        limits: Mapping[str, Any] | None = None,
        ignore: Sequence[str] = (),
        exact: bool = False,
        freeze: Literal["full", "compact"] = "full",
    ) -> _Result:
        """Verify and return `function(data, **params)`, which may be called several times."""
        __tracebackhide__ = True
        rules = {"limits": limits or {}, "ignore": ignore, "exact": exact, "freeze": freeze}
        with self._no_silent_error(name):
            if not callable(function):
                raise WickraError("`run` takes the function itself; give a result to `verify`")
            arguments = self._arguments(data, params)
            checked = self._rules(tolerance, rules | {"orders": orders, "history": history})
            backtest = self._backtest(name, checked, function, arguments)
            asked = parse_checks(checks)
            self._watch_files()
            result: _Result = arguments.call(function, backtest.load(0).inputs)
            self._watch.close()
            # `all` names no check, and so asks only for those that apply.
            backtest = replace(backtest, required_checks=asked)
            self._judge(backtest, result, self._opened, CheckOptions(asked).names(history))
        return result

    def _backtest(
        self,
        name: str | None,
        rules: Rules,
        function: Callable[..., Any] | None,
        arguments: Arguments,
    ) -> Backtest:
        item, session, label = self._item, self._session, self._label(name)
        if self._log.has(label.id):
            which = "without a name" if name is None else f"with the name {name!r}"
            raise WickraError(f"this test has verified a result {which}; give each a `name`")
        loaded = Loaded(arguments.inputs())

        def read_code(reader: CodeReader, inputs: Inputs) -> Code | None:
            return reader.of_test(
                getattr(item, "obj", None),
                _used_fixtures(self._request),
                backtest=function,
                imports=arguments.data.libraries,
                strings=strings_in(inputs.params),
            )

        def command(check: str | None, flags: list[str]) -> str | None:
            return pytest_command(item.path, self._test, flags, session.settings, session.options)

        return Backtest(
            label=label,
            rules=rules,
            store=session.store(item.path),
            load=lambda seed_step: loaded,
            engine=None if function is None else CallEngine(function, arguments),
            read_code=read_code,
            command=command,
            test=self._test,
        )

    def _judge(
        self, backtest: Backtest, result: object, opened: list[Path], checks: Sequence[str]
    ) -> None:
        __tracebackhide__ = True
        item, session, report = self._item, self._session, as_report(result)
        backtest = replace(backtest, former_id=former_id(item, backtest, report))
        outcomes = [session.run(backtest, report, opened, may_write=not has_xfail_mark(item))]
        names = dict.fromkeys([*checks, *session.options.checks.with_fuzz(backtest.rules.history)])
        outcomes += map(session.run, map(backtest.with_check, names))
        line = backtest.label.position[0]
        outcomes = [
            self._runner.warn(self._log.without_secrets(each), item.path, line) for each in outcomes
        ]
        self._watch_files()
        self._log.add(outcomes, self._test)

    def _rules(self, tolerance: object, others: dict[str, Any]) -> Rules:
        try:
            given = asdict(validate(others, Rules))
            if tolerance is None and not given["exact"] and given["freeze"] == "full":
                tolerance = self._session.settings.tolerance
            given["tolerance"] = None if tolerance is None else Tolerance.parse(tolerance)
            return RulesWithAllDigits(**given)
        except ValueError as error:
            raise WickraError(str(error).strip()) from None

    def _label(self, name: str | None) -> Label:
        return Label(
            suite=relative_path(self._item.path, self._item.config.rootpath),
            id=self._test if name is None else f"{self._test}.{printable(str(name))}",
            # One name for all, so that the summary groups tests by cause and not by function.
            engine="test",
            position=((self._item.location[1] or 0) + 1, 0),
            wording=_WORDING,
            has_params_in_code=True,
        )

    def _arguments(self, data: object, params: Mapping[str, Any] | None) -> Arguments:
        """Messages use the name of the fixture that gave the data."""
        values = getattr(self._item, "funcargs", None) or {}
        label = next((name for name, value in values.items() if value is data), "")
        self._log.secrets.update(secrets_in(params))
        return Arguments(
            GivenData(data, label), {} if params is None else params, self._session.settings.project
        )

    def _watch_files(self) -> None:
        self._watch.close()
        if self._session.options.bless:
            self._opened = self._watch.enter_context(watch_opens(self._session.settings.project))

    @contextmanager
    def _no_silent_error(self, name: str | None) -> Iterator[None]:
        """A call that ends in an error has verified nothing, even if the test catches that."""
        __tracebackhide__ = True
        try:
            yield
        except CaseFailure:
            raise
        except (Exception, SystemExit) as error:
            summary = str(error).partition("\n")[0]
            outcome = self._label(name).error(f"{type(error).__name__}: {summary}")
            self._log.keep(self._log.without_secrets(outcome))
            raise


def _used_fixtures(request: pytest.FixtureRequest) -> list[object]:
    """Their functions, the same in any order of tests. pytest has no public way to tell."""
    used, pending = list[_Fixture](), list(request._fixture_defs.values())
    while pending:
        if (fixture := pending.pop()) not in used:
            used.append(fixture)
            pending += _needed_by(fixture, request)
    return [each.func for each in used]


def _needed_by(fixture: _Fixture, request: pytest.FixtureRequest) -> Iterator[_Fixture]:
    """Also those that the test's request does not list, as they are overridden or cached."""
    function, names = unwrap(fixture.func), list(fixture.argnames)
    code = getattr(function, "__code__", None)
    if code and "getfixturevalue" in code.co_names:
        names += [each for each in code.co_consts if type(each) is str]
        if fixture.scope != "function":  # It asked only once, perhaps by a name that it computed.
            names += function.__globals__
    for name in names:
        found = list(request._fixturemanager.getfixturedefs(name, request.node) or ())
        if fixture in found:  # Its own name stands for the one that it overrides.
            found = found[: found.index(fixture)]
        if found and (fixture.scope == "function" or found[-1].scope != "function"):
            yield found[-1]
