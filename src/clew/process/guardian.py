"""The guardian: a small process that starts each command and makes sure that nothing outlives it.

Agent CLIs start their tools in new sessions, so killing a process group misses them. The guardian is a subreaper, so
every orphan stays its descendant. It inherits the run's lock, and when its socket closes it ends everything before
letting go, even if the runner got SIGKILL. It runs as a script and imports nothing from clew, to start fast.
"""

import contextlib
import marshal
import os
import select
import signal
import socket
import sys
import time
from typing import Any

MARKER = "CLEW_GUARDIAN"
"""An environment variable that finds strays where there is no subreaper, or when the guardian itself was killed."""
GRACE = 3.0
"""Seconds between TERM and KILL."""
_PR_SET_CHILD_SUBREAPER = 36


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


def end_all(marker: str, parent: int | None = None) -> None:
    """End the descendants of `parent` and all processes whose marker starts with `marker`: TERM, then KILL."""
    import psutil

    def living() -> set[psutil.Process]:
        family = set(psutil.Process(parent).children(recursive=True)) if parent else set()
        found = set()
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                ours = process in family or process.environ().get(MARKER, "").startswith(marker)
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    found.add(process)
        return found

    asked: set[psutil.Process] = set()
    started = time.monotonic()
    # A process of another user cannot be ended at all, so the wait has a limit.
    while (processes := living()) and (waited := time.monotonic() - started) < 4 * GRACE:
        for process in processes if waited > GRACE else processes - asked:
            with contextlib.suppress(psutil.Error):
                process.send_signal(signal.SIGKILL if waited > GRACE else signal.SIGTERM)
        asked |= processes
        time.sleep(0.02)


class _Guard:
    def __init__(self, channel: socket.socket, marker: str) -> None:
        self.channel = channel
        self.marker = marker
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
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            os.chdir(request["cwd"])
            pid = os.posix_spawn(
                request["argv"][0],
                request["argv"],
                request["env"] | {MARKER: self.marker},
                file_actions=[(os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate(descriptors)],
                setsid=True,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
            )
        except (OSError, ValueError) as error:
            return str(error)
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        while self.reap() and pid not in self.exits:
            if self.channel.fileno() in select.select([self.channel.fileno(), self.wakeup], [], [])[0]:
                receive(self.channel)
                break
            os.read(self.wakeup, 4096)
        self.sweep()
        return self.exits.get(pid, -signal.SIGKILL.value)

    def reap(self) -> bool:
        """Collect the children that have ended, and say whether any is left."""
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                self.exits[child[0]] = os.waitstatus_to_exitcode(child[1])
        except ChildProcessError:
            return False
        return True

    def sweep(self) -> None:
        if self.reap() or not self.subreaper:
            end_all(self.marker, os.getpid())
            self.reap()


def _become_subreaper() -> bool:
    if not sys.platform.startswith("linux"):
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


def _main(marker: str, channel: int, lock: int | None = None) -> None:
    for descriptor in (channel, lock):
        if descriptor is not None:
            os.set_inheritable(descriptor, False)
    _Guard(socket.socket(fileno=channel), marker).serve()
    if lock is not None:
        os.utime(lock)  # Recovery takes a file changed after this moment for a person's, not an agent's.


if __name__ == "__main__":
    _main(sys.argv[1], *map(int, sys.argv[2:]))
