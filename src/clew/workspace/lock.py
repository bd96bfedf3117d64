"""One run at a time in a work tree."""

import fcntl
import os
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clew.errors import ClewError
from clew.git import Repo

_CLEAN_UP_SECONDS = 15


class Locked(ClewError):
    """Another run has the work tree."""


def lock_path(repo: Repo) -> Path:
    return repo.store / f"lock-{zlib.crc32(os.fsencode(repo.root)):08x}"


@contextmanager
def hold(repo: Repo) -> Iterator[float]:
    """Take the lock, and yield the time at which its last holder's processes had all ended."""
    path = lock_path(repo)
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        started = time.monotonic()
        while not _try(descriptor, fcntl.LOCK_EX):
            # A killed runner's guardian keeps the lock while it ends the agent, and that is worth waiting for.
            owner = _owner(path)
            if time.monotonic() - started > (0.5 if owner else _CLEAN_UP_SECONDS):
                who = f" (process {owner})" if owner else ""
                raise Locked(f"Another clew run{who} is working in {repo.root}.", "Wait for it, or end it: clew stop")
            time.sleep(0.02)
        # The guardian touches the file as it leaves. Its own holder writes it with a time of zero.
        ended = os.fstat(descriptor).st_mtime if os.fstat(descriptor).st_size else 0
        os.pwrite(descriptor, f"{os.getpid():<20}".encode(), 0)
        os.utime(descriptor, (0, 0))
        repo.lock = descriptor
        yield ended
    finally:
        repo.lock = None
        # Closing would leave the lock with whatever a git hook has started in the background. Only an interrupt can
        # get here before the guardians have ended, and then it stays with them.
        if not isinstance(sys.exception(), KeyboardInterrupt):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def holder(repo: Repo) -> int | None:
    """The process id of the run that is working here now."""
    return holder_of(lock_path(repo))


def holders(repo: Repo) -> list[int]:
    """The same, for all of the repository's work trees."""
    return [pid for path in repo.store.glob("lock-*") if (pid := holder_of(path))]


def holder_of(path: Path) -> int | None:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return None
    try:
        return None if _try(descriptor, fcntl.LOCK_SH) else _owner(path)
    finally:
        os.close(descriptor)


def _try(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _owner(path: Path) -> int | None:
    import psutil

    try:
        pid = int(path.read_text())
        return pid if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE else None
    except (ValueError, OSError, psutil.Error):
        return None
