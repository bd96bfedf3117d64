"""A pytest plugin that records each test's result, and keeps one failure from hiding the other results."""

from __future__ import annotations

import os
from typing import Any

import pytest
from _clew_results import ResultLog, end_recording

_FOUND_NO_TEST = 5

# A pytest that this one starts may not be able to import this module.
_others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name not in ("", __name__)]
if _others:
    os.environ["PYTEST_PLUGINS"] = ",".join(_others)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: Any) -> None:
    """`--stepwise` and `--last-failed` run only some of the tests. Their plugins look before `pytest_configure`."""
    if os.environ.get("CLEW_RESULTS"):
        vars(config.option).update(dict.fromkeys(("stepwise", "stepwise_skip", "stepwise_reset", "lf"), False))


def pytest_configure(config: Any) -> None:
    if os.environ.get("CLEW_RESULTS") and not config.option.collectonly:
        config.option.maxfail, config.option.continue_on_collection_errors = 0, True
        config.pluginmanager.register(_PytestListener(config))


class _PytestListener:
    def __init__(self, config: Any) -> None:
        self._log = ResultLog()
        self._top = str(getattr(config, "rootpath", None) or config.rootdir)
        self._is_worker = hasattr(config, "workerinput")
        """Under pytest-xdist, the main process hears of all that its workers run."""
        self._files: dict[str, str] = {}
        self._reports: dict[str, list[Any]] = {}

    def _file(self, test: str) -> str:
        path = test.partition("::")[0]
        if path not in self._files:
            self._files[path] = self._log.relative(os.path.join(self._top, path))
        return self._files[path]

    def _add(self, test: str, outcome: str, output: str = "") -> None:
        if not self._is_worker:
            file = self._file(test)
            self._log.add(file + "".join(test.partition("::")[1:]), outcome, file, output=output)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        end_recording()

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        files = [self._file(item.nodeid) for item in items]
        if self._log.only is not None:
            items[:] = [item for number, item in enumerate(items) if files[number] in self._log.only]

    def pytest_sessionfinish(self, session: Any) -> None:
        """The chosen files may be for a later pytest of the same command, which must still start."""
        if self._log.only is not None and session.exitstatus == _FOUND_NO_TEST:
            session.exitstatus = 0

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._add(report.nodeid, report.outcome, str(report.longrepr) if report.failed else "")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._add(nodeid, "started")

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._reports.setdefault(report.nodeid, []).append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        reports = self._reports.pop(nodeid, [])
        if failures := [str(report.longrepr) for report in reports if report.failed]:
            self._add(nodeid, "failed", "\n".join(failures))
        else:
            ran = any(report.when == "call" and report.passed for report in reports)
            self._add(nodeid, "passed" if ran else "skipped")
