"""Locks between processes, on a file or a folder. The system releases one when its holder ends, even if it is killed.

These are `flock` locks: one belongs to an open descriptor, and a child process that inherits the descriptor holds it
too. Other versions of clew take the same locks, so the kind of lock cannot change.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for the lock on a path that exists, and hold it."""
    with _opened(path) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    """Whether some process holds the lock on a path. Raises OSError if the path cannot be opened."""
    with _opened(path) as descriptor:
        return not try_lock(descriptor, shared=True)


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    """Take the lock on an open file if it is free, and return whether it was."""
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def unlock(descriptor: int) -> None:
    """Release the lock, even where a child process still has the descriptor open."""
    fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
