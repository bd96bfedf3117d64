"""Where the newest version of a plan is: in this folder, in its run's worktree, or on the branch that a run left."""

from collections.abc import Collection
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from clew import journal
from clew.errors import ClewError
from clew.files import read_bytes
from clew.git import Repo, history
from clew.loop import control, elsewhere
from clew.plan import Plan
from clew.plan.document import MAX_BYTES
from clew.workspace import flight


class Past(NamedTuple):
    iterations: list[journal.Iteration]
    """Oldest first."""
    undone: set[str]
    """Their commits."""


class Source(NamedTuple):
    repo: Repo
    plan: str
    branch: str | None = None
    """Where its work is, if that is not the branch that the person has checked out."""
    checked_out: bool = True
    """Whether `repo` has that branch checked out, so that the plan can be steered there."""

    @property
    def revision(self) -> str:
        return "HEAD" if self.checked_out else f"refs/heads/{self.branch}"

    def data(self) -> bytes:
        """The plan's bytes, without parsing them, so that a caller can tell cheaply whether they have changed."""
        if not self.checked_out:
            if (data := self.repo.read(self.revision, self.plan)) is None:
                raise ClewError(f"The branch {self.branch} has no plan at {self.plan}.")
            return data
        path, mark = self.repo.root / self.plan, flight.read(self.repo)
        if mark and mark.head and mark.notes.get("plan") == self.plan:  # The file may be an agent's version.
            return self.repo.read(mark.head, self.plan) or control.Target(self.repo, self.plan).data()
        if path.is_file() and path.stat().st_size <= MAX_BYTES:
            return read_bytes(path)
        return Plan.read(path, self.plan).encode()  # Says what is wrong with it.

    def read(self) -> Plan:
        return Plan.decode(self.data(), self.plan)

    def past(self, last: int) -> Past:
        """Iterations up to the plan's `last`. Those of an earlier plan at the same path are left out."""
        found, undone = [], set()
        for commit in history.of_plan(self.repo, self.plan, "--date-order", self.revision, "--") if last else ():
            if "Undoes" in commit.trailers:
                undone.add(commit.trailers["Undoes"])
            for one in journal.read([commit]):
                if one.number <= last:
                    found.append(one)
                    last = one.number - 1
            if last < 1:
                break
        return Past(found[::-1], undone)


def unmerged(repo: Repo) -> set[str]:
    """The branches that runs with `--worktree` have made, and that hold commits which this one lacks."""
    listed = repo.attempt("for-each-ref", "--no-merged=HEAD", "--format=%(refname:lstrip=2)", "refs/heads/clew/")
    return set(listed.stdout.decode(errors="replace").split())


def locate(repo: Repo, plan: str, branches: Collection[str]) -> Source:
    """`branches` is what `unmerged` gave."""
    here, branch = Source(repo, plan), elsewhere.branch_for(plan)
    if there := elsewhere.unfinished(repo, plan):
        found = Source(there, plan, branch)
    elif branch in branches:
        found = Source(repo, plan, branch, checked_out=False)
    else:
        return here
    try:
        ours, theirs = (_iteration(source.data(), plan) for source in (here, found))
    except ClewError:
        return found if there else here
    # After a squash merge the branch still looks unmerged, but it is no further on.
    return found if theirs > ours or (there and theirs == ours) else here


@lru_cache(maxsize=256)
def _iteration(data: bytes, name: str) -> int:
    return Plan.decode(data, name).state.iteration


def _latest(repo: Repo) -> tuple[Repo, str]:
    """Runs with `--worktree` count too, though they leave no commit on this branch. Loops do not."""
    mark = flight.read(repo)
    recent = history.commits(repo, "--grep=^Clew-Plan: ", "--branches=clew/*", "HEAD", "--")
    running = mark.notes.get("plan") if mark else None
    names = chain(
        [running] if running and not journal.loop_name(repo, running) else [],
        (commit.trailers.get("Plan") for commit in recent if "Loop" not in commit.trailers),
    )
    return repo, next((name for name in names if name and (repo.root / name).is_file()), "PRD.md")


def find(path: Path | None) -> Source:
    """With no path: the plan that is running, else the one that ran last, else PRD.md."""
    from clew.loop import running

    repo, plan = running.locate(path) if path else _latest(Repo.open(Path.cwd()))
    return locate(repo, plan, unmerged(repo))
