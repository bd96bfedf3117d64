"""Starting an agent, a check or a hook through the guardian process, which `guardian.py` describes."""

import contextlib
import os
import selectors
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from clew.base.errors import BLOCKED, ClewError
from clew.base.process import guardian

Sink = Callable[[bytes], None]
Confine = Callable[[Sequence[str], Path, Sequence[Path]], list[str]]
"""Wraps a command line in a sandbox, given its folder and the other paths that it may write."""

_POLL = 0.1
_NOT_FOUND, _CANNOT_START = 127, 126


class Exit(NamedTuple):
    """How a command ended."""

    code: int
    """The exit code, or minus the number of the signal that ended it."""
    seconds: float
    timed_out: bool = False
    stopped: bool = False
    """Whether it was ended because `should_stop` returned true."""


@cache
def _shell_program() -> str:
    return shutil.which("bash") or "/bin/sh"


def has_bash() -> bool:
    return _shell_program().endswith("bash")


def shell(command: str) -> list[str]:
    """The command line for a user's shell command. A script of several lines stops at the first that fails."""
    return [_shell_program(), "-ec" if "\n" in command.strip() else "-c", command]


def environment() -> dict[str, str]:
    """This process's variables, without those that would point a child at another repository or another run."""
    return {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}


_NOT_INHERITED = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_NAMESPACE",
    "GIT_GRAFT_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_SHALLOW_FILE",
    "GIT_QUARANTINE_PATH",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_AUTHOR_DATE",
    "GIT_COMMITTER_DATE",
    "CLEW_ROLE",
    "CLEW_ACTION",
    "CLEW_ITEM",
    "CLEW_OUTPUT",
    "CLEW_ITERATION",
    "CLEW_ATTEMPT",
    "CLEW_NOTIFY",  # A notification URL is a secret.
}


class Guardian:
    """Runs one command at a time. When `run` returns, every process that the command started has ended."""

    def __init__(
        self,
        *,
        lock: int | None = None,
        family: str = "",
        confine: Confine | None = None,
        env: Mapping[str, str] | None = None,
        hidden: tuple[str, ...] = (),
    ) -> None:
        """Start a guardian process.

        It keeps the descriptor `lock` open until the last command's processes have ended. `family` identifies the run,
        for `end_strays`. Every command gets the variables in `env`, and none whose name starts with one of `hidden`.
        """
        self._marker = f"{family}/{os.urandom(8).hex()}"
        self._confine = confine
        self._env = {k: v for k, v in environment().items() if not k.startswith(hidden)} | dict(env or {})
        self.path = self._env.get("PATH", os.defpath)
        self._channel, theirs = socket.socketpair()
        inherited = [theirs.fileno(), *([] if lock is None else [lock])]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", guardian.__file__, self._marker, *map(str, inherited)],
                pass_fds=inherited,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()
        self._process.wait()

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        timeout: float,
        stdout: Sink,
        stderr: Sink | None = None,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        writable: Sequence[Path] = (),
        should_stop: Callable[[], bool] = lambda: False,
    ) -> Exit:
        """Run a command to its end, passing its output to `stdout` and `stderr` as it comes.

        `env` adds to the inherited variables. Without `stderr`, both streams go to `stdout` in order.
        """
        variables = self._env | {"PWD": str(cwd)} | dict(env or {})
        program = shutil.which(argv[0], path=variables.get("PATH"))
        if not program:
            (stderr or stdout)(f"{argv[0]}: command not found\n".encode())
            return Exit(_NOT_FOUND, 0)
        line = [os.path.abspath(program), *argv[1:]]
        request = {"argv": self._confine(line, cwd, writable) if self._confine else line, "cwd": str(cwd)}
        started = time.monotonic()
        try:
            with _Pipes(stdin, stdout, stderr) as pipes:
                guardian.send(self._channel, request | {"env": variables}, pipes.theirs)
                pipes.close_theirs()
                timed_out = stopped = False
                while not pipes.pump(until=self._channel):
                    if not (timed_out or stopped):
                        timed_out, stopped = time.monotonic() - started > timeout, should_stop()
                        if timed_out or stopped:
                            guardian.send(self._channel, None)
                code, _ = guardian.receive(self._channel)
                pipes.drain()
        except (EOFError, ConnectionError):
            guardian.Family(self._marker).end()
            cause = "Something killed the process that guards clew's commands."
            raise ClewError(cause, "Run the same command again to resume.", exit_code=BLOCKED) from None
        if isinstance(code, str):
            (stderr or stdout)(f"{argv[0]}: {code}\n".encode(errors="replace"))
            code = _CANNOT_START
        return Exit(code, time.monotonic() - started, timed_out, stopped)


def end_strays(family: str) -> None:
    """End the processes that a run left behind because its guardians were killed along with it."""
    guardian.Family(f"{family}/").end()


class _Pipes:
    """A command's three standard streams, served without ever blocking on one of them."""

    def __init__(self, stdin: bytes, stdout: Sink, stderr: Sink | None) -> None:
        self._unsent = memoryview(stdin)
        self._selector = selectors.PollSelector()
        their_input, ours = os.pipe()
        self._watch(ours, selectors.EVENT_WRITE, None)
        their_output = self._output(stdout)
        self.theirs: tuple[int, ...] = (their_input, their_output, self._output(stderr) if stderr else their_output)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close_theirs()
        for descriptor in list(self._selector.get_map()):
            self._close(self._selector.get_key(descriptor).fd)

    def close_theirs(self) -> None:
        for descriptor in set(self.theirs):
            os.close(descriptor)
        self.theirs = ()

    def pump(self, until: socket.socket) -> bool:
        """Read from and write to the pipes that are ready. Returns whether `until` has something to read."""
        self._selector.register(until, selectors.EVENT_READ)
        ready = self._selector.select(_POLL)
        self._selector.unregister(until)
        for key, _ in ready:
            if key.fileobj is not until:
                self._move(key)
        return any(key.fileobj is until for key, _ in ready)

    def drain(self) -> None:
        """Read what is left.

        It does not wait for the end of the file, since an escaped process may hold a pipe open.
        """
        give_up = time.monotonic() + 1
        while (ready := self._selector.select(0)) and time.monotonic() < give_up:
            for key, _ in ready:
                self._move(key)

    def _move(self, key: selectors.SelectorKey) -> None:
        more = False
        if key.data is None:
            with contextlib.suppress(BrokenPipeError):
                self._unsent = self._unsent[os.write(key.fd, self._unsent[:65_536]) :]
                more = bool(self._unsent)
        elif chunk := os.read(key.fd, 65_536):
            key.data(chunk)
            more = True
        if not more:
            self._close(key.fd)

    def _output(self, sink: Sink) -> int:
        ours, theirs = os.pipe()
        self._watch(ours, selectors.EVENT_READ, sink)
        return theirs

    def _watch(self, descriptor: int, event: int, sink: Sink | None) -> None:
        os.set_blocking(descriptor, False)
        self._selector.register(descriptor, event, sink)

    def _close(self, descriptor: int) -> None:
        self._selector.unregister(descriptor)
        os.close(descriptor)
