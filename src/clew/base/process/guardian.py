"""The guardian: a small process that starts each command and makes sure that nothing outlives it.

Agent CLIs start their tools in new sessions, so killing a process group misses them. The guardian is a subreaper, so
every orphan stays its descendant. It inherits the run's lock, and when its socket closes it ends everything before
releasing it, even if the runner got SIGKILL. It runs as a script and imports nothing from clew, to start fast.
"""

import contextlib
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import psutil

MARKER = "CLEW_GUARDIAN"
"""The variable that identifies a command's processes if there is no subreaper, or the guardian was killed."""
GRACE = 3.0
"""Seconds between TERM and KILL."""
_PR_SET_CHILD_SUBREAPER = 36
_SCAN_EVERY = 0.5
"""Seconds between scans for a command's processes, on a system that has no subreapers."""


def send(channel: socket.socket, message: Any, descriptors: tuple[int, ...] = ()) -> None:
    body = marshal.dumps(message)
    socket.send_fds(channel, [len(body).to_bytes(4)], descriptors)
    channel.sendall(body)


def receive(channel: socket.socket) -> tuple[Any, list[int]]:
    """The next message and the descriptors sent with it. Raises EOFError once the other side has gone."""
    try:
        length, descriptors, _, _ = socket.recv_fds(channel, 4, 3)
        body = b""
        while len(body) < int.from_bytes(length) and (part := channel.recv(int.from_bytes(length) - len(body))):
            body += part
    except ConnectionError:
        raise EOFError from None
    return marshal.loads(body), descriptors


class Family:
    """The processes that a command started, directly or not.

    Without a subreaper an orphan is nobody's descendant, and macOS hides the variables of its own programs. So a
    process also counts if an earlier scan found it, or if it shares a session with one that counts.
    """

    def __init__(self, marker: str, parent: int | None = None) -> None:
        self._marker = marker
        self._parent = parent
        self._members: set[psutil.Process] = set()
        self.sessions: set[int] = set()

    def living(self) -> "set[psutil.Process]":
        import psutil

        lineage: dict[psutil.Process, tuple[int, int]] = {}
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.status() != psutil.STATUS_ZOMBIE and process.pid != os.getpid():
                    lineage[process] = process.ppid(), os.getsid(process.pid)
        found = {p for p in lineage if p in self._members or variables(p).get(MARKER, "").startswith(self._marker)}
        while True:
            parents = {self._parent, *(process.pid for process in found)}
            sessions = (self.sessions | {lineage[process][1] for process in found}) - {os.getsid(0)}
            related = {p for p, (parent, session) in lineage.items() if parent in parents or session in sessions}
            if related <= found:
                break
            found |= related
        # The number of a session that has ended can be reused by an unrelated process, so only live ones are kept.
        self._members, self.sessions = found, {lineage[process][1] for process in found}
        return found

    def end(self) -> None:
        """Send them all TERM, and then KILL."""
        import psutil

        asked: set[psutil.Process] = set()
        started = time.monotonic()
        # A process of another user cannot be ended at all, so the wait has a limit.
        while (processes := self.living()) and (waited := time.monotonic() - started) < 4 * GRACE:
            for process in processes if waited > GRACE else processes - asked:
                with contextlib.suppress(psutil.Error):
                    process.send_signal(signal.SIGKILL if waited > GRACE else signal.SIGTERM)
            asked |= processes
            time.sleep(0.02)


def variables(process: "psutil.Process") -> dict[str, str]:
    """A process's environment, or nothing if the system will not tell. On macOS, psutil can raise SystemError here."""
    import psutil

    try:
        return process.environ()
    except (psutil.Error, OSError, SystemError):
        return {}


class _CommandLoop:
    """The guardian's main loop: take a request from the socket, run its command, and reply with the exit code."""

    def __init__(self, channel: socket.socket, marker: str) -> None:
        self.channel = channel
        self.marker = marker
        self.family = Family(marker, os.getpid())
        self.subreaper = _become_subreaper()
        self.exits: dict[int, int] = {}
        self.wakeup, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)  # The runner decides when to stop; its end closes the socket.

    def serve(self) -> None:
        try:
            while True:
                request, descriptors = receive(self.channel)
                if request:  # An empty one is a request to stop that came after its command had ended.
                    send(self.channel, self.run(request, descriptors))
        except (EOFError, ConnectionError):
            self.sweep()

    def run(self, request: dict[str, Any], descriptors: list[int]) -> int | str:
        """The command's exit code, or why it could not start."""
        self.exits.clear()
        try:
            # Some builds of Python, such as conda-forge's, cannot start a new session through `os.posix_spawn`.
            child = subprocess.Popen(
                request["argv"],
                cwd=request["cwd"],
                env=request["env"] | {MARKER: self.marker},
                stdin=descriptors[0],
                stdout=descriptors[1],
                stderr=descriptors[2],
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return str(error)
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        self.family.sessions.add(child.pid)
        self.wait_for(child.pid)
        self.sweep()
        child.returncode = self.exits.get(child.pid, -signal.SIGKILL.value)
        return child.returncode

    def wait_for(self, pid: int) -> None:
        """Return when this child has ended, or the runner asks for it to be stopped."""
        timeout = None if self.subreaper else _SCAN_EVERY
        while self.reap() and pid not in self.exits:
            ready = select.select([self.channel.fileno(), self.wakeup], [], [], timeout)[0]
            if self.channel.fileno() in ready:
                receive(self.channel)
                return
            if ready:
                os.read(self.wakeup, 4096)
            else:
                self.family.living()

    def reap(self) -> bool:
        """Collect the children that have ended, and say whether any is left."""
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                self.exits[child[0]] = os.waitstatus_to_exitcode(child[1])
        except ChildProcessError:
            return False
        return True

    def sweep(self) -> None:
        """End whatever the last command left running."""
        if self.reap() or not self.subreaper:
            self.family.end()
            self.reap()
        self.family.sessions.clear()


def _become_subreaper() -> bool:
    if not sys.platform.startswith("linux"):
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def _main(marker: str, channel: int, lock: int | None = None) -> None:
    _CommandLoop(socket.socket(fileno=channel), marker).serve()
    if lock is not None:
        os.utime(lock)  # Crash recovery treats any later change to a file as a person's, not an agent's.


if __name__ == "__main__":
    _main(sys.argv[1], *map(int, sys.argv[2:]))
