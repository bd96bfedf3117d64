"""The one place where clew has git overwrite files, with the care that git itself would not take."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from clew.base import filetypes
from clew.base.events import Events
from clew.base.files import write_atomic
from clew.repo.git import Repo, trees
from clew.repo.workspace import aside, bytecode, submodules
from clew.repo.workspace.index import GITLINK, SKIP_WORKTREE, Change, Index, folders_of
from clew.repo.workspace.local_copies import HiddenEdits, Unfiltered


class Checkout:
    """Whatever is on disk must have been staged, and saved, before `reset` or `revert` is called."""

    def __init__(self, repo: Repo, index: Index, emit: Events) -> None:
        self._repo, self._index, self._emit = repo, index, emit
        self._checked_out: dict[str, str] = {}
        """The name of each submodule that was checked out when the work in hand began, by its path."""
        self.unfiltered = Unfiltered(repo, index, emit)
        self.hidden_edits = HiddenEdits(repo, index, emit)

    def reset(self, tree: str, *, installs: bool = True) -> None:
        """Make the index and the files what `tree` has. With `installs`, a changed manifest calls for `Setup`."""
        with self._overwriting(self._index.changes_to(tree), installs):
            self._index.reset(tree, files=True)

    def revert(self, paths: Collection[str], tree: str, *, installs: bool = True) -> None:
        """The same, for these files only."""
        if wanted := set(paths):
            changes = [
                change
                for change in self._index.changes_to(tree)
                if not wanted.isdisjoint([change.path, *folders_of(change.path)])
            ]
            with self._overwriting(changes, installs):
                self._index.revert([change.path for change in changes], tree)

    @contextmanager
    def _overwriting(self, changes: Sequence[Change], installs: bool) -> Iterator[None]:
        repo, index, paths = self._repo, self._index, [change.path for change in changes]
        if installs and any(map(filetypes.names_dependencies, paths)):
            write_atomic(repo.store.set_up_is_stale, b"")
        self.unfiltered.set_aside(paths)
        arriving = {change.new_id: change.path for change in changes if change.old_mode != GITLINK == change.new_mode}
        for change in (change for change in changes if change.old_mode == GITLINK != change.new_mode):
            if not (change.old_id in arriving and submodules.move(repo, index, change.path, arriving[change.old_id])):
                submodules.take_out(repo, change.path, self._emit)
        for folder in sorted({folder for path in paths for folder in folders_of(path)}):
            aside.make_writable(repo.root / folder)
        if index.is_sparse or self.hidden_edits.paths:
            index.mark(f"no-{SKIP_WORKTREE}", paths)  # Git would not write them, and the checks must see them.
        yield
        bytecode.forget(repo.root, paths)
        self.unfiltered.put_back(paths)
        self.hidden_edits.put_back([path for path in self.hidden_edits.paths if path in paths])
        self.follow_submodules(changes)

    def follow_submodules(self, changes: Sequence[Change]) -> None:
        """The index has had these changes."""
        for change in (change for change in changes if change.new_mode == GITLINK):
            is_new = change.old_mode != GITLINK
            (self._repo.root / change.path).mkdir(parents=True, exist_ok=True)
            submodules.check_out(self._repo, self._index, change.path, change.new_id, self._emit, is_new=is_new)

    def note_local_copies(self, changed: trees.Changes) -> trees.Changes:
        """Keep what the person's files hold and git would not store. Returns the changes that are real."""
        index, root = self._index, self._repo.root
        flagged = index.flags.get(SKIP_WORKTREE, ())
        hidden = [path for path in flagged if changed.get(path) == "M" and (root / path).is_file()]
        self.hidden_edits.keep(hidden)
        # Git calls a file changed for its size alone, even if a filter or its line ends account for all of that.
        modified = [path for path, how in changed.items() if how == "M" and path not in hidden]
        real = index.names("diff", "-z", "--name-only", "--ignore-submodules=none") if modified else []
        index.stage(alike := set(modified).difference(real))
        self.unfiltered.refresh(at_start=True)
        return {path: how for path, how in changed.items() if path not in alike and path not in hidden}

    def note_submodules(self) -> None:
        declared = submodules.declared(self._repo).items()
        self._checked_out = {path: name for path, name in declared if (self._repo.root / path / ".git").exists()}

    def put_back_the_unseen(self) -> None:
        """Undo what git does not count as a change: a notebook's outputs cleared, or a submodule's checkout removed."""
        self.unfiltered.put_all_back()
        for path, name in self._checked_out.items():
            if not (self._repo.root / path / ".git").exists():
                submodules.add_back(self._repo, self._index, path, name)
