"""Runs checks, and remembers their results for as long as nothing changes."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from clew import units
from clew.events import Events
from clew.process import Excerpt, Guardian, shell
from clew.secrets import mask
from clew.text import one_line, printable

_NOT_FOUND = re.compile(
    r"^(?:\S*sh|env): (?:line )?(?:\d+: )?'?([\w.+-]+)'?: (?:command not found|not found|No such)", re.M
)
_MANY = 10


class Result(NamedTuple):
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
    def __init__(self, guardian: Guardian, root: Path, emit: Events, should_stop: Callable[[], bool]) -> None:
        self._guardian = guardian
        self._root = root
        self._emit = emit
        self._should_stop = should_stop
        self._known: dict[str, Result] = {}
        self.tidy: Callable[[], bool] = bool
        """Undoes what a command left, so that it cannot help the next one pass. Says whether there was anything."""

    def forget(self) -> None:
        """Something has changed. After an agent that is always so, since it may have installed or started something."""
        self._known.clear()

    def run(self, command: str, timeout: float, stage: str) -> Result:
        """`stage` says why it runs: `before`, `check`, `gate`, `hook` or `recheck`."""
        if command not in self._known:
            result = self.run_once(command, timeout, stage)
            self.tidy()
            if self._should_stop():
                return result  # It may have been cut off, and then it has not failed.
            self._known[command] = result
        return self._known[command]

    def run_many(self, commands: Mapping[str, float], stage: str) -> None:
        """Many checks are quicker with one look at the files after them all. If it finds a mess, no result is kept."""
        if len(commands) < _MANY:
            return
        unknown = (command for command in commands if command not in self._known and not self._should_stop())
        results = {command: self.run_once(command, commands[command], stage) for command in unknown}
        if results and not self.tidy() and not self._should_stop():
            self._known |= results

    def run_once(self, command: str, timeout: float, stage: str, env: Mapping[str, str] | None = None) -> Result:
        self._emit("checking", one_line(command, 200), stage=stage)
        excerpt = Excerpt(start=1_000, end=7_000)
        ended = self._guardian.run(
            shell(command),
            cwd=self._root,
            timeout=timeout,
            stdout=excerpt.write,
            env=env,
            should_stop=self._should_stop,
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
        if not ended.stopped:
            self._emit("check", one_line(command, 200), stage=stage, passed=passed, seconds=round(ended.seconds, 3))
        return Result(command, passed, ending, output, missing)
