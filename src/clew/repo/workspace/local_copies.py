"""Copies of tracked files that hold more than git stores, so that putting such a file back loses nothing.

A clean filter strips a notebook's outputs, and `skip-worktree` hides a person's own edits. Git calls both files clean.
"""

import filecmp
import shutil
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from clew.base.events import Events
from clew.base.text import some
from clew.repo.git import Repo, filters
from clew.repo.git.repo import listed
from clew.repo.workspace import aside
from clew.repo.workspace.index import SKIP_WORKTREE, Index


class Unfiltered:
    """Files as they were before a filter stripped them. A copy lies under the id of the blob that it belongs to."""

    def __init__(self, repo: Repo, index: Index, emit: Events) -> None:
        self._repo, self._index, self._emit = repo, index, emit
        self._folder = repo.store.unfiltered
        self._is_needed = bool(filters.drivers(repo) - {filters.LFS})
        self._by_agents: set[Path] = set()
        """The copies that hold what this run's accepted work wrote. Any other may hold a person's."""
        self._whole: set[tuple[Path, int]] = set()
        """The copies that are not needed, each with its file's time when that was found out."""

    def refresh(self, *, at_start: bool = False) -> None:
        """Copy the files as they are now. After the start, a person's version that has been replaced is set aside."""
        if not self._is_needed:
            return
        root, blobs = self._repo.root, self._index.blobs()
        copies = {self._folder / blobs[path] / path: path for path in self._filtered(blobs)}
        current = {copy for copy, path in copies.items() if _same(copy, root / path)}
        replaced = [copy for copy in self._folder.rglob("*") if copy.is_file() and copy not in current]
        if not at_start and (theirs := [copy for copy in replaced if copy not in self._by_agents]):
            folder = aside.new_folder(self._repo)
            names = [Path(*copy.relative_to(self._folder).parts[1:]) for copy in theirs]
            for copy, name in zip(theirs, names, strict=True):
                aside.copy(copy, folder / name)
            self._tell([name.as_posix() for name in names], folder)
        for copy in replaced:
            copy.unlink()
        versions = {path: (copy, (root / path).stat().st_mtime_ns) for copy, path in copies.items()}
        unknown = [path for copy, path in copies.items() if copy not in current and versions[path] not in self._whole]
        stripped = self._stripped(unknown)
        self._whole.update(versions[path] for path in set(unknown).difference(stripped))
        for path in stripped:
            aside.copy(root / path, copy := versions[path][0])
            if not at_start:
                self._by_agents.add(copy)

    def set_all_aside(self) -> None:
        """The worktree is about to go, and these copies with it."""
        if self._is_needed and (stripped := self._stripped(self._filtered(self._index.blobs()))):
            self._tell(stripped, aside.copy_out(self._repo, stripped))

    def set_aside(self, paths: Collection[str]) -> None:
        """These staged files are about to be overwritten. Keep what neither git nor a copy has."""
        if self._is_needed and (filtered := self._filtered(paths)):
            blobs, root = self._index.blobs(), self._repo.root
            unsaved = [
                path for path in filtered if path in blobs and not _same(self._folder / blobs[path] / path, root / path)
            ]
            if stripped := self._stripped(unsaved):
                self._tell(stripped, aside.copy_out(self._repo, stripped))

    def put_back(self, paths: Collection[str]) -> None:
        """Git has just written these. Give each the fuller content that it had with the same blob."""
        if self._is_needed and self._folder.exists():
            blobs = self._index.blobs()
            kept = [path for path in paths if path in blobs and (self._folder / blobs[path] / path).is_file()]
            for path in kept:
                aside.copy(self._folder / blobs[path] / path, self._repo.root / path)
            self._index.stage(kept)  # Or git would call them changed, for their size alone.

    def put_all_back(self) -> None:
        """The same for each file that has its blob still, and is no longer as it was copied."""
        if self._is_needed and self._folder.exists():
            copies = {path: self._folder / blob / path for path, blob in self._index.blobs().items()}
            paths = [
                path for path, copy in copies.items() if copy.is_file() and not _same(copy, self._repo.root / path)
            ]
            self.set_aside(paths)
            self.put_back(paths)

    def _filtered(self, paths: Collection[str]) -> list[str]:
        files = ((path, self._repo.root / path) for path in filters.transformed(self._repo, paths))
        return [path for path, file in files if file.is_file() and not file.is_symlink()]

    def _stripped(self, paths: Collection[str]) -> list[str]:
        """Those that a checkout would not give back as they are. An encrypted file is never among them."""
        if not paths:
            return []
        with tempfile.TemporaryDirectory(prefix="clew-") as folder:
            self._index.attempt("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=listed(paths))
            return [path for path in paths if not _same(Path(folder, path), self._repo.root / path)]

    def _tell(self, paths: list[str], folder: Path) -> None:
        self._emit("notice", f"Git's filter strips part of {some(paths)}, so the whole of it is kept in {folder}")


class HiddenEdits:
    """Files with edits of a person's own, behind `skip-worktree`. They are never committed and never overwritten."""

    def __init__(self, repo: Repo, index: Index, emit: Events) -> None:
        self._repo, self._index, self._emit = repo, index, emit
        self._folder = repo.store.hidden_edits
        self.paths: list[str] = []

    def keep(self, paths: Iterable[str]) -> None:
        """Take these as they are now, in place of any earlier ones."""
        if self._folder.exists():
            shutil.rmtree(self._folder)
        for path in (paths := list(paths)):
            aside.copy(self._repo.root / path, self._folder / path)
        self.hide(paths)

    def hide(self, paths: list[str]) -> None:
        self.paths = paths
        self._index.mark(SKIP_WORKTREE, paths)

    def changed(self) -> list[str]:
        copies = ((path, self._folder / path) for path in self.paths)
        return [path for path, copy in copies if copy.is_file() and not _same(copy, self._repo.root / path)]

    def put_back(self, paths: list[str]) -> None:
        if present := [path for path in paths if (self._repo.root / path).exists()]:
            folder = aside.move_out(self._repo, present)
            self._emit("warning", f"Your own version of {some(present)} is put back. The changed one is in {folder}")
        for path in paths:
            aside.copy(self._folder / path, self._repo.root / path)
        self._index.mark(SKIP_WORKTREE, paths)


def _same(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and filecmp.cmp(one, other)
