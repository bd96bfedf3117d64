"""Applying the tests in `screen.py` to an attempt's work, and remembering what they found."""

import json
from collections.abc import Collection

from clew.base import globs
from clew.base.events import Events
from clew.base.text import some
from clew.repo.git import Repo, trees
from clew.repo.workspace import aside, screen, submodules
from clew.repo.workspace.branch import Branch
from clew.repo.workspace.committed import Committed
from clew.repo.workspace.index import Index
from clew.repo.workspace.work import Work

_MASKED = "Secrets are masked in: "


class Screening:
    def __init__(self, repo: Repo, index: Index, branch: Branch, emit: Events) -> None:
        self._repo, self._index, self._branch, self._emit = repo, index, branch, emit
        self.masked: set[str] = set()
        """The files of the work in hand in which a secret has been masked."""
        self.dirty_submodules: dict[str, str] = {}
        """A fingerprint of each one's uncommitted changes that are known of, and so are not the next attempt's."""

    def committed(self, changed: trees.Changes) -> Committed:
        return Committed(self._repo, self._branch.tree, self._branch.merged, changed)

    def bulk(self, changed: trees.Changes) -> list[str]:
        return screen.bulk(self._repo.root, changed, self.committed(changed))

    def move_bulk_out(self, changed: trees.Changes) -> list[str]:
        """Takes it out of `changed` too. A tracked file that has grown too much is put back as it was."""
        if not (bulk := self.bulk(changed)):
            return []
        folder = aside.move_out(self._repo, bulk)
        self._emit("warning", f"Too much to commit: {some(screen.tops(bulk))}. Moved to {folder}")
        self._index.revert([path for path in bulk if changed.pop(path) != "A"], self._index.tree())
        return screen.tops(bulk)

    def mask_secrets(self, changed: trees.Changes, allowed: Collection[str], work: Work) -> None:
        root, committed = self._repo.root, self.committed(changed)
        work.masked = [path for path in sorted(self.masked) if screen.is_still_masked(root, path, committed)]
        for path, how in changed.items():
            exempt = how == "D" or globs.covers(allowed, path)
            if found := [] if exempt else screen.new_secrets(root, path, committed, mask=True):
                work.secrets += found
                self.masked.add(path)

    def note_on_masks(self) -> str:
        """A paragraph for the message of saved work. Whoever builds on that work must not commit the marks."""
        return f"\n{_MASKED}{json.dumps(sorted(self.masked))}\n" if self.masked else ""

    def read_note(self, message: str) -> None:
        self.masked = set(json.loads(message.partition(_MASKED)[2] or "[]"))

    def look_into_submodules(self, changed: trees.Changes, dirty: list[str], work: Work) -> None:
        """`dirty` are those that had uncommitted changes before the `changed` files were staged."""
        moved = {path: found for path in work.changes if (found := submodules.checked_out(self._repo, path))}
        work.unpublished = [path for path, found in moved.items() if submodules.has_unpublished_head(found)]
        if any(changed.get(path) == "A" for path in moved):
            dirty = self._index.scan().submodules
        known = self.dirty_submodules
        self.note_dirty(dirty)
        work.submodules = [path for path, edits in self.dirty_submodules.items() if edits != known.get(path)]

    def note_dirty(self, paths: list[str]) -> None:
        found = ((path, submodules.checked_out(self._repo, path)) for path in paths)
        self.dirty_submodules = {path: submodules.fingerprint(submodule) for path, submodule in found if submodule}

    def find_conflicts(self, work: Work) -> None:
        """Look for conflict markers in all of the staged work, including what it took over from an earlier attempt."""
        committed = self.committed(work.changes)
        found = {path: screen.conflict_markers(self._repo.root, path, committed) for path in work.changes}
        work.conflicts = list(dict.fromkeys([*work.conflicts, *(path for path in found if found[path])]))
        work.marker_like = [path for path in found if found[path] is None]
