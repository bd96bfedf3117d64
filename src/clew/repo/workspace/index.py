"""A private copy of git's index. An agent can hide edits from the real one, but not from this."""

import os
import shutil
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.repo.git import Repo, filters, locks, trees
from clew.repo.git.repo import listed

_STATUS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
_RAW_DIFF = ("diff-index", "--cached", "-z", "--raw", *trees.AS_IT_IS)
_REFRESH_EVERY = 5
"""One scan in this many lets git store files' new times. That speeds up later scans, but rewrites the index."""
GITLINK = "160000"
"""The mode of a submodule."""
ABSENT = "000000"
SKIP_WORKTREE, ASSUME_UNCHANGED = "skip-worktree", "assume-unchanged"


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


class Change(NamedTuple):
    """How one entry of the index would change. Where there is no entry, the mode is `ABSENT`."""

    path: str
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str


class Index:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._real = repo.git_dir / "index"
        self._path = repo.store.index
        self._env = {"GIT_INDEX_FILE": str(self._path)}
        self._scans = 0
        self._published: tuple[int, int] | None = None
        self.is_sparse = repo.is_on("core.sparsecheckout")
        self.flags: dict[str, list[str]] = {}
        """By flag, the files that the person has told git not to look at. Only the real index has them marked."""

    def git(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return self._repo.raw(*args, stdin=stdin, env=self._env | dict(env or {}))

    def attempt(self, *args: str, stdin: bytes = b"") -> bool:
        return not self._repo.attempt(*args, stdin=stdin, env=self._env).returncode

    def names(self, *args: str) -> list[str]:
        return self._repo.names(*args, env=self._env)

    def adopt(self) -> None:
        """Start from the real index. The copy keeps its time, which git needs to notice edits made in the same tick."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        Path(f"{self._path}.lock").unlink(missing_ok=True)
        self._path.unlink(missing_ok=True)
        shutil.rmtree(self._repo.store.staging, ignore_errors=True)
        if self._real.exists():
            shutil.copy2(self._real, self._path)
        marks = {entry[2:]: entry[0] for entry in self.names("ls-files", "-v", "-z") if entry[0] in "hSs"}
        # A sparse checkout marks absent files as skipped, and those stay marked.
        skipped = [path for path, mark in marks.items() if mark in "Ss" and os.path.lexists(self._repo.root / path)]
        assumed = [path for path, mark in marks.items() if mark.islower()]
        self.mark(f"no-{SKIP_WORKTREE}", skipped)
        self.mark(f"no-{ASSUME_UNCHANGED}", assumed)
        flags = {SKIP_WORKTREE: [] if self.is_sparse else skipped, ASSUME_UNCHANGED: assumed}
        self.flags = {flag: paths for flag, paths in flags.items() if paths}

    def mark(self, flag: str, paths: Collection[str], env: Mapping[str, str] | None = None) -> None:
        """Set or clear a flag on those of these paths that are in the index."""
        if paths and (present := set(paths).intersection(self.names("ls-files", "-z"))):
            self.git("update-index", f"--{flag}", "-z", "--stdin", stdin=listed(sorted(present)), env=env)

    def publish(self) -> None:
        """Make this the real index, with the person's flags, under git's own lock."""
        source, lock = self._path, Path(f"{self._real}.lock")
        if source.exists():
            if self.flags:
                shutil.copy2(self._path, source := self._repo.store.flagged_index)
                Path(f"{source}.lock").unlink(missing_ok=True)
                for flag, paths in self.flags.items():
                    self.mark(flag, paths, {"GIT_INDEX_FILE": str(source)})
            while not _take(lock, source):
                self.wait_until_free()
            os.replace(lock, self._real)
            if lock.exists() and lock.samefile(source):  # Renaming one link onto another of the same file leaves both.
                lock.unlink()
            if self.flags:
                source.unlink()
        self._published = self._real_version()

    def wait_until_free(self) -> None:
        """Let a person's git command finish, such as a commit whose message is still in an editor."""
        locks.wait_for(self._repo, Path(f"{self._real}.lock"))

    def scan(self) -> Scan:
        if not self._path.parent.exists():
            raise ClewError(f"{self._path.parent} was deleted during the run.", "Run the same command again.")
        tip, branch = None, "HEAD"
        changed, staged, ignored, submodules = {}, [], [], []
        env = self._env | {"GIT_OPTIONAL_LOCKS": "0" if self._scans % _REFRESH_EVERY else "1"}
        self._scans += 1
        for entry in self._repo.names(*_STATUS, "--ignored=matching", "--ignore-submodules=none", env=env):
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
        root, parents = folder or self._repo.root, {parent for path in paths for parent in folders_of(path)}
        links = {name for name in parents if (root / name).is_symlink()}
        gone = {path for path in paths if not links.isdisjoint(folders_of(path)) or _is_special(root / path)}
        self.drop(gone)
        if self.is_sparse:  # Git would take a skipped file out of the index, instead of staging it.
            self.mark(f"no-{SKIP_WORKTREE}", paths)
        # In order, because a file must have left the index before anything in a folder of its name comes in.
        paths = sorted(set(paths) - gone)
        if paths:
            env = {"GIT_WORK_TREE": str(folder), "GIT_DIR": str(self._repo.git_dir)} if folder else {}
            self.git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed(paths), env=env)

    def bring_in(self, wanted: Callable[[str], bool]) -> None:
        """In a sparse checkout, write the absent files that are `wanted`."""
        entries = self.names("ls-files", "-t", "-z") if self.is_sparse else []
        if absent := [entry[2:] for entry in entries if entry[0] == "S" and wanted(entry[2:])]:
            self.mark(f"no-{SKIP_WORKTREE}", absent)
            self.git("checkout-index", "-u", "-f", "-z", "--stdin", stdin=listed(absent))

    def drop(self, paths: Collection[str]) -> None:
        """Stop tracking these, whatever is on disk."""
        if paths:
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=listed(paths))

    def stage_unwritten(self, files: Mapping[str, bytes]) -> None:
        """Stage contents that are not in the work tree yet."""
        root, scratch = self._repo.root, self._repo.store.staging
        filtered = filters.transformed(self._repo, files)
        for path in filtered:  # A filter expects to run in the real work tree.
            blob = self._repo.git("hash-object", "-w", "--stdin", f"--path={path}", stdin=files[path])
            self.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
        for path in files.keys() - filtered:
            (scratch / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).write_bytes(files[path])
            if (root / path).exists():
                shutil.copymode(root / path, scratch / path)
        self.stage(files.keys() - filtered, scratch)
        for path in files.keys() - filtered:
            (scratch / path).unlink()

    def blobs(self) -> dict[str, str]:
        entries = (entry.partition("\t") for entry in self.names("ls-files", "-z", "--stage"))
        return {path: facts.split()[1] for facts, _, path in entries}

    def real_changes(self, tree: str) -> list[Change]:
        """What would turn `tree` into the real index, if someone has changed that since it was published."""
        if self._real_version() in (self._published, None):
            return []
        return _changes(self._repo.names(*_RAW_DIFF, tree))

    def put(self, changes: Collection[Change]) -> None:
        """Make these changes, whatever is on disk. In a sparse checkout a file that is not there is marked so."""
        if changes:
            lines = (f"{change.new_mode} {change.new_id}\t{change.path}" for change in changes)
            self.git("update-index", "--replace", "-z", "--index-info", stdin=listed(lines))
            absent = [change.path for change in changes if not os.path.lexists(self._repo.root / change.path)]
            self.mark(SKIP_WORKTREE, absent if self.is_sparse else [])

    def _real_version(self) -> tuple[int, int] | None:
        return (stat.st_ino, stat.st_mtime_ns) if self._real.exists() and (stat := self._real.stat()) else None

    def revert(self, paths: Collection[str], tree: str) -> None:
        """Make these files, on disk and here, what they are in `tree`."""
        # A path stands for all that is under it, and git refuses to be told twice where a file replaces a folder.
        named = set(paths)
        if paths := [path for path in paths if named.isdisjoint(folders_of(path))]:
            flags = (
                "--staged",
                "--worktree",
                "--no-recurse-submodules",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
            )
            self.git("restore", f"--source={tree}", *flags, stdin=listed(paths))

    def tree(self) -> str:
        return self.git("write-tree").decode().strip()

    def differences(self, tree: str) -> trees.Changes:
        return trees.pairs(self.names("diff-index", "--cached", "-z", "--name-status", *trees.AS_IT_IS, tree))

    def changes_to(self, tree: str) -> list[Change]:
        """What would change if the index were made to hold `tree`."""
        return _changes(self.names(*_RAW_DIFF, "-R", tree))

    def reset(self, tree: str, *, files: bool) -> None:
        """Make the index hold `tree`. With `files`, every file that it knew of or now knows of follows."""
        # A sparse checkout's patterns would take away the files that earlier actions wrote outside them.
        flags = ["-u", "--no-sparse-checkout"] if files else []
        self.git("read-tree", "--reset", "--no-recurse-submodules", *flags, tree)


def _changes(raw: list[str]) -> list[Change]:
    """Read the output of `_RAW_DIFF`. An entry that is still in conflict is left out."""
    entries = zip(raw[1::2], (facts[1:].split() for facts in raw[::2]), strict=True)
    return [
        Change(path=path, old_mode=old_mode, new_mode=new_mode, old_id=old_id, new_id=new_id)
        for path, (old_mode, new_mode, old_id, new_id, how) in entries
        if how != "U"
    ]


def _take(lock: Path, content: Path) -> bool:
    """Make the lock, holding this content, unless someone has it."""
    try:
        os.link(content, lock)  # Git replaces an index and never rewrites it, so the two can share a file.
    except FileExistsError:
        return False
    except OSError:  # This file system has no links.
        try:
            lock.touch(exist_ok=False)
        except FileExistsError:
            return False
        shutil.copy2(content, lock)
    return True


def folders_of(path: str) -> list[str]:
    return [path[:end] for end, character in enumerate(path) if character == "/"]


def _is_special(path: Path) -> bool:
    return path.exists() and not (path.is_file() or path.is_dir() or path.is_symlink())
