"""Git's lock files. One that a killed git left is removed, and one whose git is alive never is."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from clew.base.errors import BLOCKED, ClewError
from clew.repo.git.repo import Repo

if TYPE_CHECKING:
    import psutil

_USUALLY_ENOUGH = 3.0
_CLOCK_SLACK = 2.0
"""Seconds. A process's start is only known roughly."""
_NEVER_LOCK = {"blame", "cat-file", "check-ignore", "credential-cache--daemon", "daemon", "diff", "fsmonitor--daemon"}
_NEVER_LOCK |= {"grep", "help", "log", "show"}
"""Commands that an editor or a pager keeps running for hours."""


def wait_for_ref(repo: Repo, ref: str) -> None:
    folder = repo.git_dir if ref == "HEAD" else repo.common_dir
    wait_for(repo, folder / f"{ref}.lock")
    wait_for(repo, folder / "reftable" / "tables.list.lock")


def wait_for(repo: Repo, lock: Path) -> None:
    """Return once this lock is free."""
    started, is_over, told = time.monotonic(), repo.patience.timer(), False
    while (taken := _taken_at(lock)) is not None:
        if time.monotonic() - started < _USUALLY_ENOUGH:
            time.sleep(0.02)
        elif not (holder := next(_holders(repo, lock, taken), None)):
            if _taken_at(lock) == taken:
                lock.unlink(missing_ok=True)
        elif is_over():
            cause = f"Process {holder} still holds {lock}."
            raise ClewError(cause, "Let that git command finish, then run again.", exit_code=BLOCKED)
        else:
            if not told:
                repo.patience.say(f"Process {holder} holds {lock}. Waiting for that git command to finish.")
            told = True
            time.sleep(0.5)


def _taken_at(lock: Path) -> float | None:
    try:
        return lock.lstat().st_ctime
    except OSError:
        return None


def _holders(repo: Repo, lock: Path, taken: float) -> Iterator[int]:
    """A lock does not name its owner, and git closes it while an editor is open. So this errs towards finding one."""
    import psutil

    ancestors = psutil.Process().parents()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError, SystemError):
            if process in ancestors or process.create_time() > taken + _CLOCK_SLACK:
                continue
            if _is_git_in(repo, process) or any(file.path == os.path.realpath(lock) for file in process.open_files()):
                yield process.pid


def _is_git_in(repo: Repo, process: "psutil.Process") -> bool:
    import psutil

    if process.name() != "git" and not process.name().startswith("git-"):
        return False
    words = process.cmdline()[1:]
    while words and words[0].startswith("-"):
        del words[: 2 if words[0] in ("-c", "-C") else 1]
    if process.status() == psutil.STATUS_ZOMBIE or (words and words[0] in _NEVER_LOCK):
        return False
    try:
        folder = Path(process.cwd())
    except psutil.AccessDenied:
        return True  # It is another user's, and may be working here.
    return any(folder.is_relative_to(place.resolve()) for place in (repo.root, repo.git_dir))
