"""`--worktree`: a whole run in a folder of its own, on a branch of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.text import path_slug
from clew.plan import PlanFile
from clew.repo import crash_marker, lock, worktrees
from clew.repo.git import Repo, history
from clew.repo.store import run_branch


def _worktree(plan: str) -> str:
    return f"run-{path_slug(plan)}"


def unfinished(repo: Repo, plan: str) -> Repo | None:
    """The worktree in which a run of this plan is going on, or is waiting to be resumed."""
    found = worktrees.existing(repo, _worktree(plan))
    return found if found and found.root != repo.root else None


def under_way(repo: Repo) -> Iterator[Repo]:
    """All such worktrees."""
    return filter(None, (worktrees.existing(repo, name) for name in worktrees.names(repo, "run-")))


def enter(repo: Repo, plan: str, emit: Events) -> Repo:
    if there := unfinished(repo, plan):
        emit("notice", f"Going on with the copy of {plan} on {run_branch(plan)}. To change that copy: clew edit")
        return there
    if not repo.resolve("HEAD"):
        raise ClewError("--worktree starts from the last commit, and there is none yet.", "Make one first.")
    branch = run_branch(plan)
    if repo.resolve(f"refs/heads/{branch}") and repo.attempt("merge-base", "--is-ancestor", branch, "HEAD").returncode:
        emit("notice", f"Going on from the branch {branch}, which has work that is not merged.")
        return worktrees.add(repo, _worktree(plan), branch)
    written = PlanFile.read(repo.root / plan, plan).encode()  # Of the uncommitted changes, only the plan's come along.
    return worktrees.add(repo, _worktree(plan), "-B", branch, "HEAD", files={plan: written})


@contextmanager
def undone_if_refused(repo: Repo, plan: str) -> Iterator[None]:
    """A run that is refused has done no work. If it made the worktree and the branch, they go again."""
    ref = f"refs/heads/{run_branch(plan)}"
    is_new, tip = not unfinished(repo, plan), repo.resolve(ref)
    try:
        yield
    except ClewError as error:
        if is_new and not isinstance(error, lock.Locked):
            worktrees.remove(repo, _worktree(plan))
            if repo.resolve(ref) != tip:
                repo.git("update-ref", *([ref, tip] if tip else ["-d", ref]))
        raise


def leave(repo: Repo, there: Repo, plan: str, *, finished: bool) -> None:
    """The worktree stays for a run that can be resumed. One that never began leaves nothing, so it can start afresh."""
    if lock.holder(there) or crash_marker.read(there):
        return
    branch = run_branch(plan)
    ahead = list(history.commits(repo, f"HEAD..refs/heads/{branch}", files=True))
    only_the_plan = len(ahead) == 1 and not ahead[0].by_clew and ahead[0].files == [plan]
    unused = not ahead or (only_the_plan and _is_a_copy(repo, there, plan))
    if (finished or unused) and not there.git("status", "--porcelain", "--ignore-submodules=none", "-unormal"):
        worktrees.remove(repo, _worktree(plan))
        if unused:
            repo.git("update-ref", "-d", f"refs/heads/{branch}")


def _is_a_copy(repo: Repo, there: Repo, plan: str) -> bool:
    """Whether the worktree's plan says nothing that the person's own does not."""
    own, other = repo.root / plan, there.root / plan
    return own.is_file() and other.is_file() and own.read_bytes() == other.read_bytes()
