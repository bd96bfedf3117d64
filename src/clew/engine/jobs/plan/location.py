"""Where the newest version of a plan is: in this folder, in its run's worktree, or on the branch that a run left."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from clew.base.errors import ClewError
from clew.base.files import read_bytes
from clew.engine.jobs.plan import own_copy, past, worktree_run
from clew.plan import PlanFile
from clew.plan.document import MAX_BYTES
from clew.repo import crash_marker, hints, journal, lock
from clew.repo.git import Repo, history
from clew.repo.store import RUN_BRANCHES, run_branches

if TYPE_CHECKING:
    from clew.engine.observers.live import Snapshot

_RECENT_COMMITS = 1_000


class PlanLocation(NamedTuple):
    repo: Repo
    plan: str
    branch: str | None = None
    """Where its work is, if that is not the branch that the person has checked out."""
    checked_out: bool = True
    """Whether `repo` has that branch checked out, so that the plan can be steered there."""
    origin: Repo | None = None
    """The person's own folder, where `branch` is set."""

    @property
    def merge_command(self) -> str | None:
        return hints.merge_command(self.origin, self.branch, self.plan) if self.origin and self.branch else None

    @property
    def is_private(self) -> bool:
        """Whether the person's git ignores the plan, so that it must reach no branch but its run's own."""
        return bool(self.origin and self.origin.ignores(self.plan))

    @property
    def revision(self) -> str:
        return "HEAD" if self.checked_out else f"refs/heads/{self.branch}"

    def data(self) -> bytes:
        """The plan's bytes, without parsing them, so that a caller can tell cheaply whether they have changed.

        An ignored plan has the edits that its next run will take from the person's own copy.
        """
        data = self.stored_data()
        with suppress(ClewError):  # That run will say why it cannot take them.
            return own_copy.with_edits(self.origin, self.plan, data) if self.origin else data
        return data

    def stored_data(self) -> bytes:
        if not self.checked_out:
            if (data := self.repo.read(self.revision, self.plan)) is None:
                raise ClewError(f"The branch {self.branch} has no plan at {self.plan}.")
            return data
        path, mark = self.repo.root / self.plan, crash_marker.read(self.repo)
        if mark and mark.head and mark.notes.get("plan") == self.plan:  # The file may be an agent's version.
            return self.repo.read(mark.head, self.plan) or PlanFile.read(path, self.plan).encode()
        if path.is_file() and path.stat().st_size <= MAX_BYTES:
            return read_bytes(path)
        return PlanFile.read(path, self.plan).encode()  # Says what is wrong with it.

    def read(self) -> PlanFile:
        return PlanFile.decode(self.data(), self.plan)

    def past(self, last: int) -> past.PlanHistory:
        """Its history up to the iteration `last`."""
        return past.read(self.repo, self.plan, self.revision, last)

    def was_cut_off(self, killed: Iterable["Snapshot"]) -> bool:
        """Whether its last run died without ending. `killed` is what `live.killed` gave."""
        mark = crash_marker.read(self.repo) if self.checked_out else None
        if mark and not mark.by_hand and mark.notes.get("plan") == self.plan:
            return not lock.holder(self.repo) and mark.branch == self.repo.branch()
        own = (run for run in killed if (run.plan, run.folder) == (self.plan, str(self.repo.root)))
        return self.checked_out and any(f"refs/heads/{run.branch}" == self.repo.branch() for run in own)


def unmerged(repo: Repo) -> set[str]:
    """The branches that runs with `--worktree` have made, and that hold commits which this one lacks."""
    listed = repo.attempt(
        "for-each-ref", "--no-merged=HEAD", "--format=%(refname:lstrip=2)", f"refs/heads/{RUN_BRANCHES}"
    )
    return set(listed.stdout.decode(errors="replace").split())


def locate(repo: Repo, plan: str, branches: Collection[str]) -> PlanLocation:
    """`branches` is what `unmerged` gave."""
    here, there = PlanLocation(repo, plan), worktree_run.unfinished(repo, plan)
    if not there and not any(name in branches for name in run_branches(plan)):
        return here
    branch = worktree_run.branch_for(repo, plan)
    if there:
        found = PlanLocation(there, plan, branch, origin=repo)
    elif branch in branches:
        found = PlanLocation(repo, plan, branch, checked_out=False, origin=repo)
    else:
        return here
    try:
        (ours, our_boxes), (theirs, their_boxes) = (_progress(source.stored_data(), plan) for source in (here, found))
    except ClewError:
        return found if there else here
    if not there and our_boxes.isdisjoint(their_boxes):
        return here  # The branch has an earlier job, whose plan had the same path.
    # After a squash merge the branch still looks unmerged, but it is no further on.
    return found if theirs > ours or (there and theirs == ours) else here


@lru_cache(maxsize=256)
def _progress(data: bytes, name: str) -> tuple[int, frozenset[str]]:
    """A plan's iteration, and the keys of its boxes."""
    plan = PlanFile.decode(data, name)
    return plan.state.iteration, frozenset(box.key for box in plan.outline.boxes)


def last_plan(repo: Repo, *, loops: bool = False) -> str:
    """The plan that is running, else the one that ran last, else PRD.md. Runs with `--worktree` count too."""
    marks = (crash_marker.read(each) for each in chain([repo], worktree_run.under_way(repo)))
    running = (name for mark in marks if mark and (name := mark.notes.get("plan")))
    # Searching all of a long history takes seconds, so that is left for when there is no plan to fall back on.
    depth = f"-{_RECENT_COMMITS}" if (repo.root / "PRD.md").is_file() else "--grep=^Clew-Plan: "
    recent = history.commits(repo, depth, f"--branches={RUN_BRANCHES}*", "HEAD", "--")
    names = chain(
        (name for name in running if loops or not journal.loop_name(repo, name)),
        (commit.trailers.get("Plan") for commit in recent if loops or "Loop" not in commit.trailers),
    )
    return next((name for name in names if name and (repo.root / name).is_file()), "PRD.md")


def in_repository(path: Path) -> tuple[Repo, str]:
    """A plan's repository, and its path within that."""
    if not path.resolve().parent.is_dir():
        PlanFile.read(path)
    repo = Repo.open(path.resolve().parent)
    return repo, repo.relative(path)


def find(path: Path | None, *, loops: bool = False) -> PlanLocation:
    """With no path, the plan that `last_plan` names. In a sub-folder with a PRD.md of its own, that one."""
    if not path and Path("PRD.md").is_file() and not Path(".git").exists():
        path = Path("PRD.md")
    repo, plan = in_repository(path) if path else (here := Repo.open(Path.cwd()), last_plan(here, loops=loops))
    return locate(repo, plan, unmerged(repo))
