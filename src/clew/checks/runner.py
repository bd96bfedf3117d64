"""Runs checks, and remembers their results for as long as nothing changes."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from pathlib import Path

from clew.base import units
from clew.base.events import Events
from clew.base.process import Excerpt, Exit, Guardian, has_bash, shell
from clew.base.secrets import mask
from clew.base.text import one_line, printable, some
from clew.checks import comparing, measures
from clew.checks.file_access import FileAccess
from clew.checks.foreign import ForeignFiles, ProbedCommand
from clew.checks.recorder import ResultRecorder
from clew.checks.results import CheckResult
from clew.checks.shell_status import with_true_status

_NOT_FOUND = re.compile(
    r"^(?:\S*sh|env): (?:line )?(?:\d+: )?'?([\w.+-]+)'?: (?:command not found|not found|No such)", re.M
)
_MANY = 10
_STAGES_IN_EVENTS = {
    "suite": "gate",
    "measure": "check",
    "baseline": "before",
    "again": "recheck",
    "old code": "recheck",
    "new code": "recheck",
    "old tests": "recheck",
}
"""Programs rely on the values that an event's `stage` has, so these stages are its `purpose` instead."""


class Checks:
    """Runs commands in a work tree, and reuses their results until `forget` is called."""

    def __init__(self, guardian: Guardian, root: Path, emit: Events, should_stop: Callable[[], bool]) -> None:
        self._guardian = guardian
        self._root = root
        self.emit = emit
        self.is_stopping = should_stop
        self._known: dict[str, CheckResult] = {}
        self.tidy: Callable[[], bool] = lambda: False
        """Undoes a command's changes, so that they cannot help the next one pass. Returns whether there were any."""
        self.prepare: Callable[[], object] = lambda: None
        """Called before each command, to bring installed dependencies up to date with the files."""
        self.reads = FileAccess(root)
        self.foreign: ForeignFiles | None = None
        """In a worktree, catches commands that test the user's original folder instead."""
        self.flaky: list[str] = []
        """The tests and commands that have both failed and passed on the same files."""
        self.recorder: ResultRecorder | None = None
        """With one, a command's result includes those of its tests."""

    @property
    def path(self) -> str:
        """The PATH that commands get."""
        return self._guardian.path

    def forget(self) -> None:
        """Drop the remembered results.

        Call it after any change, and after any agent, which may have installed something.
        """
        self._known.clear()

    def run(self, command: str, timeout: float, stage: str) -> CheckResult:
        """A command's result, running it only if none is remembered.

        `stage` says why it runs: `before`, `check`, `gate`, `hook`, `recheck`, or one of `_STAGES_IN_EVENTS`.
        """
        if command not in self._known:
            result = self.run_once(command, timeout, stage)
            self.tidy()
            if self.is_stopping():
                return result  # It may have been cut off, and then it has not failed.
            self._known[command] = result
        return self._known[command]

    def run_many(self, commands: Mapping[str, float], stage: str) -> None:
        """Run many commands in advance, so that `run` finds their results.

        This is faster because the files are looked at once for them all. If any had changed, no result is kept.
        """
        if len(commands) < _MANY:
            return
        unknown = (command for command in commands if command not in self._known and not self.is_stopping())
        results = {command: self.run_once(command, commands[command], stage) for command in unknown}
        if results and not self.tidy() and not self.is_stopping():
            self._known |= results

    def run_again(self, first: CheckResult, timeout: float) -> tuple[CheckResult, list[str]]:
        """Give a command that has failed one more run. Returns the better of both, and the names of what is flaky."""
        second = self.run_once(first.command, timeout, "again")
        self.tidy()
        if self.is_stopping():
            return first, []
        self._known[first.command], flaky = comparing.best_of(first, second)
        if new := [name for name in flaky if name not in self.flaky]:
            self.flaky += new
            self.emit("warning", f"Flaky: {one_line(some(new), 400)} failed, and then passed on the same files.")
        return self._known[first.command], flaky

    def measure(self, command: str, timeout: float, stage: str = "measure") -> CheckResult:
        """Run a command for the last number that it prints."""
        result = self.run_once(command, timeout, stage, for_number=True)
        self.tidy()
        return result

    def run_once(
        self,
        command: str,
        timeout: float,
        stage: str,
        env: Mapping[str, str] | None = None,
        *,
        on_notes: bool = False,
        for_number: bool = False,
        only: Collection[str] | None = None,
    ) -> CheckResult:
        """Run a command without remembering its result.

        `on_notes` says that it is testing the notes that clew itself is about to commit. With `only`, the runners that
        clew knows run only those test files.
        """
        if stage != "setup":
            self.prepare()
        facts: dict[str, object] = {"stage": _STAGES_IN_EVENTS.get(stage, stage), "on_notes": on_notes}
        facts |= {"purpose": stage} if stage in _STAGES_IN_EVENTS else {}
        self.emit("checking", one_line(command, 200), **facts)
        both, printed = Excerpt(start=1_000, end=7_000), Excerpt(start=0, end=20_000)

        def on_stdout(chunk: bytes) -> None:
            both.write(chunk)
            printed.write(chunk)

        with ExitStack() as stack:
            foreign = self.foreign if stage in ("gate", "before", "check", "suite", "baseline", "measure") else None
            script, variables, writable = (
                stack.enter_context(foreign.watching(command)) if foreign else ProbedCommand(command)
            )
            if on_notes or stage in ("gate", "verifier", "hook", "suite"):
                stack.enter_context(self.reads.watching(command))
            recorder = None if for_number or env or stage in ("setup", "run") else self.recorder
            recording = stack.enter_context(recorder.recording(only)) if recorder else None
            ended = self._guardian.run(
                shell(with_true_status(script) if has_bash() else script),
                cwd=self._root,
                timeout=timeout,
                stdout=on_stdout,
                stderr=both.write if for_number else None,
                env={**variables, **(recording.variables if recording else {}), **(env or {})},
                writable=[*writable, *([recording.folder] if recording else [])],
                should_stop=self.is_stopping,
            )
            tests = recording.results() if recording else None
        if recording and recording.complaint:
            both.write(f"\n{recording.complaint}".encode(errors="replace"))
        result = _result(command, ended, timeout, printable(mask(both.text())).strip("\n"))._replace(tests=tests)
        if for_number and not (result.missing or ended.timed_out or ended.stopped):
            result = result._replace(number=_number(printed.last(), result))
        if (result.passed or tests) and foreign:
            foreign.passed.add(command)
        if not ended.stopped:
            facts |= {"number": result.number} if for_number else _counts(result)
            self.emit("check", one_line(command, 200), **facts, passed=result.passed, seconds=round(ended.seconds, 3))
        return result


def _result(command: str, ended: Exit, timeout: float, output: str) -> CheckResult:
    # `! missing-tool` exits 0, so the shell's own complaint counts as well as the exit code.
    named = set(re.split(r"[\s;&|()`]+", command))
    missing = next((name for name in _NOT_FOUND.findall(output) if ended.code == 127 or name in named), None)
    missing = missing if "not found" in output or "env:" in output else None
    if missing and ended.code == 0 and "||" in command:
        missing = None
    ending = f"timed out after {units.duration(timeout)}" if ended.timed_out else f"exit {ended.code}"
    passed = ended.code == 0 and not (missing or ended.timed_out or ended.stopped)
    return CheckResult(command, passed, ending, output, missing, seconds=ended.seconds)


def _number(stdout: str, result: CheckResult) -> float | None:
    """`time` prints to standard error. So does a crash, with numbers that mean nothing."""
    number = measures.last_number(printable(stdout))
    return measures.last_number(result.output) if number is None and result.passed else number


def _counts(result: CheckResult) -> dict[str, int]:
    outcomes = () if result.tests is None else ("passed", "failed")
    return {f"tests_{outcome}": len(result.with_outcome(outcome)) for outcome in outcomes}
