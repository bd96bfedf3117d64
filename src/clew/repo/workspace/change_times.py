"""Proving that nothing has changed since git last looked, from the times at which files last changed.

In a small repository, starting `git status` takes longer than looking at every file. Any write moves a file's
ctime, and no program can set that back. In any doubt, git is asked after all.
"""

import os
import stat
import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from clew.repo.git import Repo
from clew.repo.workspace.branch import Branch

_MOST_ENTRIES = 1_000
"""With more files and folders than this, git is faster."""
_MOST_BYTES = 100_000
_CLOCK_STEP = 0.001


class ChangeTimes:
    def __init__(self, repo: Repo, branch: Branch) -> None:
        self._repo, self._branch = repo, branch
        self._can_tell = True
        self._start: os.stat_result | None = None
        self._clock_offset = 0.0
        self._layout: dict[str, tuple[int, int]] = {}
        self._contents: dict[str, bytes] = {}
        """Of the files whose ctime proves nothing: clew's own, and those written in the same tick as the start."""

    def start(self, ignored: Collection[str]) -> None:
        """Call this just before a scan by git whose findings will all be staged or undone."""
        self._start = None
        if not self._can_tell:
            return
        with suppress(OSError):
            os.utime(self._repo.store.own)  # This reads the file system's own clock, however coarse that is.
            start, self._clock_offset = self._repo.store.own.stat(), time.time() - time.monotonic()
            found = self._walk(set(ignored))
            self._layout = _layout_of(found)
            recent = (path for path, facts in found.items() if _is_recent(facts, start) and _is_small_file(facts))
            self._contents = {path: self._read(path) for path in recent}
            self._start = start

    def allow(self, files: Mapping[str, bytes]) -> None:
        """clew has staged and written these itself, so they are unchanged as long as they hold these bytes."""
        self._contents |= files

    def nothing_changed(self, ignored: Collection[str]) -> bool:
        """Whether the branch, and all but the `ignored` paths, are surely as they were at `start`."""
        clock_was_set = abs(time.time() - time.monotonic() - self._clock_offset) > _CLOCK_STEP
        if not (self._start and self._can_tell) or clock_was_set:
            return False
        try:
            return self._is_on_branch() and self._files_are_unchanged(self._start, set(ignored))
        except OSError:
            return False

    def _is_on_branch(self) -> bool:
        repo, branch = self._repo, self._branch
        head, tip = (repo.git_dir / "HEAD").read_bytes(), (repo.common_dir / branch.name).read_bytes()
        return head == os.fsencode(f"ref: {branch.name}\n") and tip == f"{branch.head}\n".encode()

    def _files_are_unchanged(self, start: os.stat_result, ignored: set[str]) -> bool:
        found = self._walk(ignored)
        if not self._can_tell or _layout_of(found) != self._layout:
            return False
        recent = (path for path, facts in found.items() if _is_recent(facts, start) and not path.endswith("/"))
        return all(path in self._contents and self._contents[path] == self._read(path) for path in recent)

    def _read(self, path: str) -> bytes:
        return (self._repo.root / path).read_bytes()

    def _walk(self, ignored: set[str]) -> dict[str, os.stat_result]:
        """Every file and folder but the ignored. A folder's path ends in a slash."""
        found: dict[str, os.stat_result] = {}
        folders = [""]
        for folder in folders:
            descriptor = os.open(f"{self._repo.root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
            try:
                names = os.listdir(descriptor)
                if len(found) + len(names) > _MOST_ENTRIES or (folder and ".git" in names):
                    self._can_tell = False  # Git is faster, or must look at a submodule's branch.
                    break
                for name in names:
                    facts = os.lstat(name, dir_fd=descriptor)
                    path = f"{folder}{name}/" if stat.S_ISDIR(facts.st_mode) else folder + name
                    if name != ".git" and path not in ignored:
                        found[path] = facts
                        if path[-1] == "/":
                            folders.append(path)
            finally:
                os.close(descriptor)
        return found


def _layout_of(found: Mapping[str, os.stat_result]) -> dict[str, tuple[int, int]]:
    """Each path's mode, and each folder's inode, since moving a folder leaves the times of its files as they were."""
    return {path: (facts.st_mode, facts.st_ino if path[-1] == "/" else 0) for path, facts in found.items()}


def _is_recent(facts: os.stat_result, start: os.stat_result) -> bool:
    """Another file system has another clock, so its times prove nothing."""
    return facts.st_ctime_ns >= start.st_ctime_ns or facts.st_dev != start.st_dev


def _is_small_file(facts: os.stat_result) -> bool:
    return stat.S_ISREG(facts.st_mode) and facts.st_size <= _MOST_BYTES
