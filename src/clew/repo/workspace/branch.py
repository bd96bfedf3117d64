"""The branch that a run commits to, and who else has moved it."""

import shlex
from collections.abc import Sequence
from itertools import takewhile

from clew.base.errors import BLOCKED, ClewError
from clew.repo.git import Repo, history, locks, trees

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class BranchMoved(ClewError):
    """Someone committed between clew's last look and its own commit, so that commit was not made."""


class BranchLeft(ClewError):
    """A person checked out something else."""


class Branch:
    """`head` is the commit to build on. `tree` is its content without anything that an agent slipped in unjudged."""

    def __init__(self, repo: Repo, name: str, head: str | None) -> None:
        self._repo = repo
        self.name = name
        self.head = head
        self.tree = head or repo.git("mktree")
        self.worker: str | None = None
        """The email of whoever does an action by hand. Their commits stay in history, but are judged as its work."""
        self.others: list[history.Commit] = []
        """Commits of other people's that have arrived, until someone takes note and clears the list."""
        self.merged: list[str] = []
        """What the work in hand has merged. These become further parents of the commit that takes it."""

    @property
    def short(self) -> str:
        return self.name.removeprefix("refs/heads/")

    def come_back(self) -> None:
        """HEAD is somewhere else. Undo that if an agent did it."""
        if self._moved_by_person("HEAD") and self.name != "HEAD":
            cause = f"The run was on the branch {self.short}, and someone has checked out something else."
            raise BranchLeft(
                cause, f"To continue, run again after: git switch {shlex.quote(self.short)}", exit_code=BLOCKED
            )
        locks.wait_for_ref(self._repo, "HEAD")
        if self.head and self._repo.is_ancestor(self.head, "HEAD"):
            self._note_merges([self._repo.git("rev-parse", "HEAD")])
        if self.name == "HEAD":
            self._repo.git("update-ref", "--no-deref", "HEAD", str(self.head))
        else:
            self._repo.git("symbolic-ref", "HEAD", self.name)

    def follow(self, tip: str | None) -> list[str]:
        """The branch is now at `tip`. Keep a person's commits, and take an agent's off. Returns tags left on those."""
        arrived = list(history.commits(self._repo, "--first-parent", tip, *self._since(), files=True)) if tip else []
        theirs = [commit for commit in arrived if not commit.by_agent] if self.name != "HEAD" else []
        if theirs and not self._came_with_agent(theirs[0]):
            self.tree = self._trusted(arrived[arrived.index(theirs[0]) :])
            self.head = theirs[0].id
            self.others += [commit for commit in theirs if not self._unjudged(commit)]
        elif tip and tip != self.head and not arrived and self.name != "HEAD" and self._moved_by_person(self.name):
            self.head = self.tree = tip
            self.others += history.commits(self._repo, "-1", tip)
        if not self.head or tip == self.head:
            return []
        if tip and arrived:
            self._note_merges([tip])
        self._point(self.head, tip, "clew: take an agent's commits off the branch")
        lasting = [f"--no-merged={commit}" for commit in (self.head, *self.merged)]
        return self._repo.git("tag", "--merged", tip, *lasting).split() if tip else []

    def _came_with_agent(self, commit: history.Commit) -> bool:
        """Whether another branch's commit is here only because an agent fast-forwarded or rebased onto it."""
        moves = (line.split(" ") for line in self._repo.records("log", "-g", "-z", "--format=%H %ge", self.name, "--"))
        movers = {who for _, who in takewhile(lambda move: move[0] != self.head, moves)}
        if movers != {history.AGENT_EMAIL}:
            return False
        refs = self._repo.git("for-each-ref", "--format=%(refname)", f"--contains={commit.id}").split("\n")
        return any(ref != self.name and ref.startswith(("refs/heads/", "refs/remotes/", "refs/tags/")) for ref in refs)

    def _note_merges(self, tips: Sequence[str]) -> None:
        """Find the other people's commits that these tips bring in. An agent's own never become a parent."""
        new = {commit.id: commit for commit in history.commits(self._repo, *tips, *self._since())}
        waiting = list(tips)
        while waiting:
            if commit := new.pop(waiting.pop(0), None):
                if commit.by_agent:
                    waiting += commit.parents
                elif commit.id not in self.merged:
                    self.merged.append(commit.id)

    def _unjudged(self, commit: history.Commit) -> bool:
        return commit.by_agent or (commit.committer == self.worker and len(commit.parents) == 1 and not commit.by_clew)

    def _since(self) -> list[str]:
        return [f"^{self.head}"] if self.head else []

    def _trusted(self, arrived: Sequence[history.Commit]) -> str:
        """A person's history is never rewritten, so an agent's commit beneath theirs is undone by the next commit."""
        if not any(map(self._unjudged, arrived)) and self.tree == self.head:
            return arrived[0].id
        tree: str | None = self.tree
        for commit in reversed(arrived):
            if tree and commit.parents and not self._unjudged(commit):
                tree = trees.replay(self._repo, commit.parents[0], commit.id, onto=tree)
        return tree or arrived[0].id

    def _moved_by_person(self, ref: str) -> bool:
        who = self._repo.attempt("log", "-g", "-1", "--format=%ge", ref, "--").stdout.decode().strip()
        return who not in ("", history.AGENT_EMAIL)

    def unfinished(self, since: float = 0) -> str | None:
        """The git operation that is half done here, if any has been begun since then."""
        paths = {self._repo.git_dir / file: name for file, name in _UNFINISHED.items()}
        if (tables := self._repo.git_dir / "reftable").is_dir():  # There, these two are refs and not files.
            for ref in filter(self._repo.resolve, ("CHERRY_PICK_HEAD", "REVERT_HEAD")):
                paths[tables] = _UNFINISHED[ref]
        return next((name for path, name in paths.items() if path.exists() and path.stat().st_mtime > since), None)

    def refuse_unfinished(self, since: float = 0) -> None:
        if operation := self.unfinished(since):
            raise ClewError(f"A git {operation} is under way in {self._repo.root}.", "Finish it or abort it first.")

    def forget_unfinished(self) -> list[str]:
        """Drop a half-done merge or rebase, and name it. Its files stay. A merge that lacks only its commit is done."""
        if not (operation := self.unfinished()):
            return []
        resolved = operation == "merge" and not self._repo.git("ls-files", "--unmerged")
        if resolved:
            self._note_merges((self._repo.git_dir / "MERGE_HEAD").read_text().split())
        self._repo.attempt(operation, "--quit")
        return [] if resolved else [operation]

    def starting_point(self) -> str:
        """A commit that has `tree`. The head does not, if it holds work that has not been judged."""
        if self.tree == self.head:
            return self.tree
        return self.snapshot(f"{self.tree}^{{tree}}", "The files that an attempt starts from\n")

    def snapshot(self, tree: str, message: str, *parents: str, on: str | None = None, sign: bool = False) -> str:
        """A commit on no branch. Its first parent is `on`, or else the head."""
        all_parents = [*filter(None, [on or self.head]), *parents]
        return history.make_commit(self._repo, tree, all_parents, message.encode(errors="replace"), sign=sign)

    def try_signing(self) -> None:
        """Find out before anything is spent, and while a person may still be there to give a passphrase."""
        if self._repo.is_on("commit.gpgsign"):
            self.snapshot(self._repo.git("rev-parse", f"{self.tree}^{{tree}}"), "Try the signer\n", sign=True)

    def advance(self, tree: str, message: str) -> str:
        """The one commit point: a compare-and-swap of the branch."""
        commit = self.snapshot(tree, message, *self.merged, sign=self._repo.is_on("commit.gpgsign"))
        self._point(commit, self.head, "clew: " + message.partition("\n")[0])
        self.head = self.tree = commit
        self.merged = []
        return commit

    def _point(self, new: str, old: str | None, why: str) -> None:
        for ref in (self.name, "HEAD"):
            locks.wait_for_ref(self._repo, ref)
        try:
            self._repo.git("update-ref", "-m", why, self.name, new, old or "")
        except ClewError:
            if self._repo.resolve(self.name) != old:
                raise BranchMoved(f"Someone committed to {self.short} just as clew did.", "Run it again.") from None
            raise
