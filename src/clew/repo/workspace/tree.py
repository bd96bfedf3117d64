"""The work tree of a run: what changed in it, putting it back, and committing it."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from clew.base import filetypes
from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.files import write_atomic
from clew.base.text import some
from clew.repo.crash_marker import CrashMarker
from clew.repo.git import Repo, filters, history, locks, trees
from clew.repo.hints import restore_hint
from clew.repo.store import KEPT_REFS, LEFTOVERS_REF
from clew.repo.workspace import aside, git_files, real_index, screen, submodules
from clew.repo.workspace.branch import Branch, BranchMoved
from clew.repo.workspace.change_times import ChangeTimes
from clew.repo.workspace.checkout import Checkout
from clew.repo.workspace.ignored import Ignored
from clew.repo.workspace.index import ABSENT, Index, Scan
from clew.repo.workspace.marker_keeper import MarkerKeeper, Notes
from clew.repo.workspace.screening import Screening
from clew.repo.workspace.work import Work


class Workspace:
    """Between calls, the private index and the files on disk agree. Ignored files are never staged or removed."""

    def __init__(self, repo: Repo, emit: Events, family: str) -> None:
        """`family` is the token that marks this run's processes, by which the next run can end any that outlive it."""
        self.repo = repo
        self.root = repo.root
        self.emit = emit
        self.family = family
        self.job = ""
        """The path of the plan or prompt that is being run, which every crash marker names."""
        self.on_rewrite: Callable[[], object] = bool
        """Called when files are put back or saved work is applied, which makes the results of checks out of date."""
        self._marker = MarkerKeeper(repo, self._begin_work, self._describe)
        self.start_from()

    def start_from(self, branch: Branch | None = None) -> None:
        """Forget what is known about the files, and take git's own index as it is now. The default branch is HEAD."""
        repo = self.repo
        self.branch = branch = branch or Branch(repo, repo.branch() or "HEAD", repo.resolve("HEAD"))
        self.index = Index(repo)
        self.index.adopt()
        self.checkout = Checkout(repo, self.index, self.emit)
        self.screening = Screening(repo, self.index, branch, self.emit)
        self.ignored = Ignored(repo)
        self._change_times = ChangeTimes(repo, branch)
        self.guarded = git_files.remember(repo)
        self._holds_work = False
        self._marker.forget()
        self._began = time.time()
        self._exposed: list[str] = []
        self._tidied: set[str] = set()
        self._arrived: set[str] = set()
        """What other people's commits have changed since the last of clew's. Git's own index may not have heard."""
        self._forced: set[str] = set()
        """Ignored files that a hook has staged. If the work is not accepted, they are only ignored files again."""
        self.on_rewrite()

    def in_flight(self, **notes: Any) -> AbstractContextManager[None]:
        """Anything that can change files runs in this block. Blocks may nest.

        A crash marker is on disk until the outermost block ends. A kill or an error leaves it there, and whoever
        finds it saves the files and puts them back. `Halt` is an orderly stop, so it is cleared up after at once.
        """
        return self._marker.block(notes, on_halt=lambda: self.tidy("A check"))

    def leave_in_flight(self, **notes: Any) -> None:
        """Write a marker for work that outlasts a process. Its notes stay until a commit, or the end of a block."""
        self._marker.leave(notes)

    def _begin_work(self) -> None:
        self.checkout.note_submodules()
        self._began = time.time()

    def _describe(self, notes: Notes) -> CrashMarker:
        return CrashMarker(
            branch=self.branch.name,
            head=self.branch.head,
            family=self.family,
            ignored=sorted(self.ignored.paths),
            guarded=self.guarded,
            notes={"plan": self.job, **notes} if self.job else notes,
            flags=self.index.flags,
            hidden_edits=self.checkout.hidden_edits.paths,
            dirty_submodules=self.screening.dirty_submodules,
        )

    def look(self) -> Scan:
        """How the files differ from the index, once the branch is back in order. Nothing is staged."""
        scan = self.index.scan()
        if (scan.branch, scan.tip) != (self.branch.name, self.branch.head):
            self._follow(scan)
            scan = self.index.scan()
        for path in submodules.among(self.repo, scan.changed):
            scan.changed[path] = scan.changed.pop(f"{path}/")
        nested = [f"{path}.git" for path in scan.changed if path.endswith("/") and path not in self.ignored]
        if nested and self._marker.is_written:
            folder = aside.move_out(self.repo, nested)
            self.emit("warning", f"A repository inside this one cannot be committed. {some(nested)} is in {folder}")
            return self.look()
        changed = {path: how for path, how in scan.changed.items() if how != "A" or path not in self.ignored}
        self._exposed = [path for path in scan.changed if path not in changed and os.path.lexists(self.root / path)]
        self.ignored.now = scan.ignored
        if self._marker.is_written:
            screen.drop_caches(self.root, changed)
        else:
            self.ignored.accept()
            self.screening.note_dirty(scan.submodules)
        return scan._replace(changed=changed)

    def survey(self) -> Scan:
        """The first look, before a run has touched anything. What only seems changed to git is left out of it."""
        scan = self.look()
        return scan._replace(changed=self.checkout.note_local_copies(scan.changed))

    def has_changed(self) -> bool:
        """Whether any file has changed since files were last staged."""
        return bool(self.look().changed)

    def _follow(self, scan: Scan) -> None:
        before = self.branch.tree
        if scan.branch != self.branch.name:
            self.branch.come_back()
        if tags := self.branch.follow(self.repo.resolve(self.branch.name)):
            advice = "clew makes one commit for each action, so tag in an action of its own."
            self.emit("warning", f"The tag {some(tags)} is on a commit that is not on the branch. {advice}")
        if self.branch.tree != before:
            # A commit made in this folder is on disk already. One made elsewhere is not, and would look undone.
            theirs = trees.changes(self.repo, before, self.branch.tree)
            self._arrived.update(theirs)
            touched = scan.changed.keys() | self.index.differences(before).keys()
            self.checkout.revert([path for path in theirs if path not in touched], self.branch.tree)
            self.index.stage([path for path in theirs if path in touched])
            self._holds_work = True

    def collect(
        self,
        allow_secrets: Collection[str] = (),
        leave: Callable[[str], bool] = lambda _: False,
        also: Collection[str] = (),
    ) -> Work:
        """Stage what is on disk, but for the files to `leave`, and `also` these that git ignores."""
        self._change_times.start(self.ignored.now)  # Whoever leaves a file calls `tidy` next, or starts over.
        work, scan = Work(tampered=git_files.put_back(self.repo, self.guarded)), self.look()
        work.unfinished = self.branch.forget_unfinished()
        own = (path for path in self._exposed if not (filetypes.is_installed(path) or filetypes.is_cache(path)))
        work.exposed = screen.tops(path for path in own if os.lstat(self.root / path).st_mtime > self._began)
        work.hidden_edits = [path for path in self.checkout.hidden_edits.changed() if not leave(path)]
        self.checkout.hidden_edits.put_back(work.hidden_edits)
        if any(os.path.basename(path) == ".gitattributes" for path in scan.changed):
            self.repo.forget_settings()  # It may have installed a filter as well.
        staged = self.index.real_changes(self.branch.tree)
        by_attempt = [change for change in staged if change.path not in self._arrived and not leave(change.path)]
        taken = real_index.take(self.repo, self.index, self.checkout, self.branch, by_attempt, scan.changed)
        scan = self.look() if taken else scan
        changed = {path: how for path, how in scan.changed.items() if not leave(path)}
        changed = dict.fromkeys(also, "A") | {path: how for path, how in taken.items() if how != "D"} | changed
        work.bulk = self.screening.move_bulk_out(changed)
        # `git rm --cached` leaves the file on disk, and counts once the ignore rules match it.
        dropped = [change.path for change in staged if change.new_mode == ABSENT]
        still_there = [path for path in dropped if (self.root / path).is_file()]
        untracked = self.ignored.by_rule(still_there, even_if_tracked=True)
        changed |= dict.fromkeys(untracked, "D")
        self.screening.mask_secrets(changed, allow_secrets, work)
        submodules_taken = {path for path in taken.keys() - scan.changed.keys() if not (self.root / path).is_file()}
        self.index.stage(changed.keys() - untracked - submodules_taken)
        self.index.drop(untracked)
        # A filter may strip the whole of a change.
        compare = self._holds_work or taken or filters.transformed(self.repo, changed)
        work.changes = self.index.differences(self.branch.tree) if compare else changed
        self._holds_work = bool(work.changes)
        self.screening.look_into_submodules(changed, scan.submodules, work)
        work.hidden = self.ignored.by_new_rules(work.changes, self.read)
        return work

    def collect_from_hook(self, allow_secrets: Collection[str], work: Collection[str], never: Collection[str]) -> Work:
        """Stage what a pre-commit hook has done to the files of the `work`, and whatever else it has staged itself."""
        staged = {change.path for change in self.index.real_changes(self.index.tree())}.difference(never)
        forced = [path for path in self.ignored.by_rule(staged, even_if_tracked=True) if (self.root / path).is_file()]
        self._forced.update(path for path in forced if path not in work and self.read(path) is None)
        return self.collect(allow_secrets, leave=lambda path: path not in work and path not in staged, also=forced)

    def commit_for_person(self, changed: trees.Changes, message: str) -> None:
        """Commit a person's own edits as they are, unless that would put a secret in git."""
        for path in changed:
            if found := screen.new_secrets(self.root, path, self.screening.committed(changed), mask=False):
                raise ClewError(
                    f"clew will not commit a secret: {found[0]}.", "Take it out, or commit the file yourself."
                )
        self.index.stage(changed)
        with self.in_flight(for_person=True):
            self.commit({}, message)

    def read(self, path: str) -> bytes | None:
        """A file as it was before the attempt."""
        return self.repo.read(self.branch.tree, path)

    def diff(self) -> str:
        """The staged work as a patch, in which an encrypted file is readable."""
        patch = self.index.git(
            "diff-index", "--cached", "-p", "-M", "--textconv", "--ignore-submodules=none", self.branch.tree
        )
        return patch.decode(errors="replace")

    def tidy_after_check(self) -> bool:
        """Like `tidy`, but it does without git where it is sure that nothing has changed."""
        return not self._change_times.nothing_changed(self.ignored.now) and self.tidy("A check")

    def tidy(self, culprit: str) -> bool:
        """Undo whatever has changed since files were last staged. It could be a person's, so it is saved first.

        Returns whether there was anything.
        """
        merged, masked = list(self.branch.merged), set(self.screening.masked)
        self._change_times.start(self.ignored.now)
        self._began = time.time()  # What has been written so far is not the next attempt's doing.
        scan = self.look()
        changed, self.branch.merged = scan.changed, list(merged)
        self.screening.note_dirty(scan.submodules)
        self.checkout.hidden_edits.put_back(self.checkout.hidden_edits.changed())
        if bulk := [path for path in self.screening.bulk(changed) if changed[path] == "A"]:
            self.ignored.paths.update(bulk)
            self.emit(
                "warning", f"{culprit} left {some(screen.tops(bulk))}. It stays out of git; add it to .gitignore."
            )
            changed = {path: how for path, how in changed.items() if path not in self.ignored}
        if not changed:
            return False
        wanted, held_work = self.index.tree(), self._holds_work
        self.collect()
        earlier = self.repo.resolve(LEFTOVERS_REF)
        commit = self.branch.snapshot(self.index.tree(), f"Left by {culprit.lower()}\n", *filter(None, [earlier]))
        self.repo.git("update-ref", LEFTOVERS_REF, commit)
        self.checkout.reset(wanted, installs=False)
        self._holds_work, self.branch.merged, self.screening.masked = held_work, merged, masked
        if not self._tidied.issuperset(changed):
            self._tidied.update(changed)
            hint = restore_hint(commit[:12], changed)
            self.emit("notice", f"{culprit} left {some(screen.tops(changed))}, which is not work. {hint}")
        return True

    def discard(self, culprit: str) -> None:
        """Undo all that an agent has done which was to change nothing. No work may be staged."""
        git_files.put_back(self.repo, self.guarded)
        self.branch.forget_unfinished()
        self.tidy(culprit)
        self.restore()

    def save(self, ref: str, message: str, tree: str = "") -> str:
        """Keep the staged work, or `tree`, under a ref, or a variant of its name if that is taken. Returns the ref."""
        self._unstage_forced()
        message += self.screening.note_on_masks()
        branch = self.branch
        commit = branch.snapshot(tree or self.index.tree(), message, *branch.merged, on=branch.starting_point())
        if self.repo.resolve(ref):
            ref = f"{ref}-{commit[:8]}"
        locks.wait_for_ref(self.repo, ref)
        self.repo.git("update-ref", ref, commit)
        return ref

    def _unstage_forced(self) -> None:
        self.index.drop(self._forced)
        self._forced = set()

    def keep(self, label: str, message: str, tree: str = "") -> str:
        return self.save(f"{KEPT_REFS}/{time.strftime('%Y%m%d-%H%M%S')}-{label}", message, tree)

    def restore(self) -> None:
        """Put the files back as the branch has them. Whatever is staged must have been saved."""
        self.branch.merged, self.screening.masked = [], set()
        self._unstage_forced()
        if self._holds_work:
            self.checkout.reset(self.branch.tree)
            self._holds_work = False
            self.tidy("The attempt")  # What it hid behind ignore rules of its own comes to light now.
        self.checkout.put_back_the_unseen()
        self.index.publish()
        self.on_rewrite()

    @contextmanager
    def in_flight_on(self, commit: str) -> Iterator[None]:
        """Like `in_flight`, for a worker's worktree, which is first moved to the commit that an attempt starts from."""
        self.branch.head = self.branch.tree = commit
        self.repo.git("update-ref", "--no-deref", "HEAD", commit)
        with self.in_flight():
            self.checkout.reset(commit)
            self.screening.note_dirty([])
            self.index.publish()
            yield

    def revert(self, paths: Collection[str]) -> None:
        self.checkout.revert(paths, self.branch.tree)
        self.screening.masked.difference_update(paths)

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
        if any(how == "A" and self.ignored.is_in_the_way(path) for path, how in changes.items()):
            return False
        self._holds_work = True
        self.checkout.reset(tree)
        self.on_rewrite()
        return True

    def with_saved(self, saved: str) -> str | None:
        """The tree that `apply_saved` would give. None if that work no longer fits."""
        return trees.replay(self.repo, f"{saved}^", saved, onto=self.branch.tree)

    def without_conflicts(self, saved: str) -> tuple[str, list[str]]:
        """Saved work without the files that have changed since: a commit, if any of it is left, and those files."""
        repo, branch = self.repo, self.branch
        own, since = (trees.changes(repo, f"{saved}^", tree) for tree in (saved, branch.tree))
        lost = [path for path in own if path in since]
        with trees.scratch_index(repo, saved) as env:
            repo.attempt("restore", f"--source={saved}^", "--staged", "--", *lost, env=env)
            tree = repo.git("write-tree", env=env)
        rest = branch.snapshot(tree, next(history.commits(repo, "-1", saved)).body + "\n", on=f"{saved}^")
        return (rest, lost) if len(lost) < len(own) and self.with_saved(rest) else ("", list(own))

    def apply_saved(self, saved: str) -> bool:
        """Apply the work that `save` kept, with what it merged and what was masked in it."""
        if not self.apply(f"{saved}^", saved):
            return False
        commit = next(history.commits(self.repo, "-1", saved))
        self.branch.merged = commit.parents[1:]
        self.screening.read_note(commit.body)
        return True

    def committable(self, files: Collection[str]) -> list[str]:
        """Those of clew's own files that go into git, by the paths that really hold them."""
        real = dict.fromkeys(map(self._real_path, files))
        return [path for path in real if self.ignored.may_commit(path) and path not in self.checkout.hidden_edits.paths]

    @contextmanager
    def trying(self, files: Mapping[str, bytes], *, staged: bool = True) -> Iterator[None]:
        """Have these in the work tree for a while, on top of the staged work. If `staged`, git's index has them too."""
        assert self._marker.is_written
        work, base, real = self.index.tree(), self.branch.tree, self._by_real_path(files)
        paths = self.committable(real)
        if not staged:
            self.index.publish()
        self.overwrite({path: real[path] for path in paths})
        if staged:
            self.index.publish()
        yield
        if base != self.branch.tree and trees.changes(self.repo, base, self.branch.tree).keys() & paths:
            raise BranchMoved(f"Someone committed to {self.branch.short} just as clew did.", "Run it again.")
        self.index.revert(paths, work)

    def _by_real_path(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        return {self._real_path(path): data for path, data in files.items()}

    def _real_path(self, path: str) -> str:
        return os.path.relpath(os.path.realpath(self.root / path), self.root)

    def commit(self, files: Mapping[str, bytes], message: str) -> str:
        """Commit the staged work with these files. They reach the disk only after the branch has them.

        Whatever changes files afterwards needs an `in_flight` block of its own, which may be a nested one.
        """
        assert self._marker.is_written
        real = self._by_real_path(files)
        self.index.stage_unwritten({path: real[path] for path in self.committable(real)})
        self.index.wait_until_free()
        commit = self.branch.advance(self.index.tree(), message)
        for path, data in real.items():
            write_atomic(self.root / path, data)
        self._change_times.allow(real)
        if real.keys() & self.checkout.hidden_edits.paths:
            self.checkout.hidden_edits.keep(self.checkout.hidden_edits.paths)
        self.index.publish()
        self.checkout.unfiltered.refresh()
        self._holds_work, self.screening.masked = False, set()
        self._arrived, self._forced = set(), set()
        self.ignored.accept()
        self._marker.note_commit()
        return commit

    def require_identity(self) -> None:
        if self.repo.committer() is None:
            fix = 'Run: git config --global user.name "Your Name"; git config --global user.email you@example.com'
            raise ClewError("git does not know who you are, so clew could not commit.", fix)
