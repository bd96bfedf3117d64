"""Records the result of each test that unittest's runner runs, whoever starts it: `-m unittest`, a script, Django."""

from __future__ import annotations

import os
import re
import sys

TYPE_CHECKING = False  # Many programs import unittest and run no test.
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
}


def listen_to(runner_class: Any) -> None:
    plain_run = runner_class.run

    def run(runner: Any, suite: Any) -> Any:
        if not (folder := os.environ.get("CLEW_RESULTS")):
            return plain_run(runner, suite)
        from _clew_results import ResultLog, end_recording

        listener, make_result = _UnittestListener(ResultLog()), runner._makeResult
        runner.failfast, runner._makeResult = False, lambda: listener.attach(make_result())
        end_recording()
        try:
            return plain_run(runner, listener.chosen(suite))
        finally:
            os.environ["CLEW_RESULTS"] = folder
            del runner._makeResult

    runner_class.run = run


class _UnittestListener:
    def __init__(self, log: Any) -> None:
        self._log = log
        self._running: Any = None
        self._heard: list[tuple[str, str]] = []
        """The outcomes and outputs of the running test and its subtests."""

    def chosen(self, suite: Any) -> Any:
        if self._log.only is None:
            return suite
        unittest = sys.modules["unittest"]
        tests = [test for test in _each_test(suite) if self._file(test) in self._log.only]
        # With no test the run would fail, and a later runner of the same command would never start.
        return unittest.TestSuite(tests or [unittest.FunctionTestCase(_do_nothing)])

    def attach(self, result: Any) -> Any:
        def wrap(method: str) -> None:
            plain = getattr(result, method)

            def heard(test: Any, *more: Any) -> None:
                self._hear(result, method, test, more)
                plain(test, *more)

            setattr(result, method, heard)

        for method in ("startTest", "stopTest", "addSubTest", *_OUTCOMES):
            wrap(method)
        return result

    def _hear(self, result: Any, method: str, test: Any, more: tuple[Any, ...]) -> None:
        if method == "startTest":
            self._running, self._heard = test, []
            self._add(test, "started")
        elif method == "stopTest":
            outcomes = {outcome for outcome, _ in self._heard}
            outcome = next((each for each in ("failed", "passed") if each in outcomes), "skipped")
            self._add(test, outcome, "".join(output for _, output in self._heard))
            self._running = None
        else:
            error = more[-1] if more and isinstance(more[-1], tuple) else None
            outcome = _OUTCOMES.get(method) or ("failed" if error else "passed")
            if error and error[0] is AttributeError and type(test).__module__ == "unittest.loader":
                outcome = "skipped"  # The command names a test that does not exist.
            output = result._exc_info_to_string(error, test) if error and outcome == "failed" else ""
            if self._running:
                self._heard.append((outcome, output))
            else:  # It is from the set-up of a class or a module.
                self._add(test, outcome, output)

    def _add(self, test: Any, outcome: str, output: str = "") -> None:
        if test.id() == _do_nothing.__name__:
            return
        file = self._file(test)
        self._log.add(file if file and _stands_in(test) else test.id(), outcome, file, output=output)

    def _file(self, test: Any) -> str:
        """The file of the longest start of the test's name that is a module."""
        is_loaded = not _stands_in(test) and type(test).__module__ != "doctest"
        name = type(test).__module__ if is_loaded else re.sub(r"^unittest\.loader\.\w+\.|^\w+ \(|\)$", "", test.id())
        while name:
            files = [os.path.join(folder, *name.split(".")) + ".py" for folder in sys.path]
            file = getattr(sys.modules.get(name), "__file__", None) or next(filter(os.path.isfile, files), None)
            if file:
                return str(self._log.relative(file))
            name = name.rpartition(".")[0]
        return ""


def _do_nothing() -> None:
    pass


def _stands_in(test: Any) -> bool:
    """Whether unittest made this up, for a module that cannot be imported or set up."""
    return type(test).__module__ in ("unittest.loader", "unittest.suite")


def _each_test(suite: Any) -> Iterator[Any]:
    if isinstance(suite, sys.modules["unittest"].BaseTestSuite):
        for inner in suite:
            yield from _each_test(inner)
    else:
        yield suite
