"""Getting a result for each test out of any command, with no change to the project.

The command may reach its runner through make, npm or a script, so the runner is met where it starts: the files in
`probe/` are loaded by Python and Node, or stand in for `go test` and `cargo test`. Any other can write JUnit XML.
"""

import json
import os
import shlex
import shutil
import sys
import tempfile
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from clew.base.files import write_atomic
from clew.base.secrets import mask
from clew.base.text import one_line, printable
from clew.checks.results import TestResult

PROBE = Path(__file__).with_name("probe")
_LOAD_IN_NODE = f"--require {json.dumps(str(PROBE / 'node.cjs'), ensure_ascii=False)}"
_KEEP_PYTHON_PROBE = f'export PYTHONPATH={shlex.quote(str(PROBE))}"${{PYTHONPATH:+:$PYTHONPATH}}"'
_KEEP_NODE_PROBE = f'export NODE_OPTIONS="$NODE_OPTIONS "{shlex.quote(_LOAD_IN_NODE)}'
_RELAY = f'exec {shlex.quote(sys.executable)} -E -S -B -X utf8 {shlex.quote(str(PROBE))}/_clew_%s.py "$real" "$@"'
_BEFORE_PROGRAM = {
    # A Makefile or an npm script often sets the variable through which the probe is loaded.
    **dict.fromkeys(("python", "python3", "pytest", "coverage", "uv", "poetry"), _KEEP_PYTHON_PROBE),
    "node": f"case $NODE_OPTIONS in *node.cjs*) ;; *) {_KEEP_NODE_PROBE};; esac",
    "go": f'[ "$1" != test ] || {_RELAY % "go"}',
    "cargo": f"case $1:$2 in test:* | t:* | +*:test | -q:test | --quiet:test) {_RELAY % 'cargo'};; esac",
}
_SHIM = """#!/bin/sh
real=$(PATH=${{PATH##*{folder}:}}; command -v {program}) || {{ echo "sh: {program}: not found" >&2; exit 127; }}
if [ -n "$CLEW_RESULTS" ]; then
  {before}
fi
exec "$real" "$@"
"""


class Recording:
    """The place where one command's runners leave their results."""

    def __init__(self, folder: Path, root: Path, variables: dict[str, str]) -> None:
        self.folder, self._root = folder, root
        self.variables = variables
        """To add to the command's environment."""
        self.complaint = ""
        """Why a report could not be read, if one could not."""

    def results(self) -> tuple[TestResult, ...] | None:
        """None if no runner has reported, which is not the same as a runner that found no test."""
        if not (self.folder.is_dir() and os.listdir(self.folder)):
            return None
        logs, reports = sorted(self.folder.glob("*.jsonl")), sorted(self.folder.rglob("*.xml"))
        found = [test for log in logs for test in _read_log(log)]
        probed = {test.name.rpartition("::")[2] for test in found}  # A probed runner may write JUnit as well.
        for report in filter(Path.is_file, reports):
            found += [test for test in self._read_junit(report) if test.name.rpartition("::")[2] not in probed]
        return tuple(map(_fit_to_show, found)) if found or logs or (reports and not self.complaint) else None

    def _read_junit(self, report: Path) -> Iterator[TestResult]:
        from junitparser import JUnitXml, JUnitXmlError, TestCase
        from junitparser.junitparser import Attr

        class PlacedCase(TestCase):
            file = Attr()

        with_file: Callable[[TestCase], Any] = PlacedCase.fromelem
        try:
            cases = [(suite, with_file(case)) for suite in JUnitXml.fromfile(str(report)) for case in suite]
        except (JUnitXmlError, SyntaxError, ValueError, LookupError) as error:
            self.complaint = f"What it wrote to $CLEW_JUNIT is not JUnit XML ({error})."
            return
        for suite, case in cases:
            file = os.path.relpath(self._root / case.file, self._root) if case.file else ""
            group = file or case.classname or suite.name or ""
            outcome = "failed" if case.is_failure or case.is_error else "skipped" if case.is_skipped else "passed"
            said = [text for each in case.result for text in (each.message, each.text)]
            output = "\n".join(filter(None, [*said, case.system_out, case.system_err])) if outcome == "failed" else ""
            is_whole_file = file and case.is_error and not case.classname
            name = file if is_whole_file else "::".join(filter(None, (case.classname or group, case.name)))
            yield TestResult(name, outcome, file, group, output[:4_000])


