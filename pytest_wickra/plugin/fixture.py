"""The `wickra` fixture: each call makes a case of a result that a test has, or can compute."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

import pytest
from _pytest.skipping import evaluate_xfail_marks
from msgspec.structs import asdict, replace

from pytest_wickra.code import watch_opens
from pytest_wickra.data.frames import GivenData
from pytest_wickra.errors import WickraError
from pytest_wickra.explain.words import printable
from pytest_wickra.plugin.calls import CallLog
from pytest_wickra.plugin.modules import name_in_module
from pytest_wickra.plugin.options import parse_checks
from pytest_wickra.plugin.runner import Runner
from pytest_wickra.plugin.used_fixtures import used_fixtures
from pytest_wickra.run.call import Arguments, CallEngine, as_report
from pytest_wickra.session.case_data import CaseData
from pytest_wickra.session.job import Call
from pytest_wickra.suite.model import Case, Rules, Tolerance
from pytest_wickra.support.validation import validate

_Result = TypeVar("_Result")


def has_xfail_mark(item: pytest.Item) -> bool:
    """One whose condition, if it has any, holds."""
    return evaluate_xfail_marks(item) is not None


class Wickra:
    """Expectations are kept in `test_x.frozen/`, beside `test_x.py`."""

    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._request, self._item = request, request.node
        self._runner = Runner.of(request.config)
        self._session = self._runner.session
        self._test = printable(name_in_module(self._item))
        self._log = CallLog.start(self._item)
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
            self._judge(self._case(name, tolerance, rules), result, None, arguments, opened, ())

    def run(
        self,
        function: Callable[..., _Result],
        data: object = None,
        params: Mapping[str, Any] | None = None,
        *,
        checks: Sequence[str] | str = (),
        orders: Literal["market"] | None = None,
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
            case = self._case(name, tolerance, rules | {"orders": orders})
            arguments = self._arguments(data, params)
            names = parse_checks(checks if isinstance(checks, str) else " ".join(checks))
            self._watch_files()
            result: _Result = arguments.call(function, arguments.inputs())
            self._watch.close()
            self._judge(case, result, function, arguments, self._opened, names)
        return result

    def _judge(
        self,
        case: Case,
        result: object,
        function: Callable[..., Any] | None,
        arguments: Arguments,
        opened: list[Path],
        checks: Sequence[str],
    ) -> None:
        __tracebackhide__ = True
        item, inputs = self._item, arguments.inputs()
        line = (item.location[1] or 0) + 1
        fixtures = used_fixtures(self._request)
        engine = CallEngine(function, arguments, (getattr(item, "obj", None), *fixtures))
        job = self._session.job_of_test(item.path, line, case, engine)
        call = Call(self._test, CaseData(inputs, None, {}), as_report(result), opened)
        job = replace(job, call=call, has_xfail_mark=has_xfail_mark(item))
        jobs = self._session.with_checks(job, checks)
        findings = [self._runner.warn(self._session.run(each), item.path, line) for each in jobs]
        self._watch_files()
        self._log.add(findings, self._test)

    def _case(self, name: str | None, tolerance: object, rules: dict[str, Any]) -> Case:
        case_id = self._case_id(name)
        if self._log.has(case_id):
            which = "without a name" if name is None else f"with the name {name!r}"
            raise WickraError(f"this test has verified a result {which}; give each a `name`")
        try:
            checked = asdict(validate(rules, Rules))
            checked["tolerance"] = None if tolerance is None else Tolerance.parse(tolerance)
            return Case(id=case_id, strategy={}, **checked)
        except ValueError as error:
            raise WickraError(str(error).strip()) from None

    def _case_id(self, name: str | None) -> str:
        return self._test if name is None else f"{self._test}.{printable(str(name))}"

    def _arguments(self, data: object, params: Mapping[str, Any] | None) -> Arguments:
        """Messages use the name of the fixture that gave the data."""
        values = getattr(self._item, "funcargs", None) or {}
        label = next((name for name, value in values.items() if value is data), "")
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
        except (Exception, SystemExit) as error:
            self._log.add_error(self._case_id(name), error)
            raise
