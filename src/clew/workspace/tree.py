"""The work tree of a run: what changed in it, putting it back, and committing it."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from clew import globs
from clew.errors import ClewError
from clew.events import Events
from clew.files import write_atomic
from clew.git import Repo, trees
from clew.text import some
from clew.workspace import flight, guard, screen
from clew.workspace.branch import Branch
from clew.workspace.ignored import Ignored
from clew.workspace.index import Index, Scan
from clew.workspace.work import Work

KEPT = "refs/clew/kept"
"""Work that nothing else holds. clew never deletes these."""
_LEFTOVERS = "refs/clew/leftovers"


class Workspace:
    """Between calls, the private index and the files on disk agree. Ignored files are never staged or removed."""

    def __init__(self, repo: Repo, emit: Events, family: str, branch: Branch | None = None) -> None:
        self.repo = repo
        self.root = repo.root
        self.index = Index(repo)
        self.index.adopt()
        self.branch = branch or Branch(repo, repo.branch() or "HEAD", repo.resolve("HEAD"))
        self.ignored = Ignored(repo)
        self.guarded = guard.remember(repo)
        self._emit = emit
        self._family = family
        self._holds_work = False
        self._flying = False
        self._began = time.time()
        self._dirty_submodules: set[str] = set()
        self._exposed: list[str] = []
        self._tidied: set[str] = set()

    def begin(self, **notes: Any) -> None:
        """From here until `commit` or `land`, a crash leaves a mark that makes the next run recover."""
        branch = self.branch
        mark = flight.Flight(branch.name, branch.head, self._family, sorted(self.ignored.paths), self.guarded, notes)
        flight.write(self.repo, mark)
        self._flying, self._began = True, self._began if self._flying else time.time()

    def land(self) -> None:
        flight.clear(self.repo)
        self._flying = False

    def settle(self) -> None:
        """Land, after clearing up behind any command that was cut off."""
        if self._flying:
            self.tidy("A check")
            self.land()

    def look(self) -> Scan:
        """How the files differ from the index, once the branch is back in order. Nothing is staged."""
        scan = self.index.scan()
        if (scan.branch, scan.tip) != (self.branch.name, self.branch.head):
            self._follow(scan)
            scan = self.index.scan()
        nested = [f"{path}.git" for path in scan.changed if path.endswith("/") and path not in self.ignored]
        if nested and self._flying:
            folder = screen.move_out(self.repo, nested)
            self._emit("warning", f"A repository inside this one cannot be committed. {some(nested)} is in {folder}")
            return self.look()
        changed = {path: how for path, how in scan.changed.items() if how != "A" or path not in self.ignored}
        self._exposed = [path for path in scan.changed if path not in changed and os.path.lexists(self.root / path)]
        self.ignored.now = scan.ignored
        if self._flying:
            screen.drop_caches(self.root, changed)
        else:
            self.ignored.accept()
            self._dirty_submodules.update(scan.submodules)
        return scan._replace(changed=changed)

    def _follow(self, scan: Scan) -> None:
        before = self.branch.tree
        if scan.branch != self.branch.name:
            self.branch.come_back()
        if tags := self.branch.follow(self.repo.resolve(self.branch.name)):
            advice = "clew makes one commit for each action, so tag in an action of its own."
            self._emit("warning", f"The tag {some(tags)} is on a commit that is not on the branch. {advice}")
        if self.branch.tree != before:
            # A commit made in this folder is on disk already. One made elsewhere is not, and would look undone.
            theirs = trees.changes(self.repo, before, self.branch.tree)
            touched = scan.changed.keys() | self.index.differences(before).keys()
            self.index.revert([path for path in theirs if path not in touched], self.branch.tree)
            self.index.stage([path for path in theirs if path in touched])
            self._holds_work = True

    def collect(self, allow_secrets: Collection[str] = (), leave: Callable[[str], bool] | None = None) -> Work:
        """Stage what is on disk, but for the files to `leave`."""
        work, scan = Work(tampered=guard.put_back(self.repo, self.guarded)), self.look()
        work.unfinished = self.branch.forget_unfinished()
        work.submodules = [path for path in scan.submodules if path not in self._dirty_submodules]
        self._dirty_submodules.update(scan.submodules)
        work.exposed = screen.tops(path for path in self._exposed if os.lstat(self.root / path).st_mtime > self._began)
        changed = {path: how for path, how in scan.changed.items() if not (leave and leave(path))}
        if bulk := screen.bulk(self.root, changed):
            work.bulk = screen.tops(bulk)
            self._emit("warning", f"Too much to commit: {some(work.bulk)}. Moved to {screen.move_out(self.repo, bulk)}")
            for path in bulk:
                if changed.pop(path) != "A":
                    changed[path] = "D"
        # `git rm --cached` is the one change that shows in git's own index and not on disk.
        untracked = self.ignored.by_rule(self.index.dropped_from_real(self.branch.tree), even_if_tracked=True)
        changed |= dict.fromkeys(untracked, "D")
        for path, how in changed.items():
            if how != "D" and not globs.covers(allow_secrets, path):
                work.secrets += screen.new_secrets(self.root, path, partial(self.read, path), mask=True)
        self.index.stage(changed.keys() - untracked)
        self.index.drop(untracked)
        work.changes = self.index.differences(self.branch.tree) if self._holds_work else changed
        self._holds_work = bool(work.changes)
        if any(path.endswith(".gitignore") for path in (*work.changes, *self.ignored.now)):
            work.hidden = [path for path in self.ignored.now if path not in self.ignored]
        return work

    def commit_for_person(self, changed: trees.Changes, message: str) -> None:
        """Commit a person's own edits as they are, unless that would put a secret in git."""
        for path in changed:
            if found := screen.new_secrets(self.root, path, partial(self.read, path), mask=False):
                raise ClewError(
                    f"clew will not commit a secret: {found[0]}.", "Take it out, or commit the file yourself."
                )
        self.index.stage(changed)
        self.begin(for_person=True)
        self.commit({}, message)

    def read(self, path: str) -> bytes | None:
        """A file as it was before the attempt."""
        return self.repo.read(self.branch.tree, path)

    def diff(self) -> str:
        return self.index.git("diff-index", "--cached", "-p", "-M", "--stat", self.branch.tree).decode(errors="replace")

    def tidy(self, culprit: str) -> bool:
        """Undo whatever has changed since files were last staged. It could be a person's, so it is saved first.

        Returns whether there was anything.
        """
        scan = self.look()
        changed = scan.changed
        self._dirty_submodules.update(scan.submodules)
        if bulk := [path for path in screen.bulk(self.root, changed) if changed[path] == "A"]:
            self.ignored.paths.update(bulk)
            self._emit(
                "warning", f"{culprit} left {some(screen.tops(bulk))}. It stays out of git; add it to .gitignore."
            )
            changed = {path: how for path, how in changed.items() if path not in self.ignored}
        if not changed:
            return False
        wanted, held_work = self.index.tree(), self._holds_work
        self.collect()
        earlier = self.repo.resolve(_LEFTOVERS)
        commit = self.branch.snapshot(self.index.tree(), f"Left by {culprit.lower()}\n", *filter(None, [earlier]))
        self.repo.git("update-ref", _LEFTOVERS, commit)
        self.index.reset(wanted, files=True)
        self._holds_work = held_work
        if not self._tidied.issuperset(changed):
            self._tidied.update(changed)
            self._emit(
                "notice", f"{culprit} left {some(screen.tops(changed))}, which is not work. {way_back(commit[:12])}"
            )
        return True

    def save(self, ref: str, message: str) -> str:
        """Keep the staged work under a ref, or under a variant of its name if that is taken. Returns the ref."""
        commit = self.branch.snapshot(self.index.tree(), message)
        if self.repo.resolve(ref):
            ref = f"{ref}-{commit[:8]}"
        Path(f"{self.repo.common_dir / ref}.lock").unlink(missing_ok=True)
        self.repo.git("update-ref", ref, commit)
        return ref

    def keep(self, label: str, message: str) -> str:
        return self.save(f"{KEPT}/{time.strftime('%Y%m%d-%H%M%S')}-{label}", message)

    def restore(self) -> None:
        """Put the files back as the branch has them. Whatever is staged must have been saved."""
        if self._holds_work:
            self.index.reset(self.branch.tree, files=True)
            self._holds_work = False
            self.tidy("The attempt")  # What it hid behind ignore rules of its own comes to light now.
        self.index.publish()

    def move_to(self, commit: str) -> None:
        """Start a worker's worktree on another commit."""
        self.branch.head = self.branch.tree = commit
        self.repo.git("update-ref", "--no-deref", "HEAD", commit)
        self.begin()
        self.index.reset(commit, files=True)
        self.index.publish()

    def revert(self, paths: Collection[str]) -> None:
        self.index.revert(paths, self.branch.tree)

    def overwrite(self, files: Mapping[str, bytes]) -> None:
        """Change files of the attempt's."""
        for path, data in files.items():
            write_atomic(self.root / path, data)
        self.index.stage(files)

    def apply(self, old: str, new: str) -> bool:
        """Make the change from `old` to `new` in the files. False, with nothing changed, if it no longer fits."""
        self.tidy("Something outside the run")
        if not (tree := trees.replay(self.repo, old, new, onto=self.branch.tree)):
            return False
        changes = trees.changes(self.repo, self.branch.tree, tree) if self.ignored.now else {}
        if any(how == "A" and self._in_the_way(path) for path, how in changes.items()):
            return False
        self.index.reset(tree, files=True)
        self._holds_work = True
        return True

    def _in_the_way(self, path: str) -> bool:
        """Whether an ignored file is where git would write this one. Git overwrites those without asking."""
        places = (path, *map(str, Path(path).parents[:-1]))
        return (self.root / path).is_file() or any(place in self.ignored.now for place in places)

    def commit(self, files: Mapping[str, bytes], message: str) -> str:
        """Commit the staged work with these files. They reach the disk only after the branch has them."""
        if not self._flying:
            self.begin()
        scratch = self.repo.git_dir / "clew" / "staging"
        shutil.rmtree(scratch, ignore_errors=True)
        real = {os.path.relpath(os.path.realpath(self.root / path), self.root): data for path, data in files.items()}
        tracked = [path for path in real if self.ignored.may_commit(path)]
        for path in tracked:
            (scratch / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / path).write_bytes(real[path])
            if (self.root / path).exists():
                shutil.copymode(self.root / path, scratch / path)
        self.index.stage(tracked, scratch)
        commit = self.branch.advance(self.index.tree(), message)
        for path, data in real.items():
            write_atomic(self.root / path, data)
        self.index.publish()
        self._holds_work = False
        self.ignored.accept()
        self.land()
        return commit

    def require_identity(self) -> None:
        if self.repo.committer() is None:
            fix = 'Run: git config --global user.name "Your Name"; git config --global user.email you@example.com'
            raise ClewError("git does not know who you are, so clew could not commit.", fix)


def way_back(saved: str) -> str:
    return f"To get it back: git restore --source {saved} -- PATH"
