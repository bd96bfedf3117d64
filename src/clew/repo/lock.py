"""The lock that allows one run at a time in a work tree. Its file holds the process id of that run."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clew.base import locks
from clew.base.errors import ClewError
from clew.repo.git import Repo

_CLEAN_UP_SECONDS = 15


class Locked(ClewError):
    """Another run holds the work tree's lock."""


@contextmanager
def hold(repo: Repo) -> Iterator[float]:
    """Hold the lock. Yields the time at which the previous run's processes had all ended, or 0 if that is unknown."""
    path = repo.store.lock
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        started = time.monotonic()
        while not locks.try_lock(descriptor):
            # A killed runner's guardian keeps the lock while it ends the agent, and that is worth waiting for.
            owner = _owner(path)
            if time.monotonic() - started > (0.5 if owner else _CLEAN_UP_SECONDS):
                who = f" (process {owner})" if owner else ""
                raise Locked(f"Another clew run{who} is working in {repo.root}.", "Wait for it, or end it: clew stop")
            time.sleep(0.02)
        # A run sets the file's time to zero, and its guardian sets it to the present as it exits.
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
            locks.unlock(descriptor)
        os.close(descriptor)


def holder(repo: Repo) -> int | None:
    """The process id of the run that is working here now."""
    return holder_of(repo.store.lock)


def holders(repo: Repo) -> list[int]:
    """The process ids of the runs in all of the repository's work trees."""
    return [pid for path in repo.store.all_locks() if (pid := holder_of(path))]


def holder_of(path: Path) -> int | None:
    """The process id of the run that holds this lock file."""
    try:
        return _owner(path) if locks.is_locked(path) else None
    except OSError:
        return None


def _owner(path: Path) -> int | None:
    import psutil

    try:
        pid = int(path.read_text())
        return pid if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE else None
    except (ValueError, OSError, psutil.Error):
        return None
