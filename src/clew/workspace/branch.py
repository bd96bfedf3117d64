"""The branch that a run commits to, and who else has moved it."""

from collections.abc import Sequence
from pathlib import Path

from clew.errors import BLOCKED, ClewError
from clew.git import Repo, history, trees
from clew.workspace.index import wait_for_lock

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

    @property
    def short(self) -> str:
        return self.name.removeprefix("refs/heads/")

    def come_back(self) -> None:
        """HEAD is somewhere else. Undo that if an agent did it."""
        if self._moved_by_person("HEAD") and self.name != "HEAD":
            cause = f"The run was on the branch {self.short}, and someone has checked out something else."
            raise BranchLeft(cause, f"To go on: git switch {self.short}, then run again.", exit_code=BLOCKED)
        wait_for_lock(self._repo.git_dir / "HEAD.lock")
        if self.name == "HEAD":
            self._repo.git("update-ref", "--no-deref", "HEAD", str(self.head))
        else:
            self._repo.git("symbolic-ref", "HEAD", self.name)

    def follow(self, tip: str | None) -> list[str]:
        """The branch is now at `tip`. Keep a person's commits, and take an agent's off. Returns tags left on those."""
        arrived = list(history.commits(self._repo, "--first-parent", tip, *self._since(), files=True)) if tip else []
        theirs = [commit for commit in arrived if not commit.by_agent] if self.name != "HEAD" else []
        if theirs:
            self.tree = self._trusted(arrived[arrived.index(theirs[0]) :])
            self.head = theirs[0].id
            self.others += [commit for commit in theirs if not self._unjudged(commit)]
        elif tip and not arrived and self.name != "HEAD" and self._moved_by_person(self.name):
            self.head = self.tree = tip
            self.others += history.commits(self._repo, "-1", tip)
        if not self.head or tip == self.head:
            return []
        self._point(self.head, tip, "clew: take an agent's commits off the branch")
        return self._repo.git("tag", "--merged", tip, "--no-merged", self.head).split() if tip else []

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
        return next((name for path, name in paths.items() if path.exists() and path.stat().st_mtime > since), None)

    def refuse_unfinished(self, since: float = 0) -> None:
        if operation := self.unfinished(since):
            raise ClewError(f"A git {operation} is under way in {self._repo.root}.", "Finish it or abort it first.")

    def forget_unfinished(self) -> list[str]:
        """Drop a half-done merge or rebase, and name it. Its files stay."""
        if operation := self.unfinished():
            self._repo.attempt(operation, "--quit")
        return [operation] if operation else []

    def snapshot(self, tree: str, message: str, *parents: str, sign: bool = False) -> str:
        """A commit on no branch."""
        links = [part for parent in (*filter(None, [self.head]), *parents) for part in ("-p", parent)]
        signing = "-S" if sign else "--no-gpg-sign"
        return self._repo.git("commit-tree", signing, *links, tree, stdin=message.encode(errors="replace"))

    def advance(self, tree: str, message: str) -> str:
        """The one commit point: a compare-and-swap of the branch."""
        signs = self._repo.settings.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")
        commit = self.snapshot(tree, message, sign=signs)
        self._point(commit, self.head, "clew: " + message.partition("\n")[0])
        self.head = self.tree = commit
        return commit

    def _point(self, new: str, old: str | None, why: str) -> None:
        for lock in (self._repo.common_dir / f"{self.name}.lock", self._repo.git_dir / "HEAD.lock"):
            wait_for_lock(Path(lock))
        try:
            self._repo.git("update-ref", "-m", why, self.name, new, old or "")
        except ClewError:
            if self._repo.resolve(self.name) != old:
                raise BranchMoved(f"Someone committed to {self.short} just as clew did.", "Run it again.") from None
            raise
