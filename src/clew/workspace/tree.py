"""The work tree of a run: what changed in it, putting it back, and committing it."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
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
from clew.workspace.index import Index, Scan

KEPT = "refs/clew/kept"
"""Work that nothing else holds. clew never deletes these."""
_LEFTOVERS = "refs/clew/leftovers"


@dataclass
class Work:
    """What an attempt left. Its files are staged, with secrets masked and bulk moved out."""

    changes: trees.Changes = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    bulk: list[str] = field(default_factory=list)
    tampered: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    """What is newly ignored, if it changed the ignore rules."""
    exposed: list[str] = field(default_factory=list)
    """Files that it wrote in a place that was ignored and no longer is. They can be neither committed nor removed."""


class Workspace:
    """Between calls, the private index and the files on disk agree. Ignored files are never staged or removed."""

    def __init__(self, repo: Repo, emit: Events, family: str, branch: Branch | None = None) -> None:
        self.repo = repo
        self.root = repo.root
        self.index = Index(repo)
        self.index.adopt()
        self.branch = branch or Branch(repo, repo.branch() or "HEAD", repo.resolve("HEAD"))
        self.ignored: set[str] = set()
        """Whatever has been ignored at any time in this run. An agent that empties `.gitignore` does not expose it."""
        self.guarded = guard.remember(repo)
        self._emit = emit
        self._family = family
        self._holds_work = False
        self._flying = False
        self._began = time.time()
        self._now_ignored: list[str] = []
        self._exposed: list[str] = []
        self._tidied: set[str] = set()
        self._committable: dict[str, bool] = {}

    def begin(self, **notes: Any) -> None:
        """From here until `commit` or `land`, a crash leaves a mark that makes the next run recover."""
        branch = self.branch
        mark = flight.Flight(branch.name, branch.head, self._family, sorted(self.ignored), self.guarded, notes)
        flight.write(self.repo, mark)
        self._flying, self._began = True, time.time()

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
        if nested := [f"{path}.git" for path in scan.changed if path.endswith("/") and not self._is_ignored(path)]:
            folder = screen.move_out(self.repo, nested) if self._flying else None
            if folder:
                self._emit(
                    "warning", f"A repository inside this one cannot be committed. {some(nested)} is in {folder}"
                )
                return self.look()
        changed = {path: how for path, how in scan.changed.items() if how != "A" or not self._is_ignored(path)}
        if self._flying:
            screen.drop_caches(self.root, changed)
        self._exposed = [path for path in scan.changed if path not in changed and os.path.lexists(self.root / path)]
        self._now_ignored = scan.ignored
        self.ignored.update(() if self._flying else scan.ignored)
        return scan._replace(changed=changed)

    def _follow(self, scan: Scan) -> None:
        before = self.branch.tree
        self.branch.forget_unfinished()
        if scan.branch != self.branch.name:
            self.branch.come_back()
        self.branch.follow(self.repo.resolve(self.branch.name))
        if self.branch.tree != before:
            # A commit made in this folder is on disk already. One made elsewhere is not, and would look undone.
            theirs = trees.changes(self.repo, before, self.branch.tree)
            touched = scan.changed.keys() | self.index.differences(before).keys()
            self.index.revert([path for path in theirs if path not in touched], self.branch.tree)
            self.index.stage([path for path in theirs if path in touched])
            self._holds_work = True

    def _is_ignored(self, path: str) -> bool:
        folders = (path[: end + 1] for end, character in enumerate(path) if character == "/")
        return path in self.ignored or any(folder in self.ignored for folder in folders)

    def collect(self, allow_secrets: Collection[str] = (), leave: Callable[[str], bool] | None = None) -> Work:
        """Stage what is on disk, but for the files to `leave`."""
        work = Work(tampered=guard.put_back(self.guarded))
        self.branch.forget_unfinished()
        changed = {path: how for path, how in self.look().changed.items() if not (leave and leave(path))}
        work.exposed = screen.tops(path for path in self._exposed if os.lstat(self.root / path).st_mtime > self._began)
        if bulk := screen.bulk(self.root, changed):
            work.bulk = screen.tops(bulk)
            self._emit("warning", f"Too much to commit: {some(work.bulk)}. Moved to {screen.move_out(self.repo, bulk)}")
            gone = set(bulk)
            changed = {
                path: "D" if path in gone else how for path, how in changed.items() if path not in gone or how != "A"
            }
        for path in changed:
            if not globs.covers(allow_secrets, path):
                work.secrets += screen.new_secrets(self.root, path, partial(self.read, path), mask=True)
        self.index.stage(changed)
        work.changes = self.index.differences(self.branch.tree) if self._holds_work else changed
        self._holds_work = bool(work.changes)
        if any(path.endswith(".gitignore") for path in (*work.changes, *self._now_ignored)):
            work.hidden = [path for path in self._now_ignored if not self._is_ignored(path)]
        return work

    def stage_for_person(self, changed: trees.Changes) -> None:
        """Stage a person's own edits as they are, unless that would put a secret in git."""
        for path in changed:
            if found := screen.new_secrets(self.root, path, partial(self.read, path), mask=False):
                raise ClewError(
                    f"clew will not commit a secret: {found[0]}.", "Take it out, or commit the file yourself."
                )
        self.index.stage(changed)

    def read(self, path: str) -> bytes | None:
        """A file as it was before the attempt."""
        return self.repo.read(self.branch.tree, path)

    def diff(self) -> str:
        return self.index.git("diff-index", "--cached", "-p", "-M", "--stat", self.branch.tree).decode(errors="replace")

    def tidy(self, culprit: str) -> None:
        """Undo whatever has changed since files were last staged. It could be a person's, so it is saved first."""
        changed = self.look().changed
        if bulk := [path for path in screen.bulk(self.root, changed) if changed[path] == "A"]:
            self.ignored.update(bulk)
            self._emit(
                "warning", f"{culprit} left {some(screen.tops(bulk))}. It stays out of git; add it to .gitignore."
            )
            changed = {path: how for path, how in changed.items() if path not in self.ignored}
        if not changed:
            return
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
        tree = trees.replay(self.repo, old, new, onto=self.branch.tree)
        if tree:
            self.index.reset(tree, files=True)
            self._holds_work = True
        return bool(tree)

    def commit(self, files: Mapping[str, bytes], message: str) -> str:
        """Commit the staged work with these files. They reach the disk only after the branch has them."""
        if not self._flying:
            self.begin()
        scratch = self.repo.git_dir / "clew" / "staging"
        shutil.rmtree(scratch, ignore_errors=True)
        real = {os.path.relpath(os.path.realpath(self.root / path), self.root): data for path, data in files.items()}
        tracked = [path for path in real if self.may_commit(path)]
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
        self.accept_ignored()
        self.land()
        return commit

    def accept_ignored(self) -> None:
        """The ignore rules at the last look were no attempt's own, so what they hid is to be left alone for good."""
        self.ignored.update(self._now_ignored)

    def may_commit(self, path: str) -> bool:
        if path not in self._committable:
            outside = path.startswith("../") or self._is_ignored(path)
            plain = {"GIT_LITERAL_PATHSPECS": "0"}
            self._committable[path] = not outside and bool(
                self.repo.attempt("check-ignore", "-q", "--", path, env=plain).returncode
            )
        return self._committable[path]

    def require_identity(self) -> None:
        if self.repo.attempt("var", "GIT_COMMITTER_IDENT").returncode:
            fix = 'Run: git config --global user.name "Your Name"; git config --global user.email you@example.com'
            raise ClewError("git does not know who you are, so clew could not commit.", fix)


def way_back(saved: str) -> str:
    return f"To get it back: git restore --source {saved} -- PATH"
