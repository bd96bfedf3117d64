"""The files of each shipped commit. Only git's objects are written: no work tree or branch is touched."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.text import some
from clew.repo.git import Repo, trees
from clew.repo.git.history import Commit
from clew.report.shipping import pieces
from clew.report.shipping.pieces import Grouping, Piece, SourceChange
from clew.report.shipping.source import JobSource


class Built(NamedTuple):
    piece: Piece
    tree: str
    merged: list[str]
    """Its further parents: the commits from outside the job that it merges."""


class _Entangled(Exception):
    """The changes to these paths need work that was left out."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = set(paths)


def build(repo: Repo, source: JobSource, changes: Sequence[SourceChange], start: str, by: Grouping) -> list[Built]:
    """Make these changes on the tree `start`. Work that was undone is left out, unless something between needed it."""
    pairs = pieces.undone_pairs(changes)
    while True:
        left_out = [commit for pair in pairs for commit in pair]
        arranged = pieces.arrange(changes, by, {commit.id for commit in left_out}, source.bookkeeping.is_work)
        try:
            return _Builder(repo, source, start, pairs).build(arranged)
        except _Entangled as error:
            if not pairs:
                cause = f"The shipped files would differ from the run's in {some(sorted(error.paths))}."
                raise ClewError(cause, "Nothing was changed. Merge the run's own branch instead.") from None
            free = [pair for pair in pairs if error.paths.isdisjoint([*pair[0].files, *pair[1].files])]
            pairs = free if len(free) < len(pairs) else []


class _Builder:
    def __init__(self, repo: Repo, source: JobSource, start: str, pairs: Sequence[tuple[Commit, Commit]]) -> None:
        self._repo, self._source, self._own = repo, source, source.bookkeeping
        self._tree = start
        self._order = {name: number for number, name in enumerate(source.commits)}
        self._undone = [range(self._order[done.id], self._order[undo.id]) for done, undo in pairs]
        self._diverged = {path for pair in pairs for commit in pair for path in commit.files}
        paths = {path for commit in source.commits.values() for path in commit.files}
        self._has_memory = any(map(self._own.is_memory, paths))
        self._memory_from, self._latest = start, -1
        self._main_line = source.main_line

    def build(self, arranged: Sequence[Piece]) -> list[Built]:
        built: list[Built] = []
        for piece in arranged:
            before = self._tree
            merged = [parent for change in piece.changes for parent in self._apply(change)]
            newest = max(piece.changes, key=lambda change: self._order[change.commit.id]).commit
            if piece.kind != "persons" or any(map(self._own.is_memory, newest.files)):
                self._take_memory(newest.id)
            if self._tree != before or merged or (piece.kind == "persons" and not newest.files and not piece.is_merge):
                built.append(Built(piece, self._tree, merged))
        if wrong := self._work_in(trees.entries(self._repo, self._tree, self._source.tip)):
            raise _Entangled(wrong)
        return self._with_last_memory(built)

    def _with_last_memory(self, built: list[Built]) -> list[Built]:
        """An action that changed no other file may have taught something. That joins the last action, if it can."""
        before = self._tree
        self._take_memory(self._source.tip)
        if self._tree == before:
            return built
        if built and built[-1].piece.kind == "work":
            return [*built[:-1], built[-1]._replace(tree=self._tree)]
        return [
            *built,
            Built(Piece("memory", [SourceChange(self._source.commits[self._source.tip], None)]), self._tree, []),
        ]

    def _apply(self, change: SourceChange) -> list[str]:
        """Returns the commits that it merges."""
        repo, commit = self._repo, change.commit
        if change.is_merge:
            return self._merge(change)
        parent = change.parent or repo.git("mktree")
        entries = self._work_in(trees.entries(repo, parent, commit.id))
        if commit.id in self._main_line and self._diverged.isdisjoint(entries):
            self._tree = trees.edited(repo, self._tree, entries)
        elif replayed := trees.replay(repo, parent, trees.edited(repo, parent, entries), onto=self._tree):
            self._tree = replayed
            self._diverged.update(entries)
        elif commit.id in self._main_line:  # What does not fit from a side branch comes with the merge that settled it.
            raise _Entangled(entries)
        return []

    def _merge(self, change: SourceChange) -> list[str]:
        repo, base = self._repo, self._source.base
        outside = [parent for parent in change.commit.parents if parent not in self._source.commits]
        merged = [parent for parent in outside if not (base and repo.is_ancestor(parent, base))]
        entries = self._work_in(trees.entries(repo, self._tree, change.commit.id))
        for parent in merged:  # Or the merge would take back what that branch has done to a plan.
            fork = repo.attempt("merge-base", parent, str(change.parent)).stdout.decode().strip() or repo.git("mktree")
            entries |= {path: one for path, one in trees.entries(repo, fork, parent).items() if self._own.holds(path)}
        self._tree = trees.edited(repo, self._tree, entries)
        return merged

    def _work_in(self, entries: trees.Entries) -> trees.Entries:
        return {path: entry for path, entry in entries.items() if self._own.is_work(path)}

    def _take_memory(self, commit: str) -> None:
        """Bring the memory to what it was at this commit, without the lines that only follow a job's progress."""
        repo, position = self._repo, self._order[commit]
        is_undone_later = any(position in span for span in self._undone)
        if not self._has_memory or position <= self._latest or is_undone_later or commit not in self._main_line:
            return
        changed = trees.entries(repo, self._memory_from, commit)
        self._memory_from, self._latest = commit, position
        paths = filter(self._own.is_memory, changed)
        entries = {path: self._without_progress(commit, path, changed[path]) for path in paths}
        self._tree = trees.edited(repo, self._tree, {path: entry for path, entry in entries.items() if entry})

    def _without_progress(self, commit: str, path: str, entry: str) -> str | None:
        """None if the file is right as it is."""
        repo, own = self._repo, self._own
        if entry == trees.ABSENT or not entry.startswith("100") or (data := repo.read(commit, path)) is None:
            return entry
        memory = own.memory_of(path)
        assert memory
        lasting = memory.without_progress(
            path, data, repo.read(self._tree, path), [*own.plans, *own.prompts], own.loops
        )
        if lasting is None:
            return None
        blob = repo.git("hash-object", "-w", "--stdin", f"--path={path}", stdin=lasting)
        return f"{entry.split()[0]} {blob}"
