"""Runs checks, and remembers their results for as long as nothing changes."""

import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from clew.base import units
from clew.base.events import Events
from clew.base.process import Excerpt, Guardian, has_bash, shell
from clew.base.secrets import mask
from clew.base.text import one_line, printable
from clew.checks.file_access import FileAccess
from clew.checks.foreign import ForeignFiles, ProbedCommand
from clew.checks.shell_status import with_true_status

_NOT_FOUND = re.compile(
    r"^(?:\S*sh|env): (?:line )?(?:\d+: )?'?([\w.+-]+)'?: (?:command not found|not found|No such)", re.M
)
_MANY = 10


class CheckResult(NamedTuple):
    """The result of one command. Its `output` is shortened, and has secrets masked."""

    command: str
    passed: bool
    ending: str
    """How it ended, such as `exit 1`."""
    output: str
    missing: str | None = None
    """A program that it needs and that is not installed."""

    def describe(self) -> str:
        return f"$ {self.command}\n{self.output}\n[{self.ending}]".replace("\n\n[", "\n[")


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

        `stage` says why it runs: `before`, `check`, `gate`, `hook` or `recheck`.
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

    def run_once(
        self, command: str, timeout: float, stage: str, env: Mapping[str, str] | None = None, *, on_notes: bool = False
    ) -> CheckResult:
        """Run a command without remembering its result.

        `on_notes` says that it is testing the notes that clew itself is about to commit.
        """
        if stage != "setup":
            self.prepare()
        self.emit("checking", one_line(command, 200), stage=stage, on_notes=on_notes)
        excerpt = Excerpt(start=1_000, end=7_000)
        probed = self.foreign.watching(command) if self.foreign and stage in ("gate", "before", "check") else None
        watched = self.reads.watching(command) if on_notes or stage in ("gate", "verifier", "hook") else None
        with probed or nullcontext(ProbedCommand(command)) as (script, variables, writable), watched or nullcontext():
            ended = self._guardian.run(
                shell(with_true_status(script) if has_bash() else script),
                cwd=self._root,
                timeout=timeout,
                stdout=excerpt.write,
                env={**variables, **(env or {})},
                writable=writable,
                should_stop=self.is_stopping,
            )
        output = printable(mask(excerpt.text())).strip("\n")
        # `! missing-tool` exits 0, so the shell's own complaint counts as well as the exit code.
        named = set(re.split(r"[\s;&|()`]+", command))
        missing = next((name for name in _NOT_FOUND.findall(output) if ended.code == 127 or name in named), None)
        missing = missing if "not found" in output or "env:" in output else None
        if missing and ended.code == 0 and "||" in command:
            missing = None
        ending = f"timed out after {units.duration(timeout)}" if ended.timed_out else f"exit {ended.code}"
        passed = ended.code == 0 and not (missing or ended.timed_out or ended.stopped)
        if passed and probed and self.foreign:
            self.foreign.passed.add(command)
        if not ended.stopped:
            seconds = round(ended.seconds, 3)
            self.emit("check", one_line(command, 200), stage=stage, on_notes=on_notes, passed=passed, seconds=seconds)
        return CheckResult(command, passed, ending, output, missing)
