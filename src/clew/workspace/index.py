"""A private copy of git's index. An agent can hide edits from the real one, but not from this."""

import os
import shutil
import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from clew.errors import ClewError
from clew.git import Repo, trees

_STATUS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
_LOCK_PATIENCE = 3.0


class Scan(NamedTuple):
    tip: str | None
    """The commit that HEAD names."""
    branch: str
    """In full, or `HEAD` when detached."""
    changed: trees.Changes
    """How the files on disk differ from the index. A nested repository's path ends in a slash."""
    staged: list[str]
    """How the index differs from HEAD."""
    ignored: list[str]
    submodules: list[str]
    """Those with uncommitted changes inside."""


class Index:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._real = repo.git_dir / "index"
        self._path = repo.git_dir / "clew" / "index"
        self._env = {"GIT_INDEX_FILE": str(self._path), "GIT_OPTIONAL_LOCKS": "1"}
        self._published: tuple[int, int] | None = None

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return self._repo.raw(*args, stdin=stdin, env=self._env | dict(env or {}))

    def names(self, *args: str) -> list[str]:
        return self._repo.names(*args, env=self._env)

    def adopt(self) -> None:
        """Start from the real index. The copy keeps its time, which git needs to notice edits made in the same tick."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        Path(f"{self._path}.lock").unlink(missing_ok=True)
        self._path.unlink(missing_ok=True)
        if self._real.exists():
            shutil.copy2(self._real, self._path)
        flagged = [entry for entry in self.names("ls-files", "-v", "-z") if entry[0].islower() or entry[0] == "S"]
        # A sparse checkout marks absent files in the same way, and those stay marked.
        hidden = [
            entry[2:] for entry in flagged if entry[0] not in "Ss" or os.path.lexists(self._repo.root / entry[2:])
        ]
        for flag in ("--no-assume-unchanged", "--no-skip-worktree") if hidden else ():
            self.git("update-index", flag, "-z", "--stdin", stdin=_listed(hidden))

    def publish(self) -> None:
        """Make this the real index, under git's own lock."""
        lock = Path(f"{self._real}.lock")
        wait_for_lock(lock)
        if self._path.exists():
            try:
                os.link(self._path, lock)  # Git replaces an index and never rewrites it, so the two can share a file.
            except OSError:
                shutil.copy2(self._path, lock)
            os.replace(lock, self._real)
            lock.unlink(missing_ok=True)  # Renaming one link onto another of the same file leaves both.
        self._published = self._real_version()

    def scan(self) -> Scan:
        if not self._path.parent.exists():
            raise ClewError(f"{self._path.parent} was deleted during the run.", "Run the same command again.")
        tip, branch = None, "HEAD"
        changed, staged, ignored, submodules = {}, [], [], []
        for entry in self.names(*_STATUS, "--ignored=matching", "--ignore-submodules=none"):
            if entry.startswith("# branch.oid ") and "(" not in entry:
                tip = entry.rpartition(" ")[2]
            elif entry.startswith("# branch.head ") and not entry.endswith(" (detached)"):
                branch = "refs/heads/" + entry.removeprefix("# branch.head ")
            elif entry[0] == "?":
                changed[entry[2:]] = "A"
            elif entry[0] == "!":
                ignored.append(entry[2:])
            elif entry[0] in "1u":
                path = entry.split(" ", 8 if entry[0] == "1" else 10)[-1]
                staged += [path] if entry[2] != "." else []
                changed |= {path: entry[3]} if entry[3] != "." and entry[3:7] != "M S." else {}
                submodules += [path] if entry[5] == "S" and entry[7:9] != ".." else []
        return Scan(tip, branch, changed, staged, ignored, submodules)

    def stage(self, paths: Collection[str], folder: Path | None = None) -> None:
        """Take these files as they are on disk: in the work tree, or in `folder` if that holds newer versions."""
        # Git will not look through a link that has taken a folder's place, even to see that a file is gone.
        # Nor will it accept that a pipe or a socket has replaced one.
        root, parents = folder or self._repo.root, {parent for path in paths for parent in _folders_of(path)}
        links = {name for name in parents if (root / name).is_symlink()}
        gone = {path for path in paths if not links.isdisjoint(_folders_of(path)) or _is_special(root / path)}
        self.drop(gone)
        # In order, because a file must have left the index before anything in a folder of its name comes in.
        paths = sorted(set(paths) - gone)
        if paths:
            env = {"GIT_WORK_TREE": str(folder), "GIT_DIR": str(self._repo.git_dir)} if folder else {}
            self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=_listed(paths), env=env)

    def drop(self, paths: Collection[str]) -> None:
        """Stop tracking these, whatever is on disk."""
        if paths:
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=_listed(paths))

    def dropped_from_real(self, tree: str) -> list[str]:
        """Files of `tree` that are on disk, and that someone has taken out of the real index since it was published."""
        if self._real_version() in (self._published, None):
            return []
        gone = self._repo.names("diff-index", "--cached", "-z", "--name-only", "--diff-filter=D", "--no-renames", tree)
        return [path for path in gone if (self._repo.root / path).is_file()]

    def _real_version(self) -> tuple[int, int] | None:
        return (stat.st_ino, stat.st_mtime_ns) if self._real.exists() and (stat := self._real.stat()) else None

    def revert(self, paths: Collection[str], tree: str) -> None:
        """Make these files, on disk and here, what they are in `tree`."""
        # A path stands for all that is under it, and git refuses to be told twice where a file replaces a folder.
        named = set(paths)
        if paths := [path for path in paths if named.isdisjoint(_folders_of(path))]:
            listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
            self.git("restore", f"--source={tree}", "--staged", "--worktree", *listed, stdin=_listed(paths))

    def tree(self) -> str:
        return self.git("write-tree").decode().strip()

    def differences(self, tree: str) -> trees.Changes:
        return trees.pairs(self.names("diff-index", "--cached", "-z", "--name-status", "--no-renames", tree))

    def reset(self, tree: str, *, files: bool) -> None:
        """Make the index hold `tree`. With `files`, every file that it knew of or now knows of follows."""
        self.git("read-tree", "--reset", "--no-recurse-submodules", *(["-u"] if files else []), tree)


def wait_for_lock(lock: Path) -> None:
    """Give a live git time to finish. A lock that stays belongs to a git that was killed, and is removed."""
    give_up = time.monotonic() + _LOCK_PATIENCE
    while lock.exists() and time.monotonic() < give_up:
        time.sleep(0.02)
    lock.unlink(missing_ok=True)


def _folders_of(path: str) -> list[str]:
    return [path[:end] for end, character in enumerate(path) if character == "/"]


def _is_special(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir() or path.is_symlink())


def _listed(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