class ResultRecorder:
    def __init__(self, root: Path, shims: Path, path: str) -> None:
        """`path` is the PATH of commands. `shims` must last, since a build may note where it found `go`."""
        self._root, self._shims, self._path = root.resolve(), shims, path
        self._has_shims = False
        self._unused: list[Path] = []
        weakref.finalize(self, _remove, self._unused)

    @contextmanager
    def recording(self, only: Collection[str] | None = None) -> Iterator[Recording]:
        """With `only`, the runners that clew knows run only the tests in those files."""
        if not self._has_shims:
            self._write_shims()
        with self._empty_folder() as folder:
            if only is not None:
                (folder / "only").write_bytes(os.fsencode("\0".join(only)))
            report = shlex.quote(f"--junitxml={folder}/pytest.xml")
            unprobed_pytest = f"{report} -o junit_family=xunit1 --maxfail=0 --continue-on-collection-errors"
            variables = {
                "CLEW_RESULTS": str(folder),
                "CLEW_ROOT": str(self._root),
                "CLEW_JUNIT": str(folder / "junit.xml"),
                "CLEW_PYTEST_OPTIONS": unprobed_pytest,
                "PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} {unprobed_pytest}",
                "PYTHONPATH": python_path(),
                "NODE_OPTIONS": f"{os.environ.get('NODE_OPTIONS', '')} {_LOAD_IN_NODE}",
                "PATH": f"{self._shims}{os.pathsep}{self._path}",
            }
            yield Recording(folder, self._root, variables)

    @contextmanager
    def _empty_folder(self) -> Iterator[Path]:
        """Most checks run no tests, and making a folder for each would be a good part of what they cost."""
        folder = self._unused.pop() if self._unused else None
        if not (folder and folder.is_dir()):  # An agent may have cleared out the temporary files.
            folder = Path(tempfile.mkdtemp(prefix="clew-tests-"))
        try:
            yield folder
        finally:
            if folder.is_dir() and not os.listdir(folder):
                self._unused.append(folder)
            else:
                _remove([folder])

    def _write_shims(self) -> None:
        """Only programs that are installed get one, so that a script which looks for a program is told the truth."""
        shutil.rmtree(self._shims, ignore_errors=True)
        for program, before in _BEFORE_PROGRAM.items():
            if shutil.which(program, path=self._path):
                text = _SHIM.format(folder=shlex.quote(str(self._shims)), program=program, before=before)
                write_atomic(self._shims / program, os.fsencode(text))
                (self._shims / program).chmod(0o755)
        self._has_shims = True


def _remove(folders: Iterable[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def python_path() -> str:
    """The PYTHONPATH with which Python loads the probe."""
    return os.pathsep.join(filter(None, (str(PROBE), os.environ.get("PYTHONPATH"))))


def _read_log(log: Path) -> Iterator[TestResult]:
    running: Counter[TestResult] = Counter()
    for line in log.read_bytes().splitlines():
        with suppress(ValueError):  # A runner that is killed may leave half a line.
            test = TestResult(**json.loads(line))
            running[test._replace(outcome="failed", output="")] += 1 if test.outcome == "started" else -1
            if test.outcome != "started":
                yield test
    yield from (test._replace(output="It crashed, or did not finish.") for test in +running)


def _fit_to_show(test: TestResult) -> TestResult:
    """Names and output come from the project, and go into prompts, plans and commits."""
    output = mask(printable(test.output)).strip("\n") if test.output else ""
    return test._replace(name=one_line(mask(test.name), 300), output=output)
