"""`--worktree`: a whole run in a folder of its own, on a branch of its own."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.files import write_atomic
from clew.base.text import one_line, path_slug, some
from clew.engine import inbox
from clew.engine.jobs.plan import own_copy
from clew.plan import PlanFile
from clew.repo import crash_marker, hints, lock, worktrees
from clew.repo.git import Repo, history
from clew.repo.store import RUN_BRANCHES, run_branches

_COMMITS_TO_FIND_AN_OWNER = 200


def branch_for(repo: Repo, plan: str) -> str:
    """The branch on which this plan runs. `api-v2.md` and `api/v2.md` have one slug, and the first to run keeps it."""
    usual, spare = run_branches(plan)
    existing = repo.git("for-each-ref", "--format=%(refname:lstrip=2)", f"refs/heads/{usual}", f"refs/heads/{spare}")
    if spare in existing.split():
        return spare
    return spare if usual in existing.split() and _owner(repo, usual, plan) != plan else usual


def _owner(repo: Repo, branch: str, plan: str) -> str:
    """The plan that has been run on this branch. If none with the same slug has, it is free for `plan`."""
    there = worktrees.existing(repo, _worktree(branch))
    if there and (mark := crash_marker.read(there)) and (running := mark.notes.get("plan")):
        return str(running)
    commits = history.commits(repo, f"-{_COMMITS_TO_FIND_AN_OWNER}", f"refs/heads/{branch}", "--")
    names = (commit.trailers.get("Plan", "") for commit in commits if commit.by_clew)
    return next((name for name in names if path_slug(name) == path_slug(plan)), plan)


def _worktree(branch: str) -> str:
    return f"run-{branch.removeprefix(RUN_BRANCHES)}"


def unfinished(repo: Repo, plan: str) -> Repo | None:
    """The worktree in which a run of this plan is going on, or is waiting to be resumed."""
    if not any(worktrees.folder_for(repo, _worktree(branch)).exists() for branch in run_branches(plan)):
        return None
    found = worktrees.existing(repo, _worktree(branch_for(repo, plan)))
    return found if found and found.root != repo.root else None


def under_way(repo: Repo) -> Iterator[Repo]:
    """All such worktrees."""
    return filter(None, (worktrees.existing(repo, name) for name in worktrees.names(repo, "run-")))


def enter(repo: Repo, plan: str, emit: Events) -> Repo:
    branch = branch_for(repo, plan)
    there, is_ignored = unfinished(repo, plan), repo.ignores(plan)
    if there and is_ignored and _holds_an_earlier_job(repo, plan, f"refs/heads/{branch}"):
        leave(repo, there, plan, finished=True)
    there = unfinished(repo, plan)
    is_resumed = there is not None  # A finished run has no worktree for `clew edit` to reach.
    if there:
        advice = "" if is_ignored else " To change that copy: clew edit"
        emit("notice", f"Going on with the copy of {plan} on {branch}.{advice}")
    elif not repo.resolve("HEAD"):
        raise ClewError("--worktree starts from the last commit, and there is none yet.", "Make one first.")
    elif _has_work_to_go_on_from(repo, plan, branch, emit):
        there = worktrees.add(repo, _worktree(branch), branch)
    else:
        written = PlanFile.read(repo.root / plan, plan).encode()  # No other uncommitted change comes along.
        repo.store.plan_taken(plan).unlink(missing_ok=True)
        there = worktrees.add(repo, _worktree(branch), "-B", branch, "HEAD", files={plan: written})
    if is_ignored:
        _bring_edits(repo, there, plan)
    elif lines := own_copy.lines_not_taken(repo, plan, f"refs/heads/{branch}"):
        lacking = (
            f"The run's copy lacks what you have written in {plan} since it began: {one_line(some(lines, 3), 300)}"
        )
        edit = f"To add it there: clew edit {hints.plan_path(repo, plan)}"
        emit("warning", f"{lacking}. {edit if is_resumed else f'Merge {branch}, keep that, and run the plan again.'}")
    return there


def reopen(repo: Repo, plan: str) -> Repo:
    """Make the worktree of a finished run again, so that its plan can be steered."""
    branch = branch_for(repo, plan)
    return worktrees.add(repo, _worktree(branch), branch)


def _has_work_to_go_on_from(repo: Repo, plan: str, branch: str, emit: Events) -> bool:
    tip = repo.resolve(f"refs/heads/{branch}")
    if not tip or repo.is_ancestor(tip, "HEAD"):
        return False
    if _holds_an_earlier_job(repo, plan, tip):
        repo.git("branch", "--move", branch, kept := f"{branch}-before-{tip[:8]}")
        emit("notice", f"The branch {branch} had an earlier plan's work, and is now called {kept}.")
        return False
    emit("notice", f"Going on from the branch {branch}, which has work that is not merged.")
    return True


def _holds_an_earlier_job(repo: Repo, plan: str, tip: str) -> bool:
    """After `clew ship` or a squash, a finished job's branch never counts as merged, and its path gets a new plan."""
    with suppress(ClewError):
        theirs, ours = PlanFile.decode(repo.read(tip, plan) or b"", plan), PlanFile.read(repo.root / plan, plan)
        return {box.key for box in ours.outline.boxes}.isdisjoint(box.key for box in theirs.outline.boxes)
    return False


def _bring_edits(repo: Repo, there: Repo, plan: str) -> None:
    """The run takes a person's edits to their own copy as it would take them from `clew edit`."""
    own, current = repo.root / plan, there.read("HEAD", plan)
    if not own.is_file() or lock.holder(there):
        return
    if current and (edited := own_copy.with_edits(repo, plan, current)) != current:
        inbox.post(there, plan, "edit", before=inbox.pack(current), after=inbox.pack(edited))
    write_atomic(repo.store.plan_taken(plan), own.read_bytes())


@contextmanager
def undone_if_refused(repo: Repo, plan: str) -> Iterator[None]:
    """A run that is refused has done no work. If it made the worktree and the branch, they go again."""
    branch, taken = branch_for(repo, plan), repo.store.plan_taken(plan)
    ref = f"refs/heads/{branch}"
    is_new, tip = not unfinished(repo, plan), repo.resolve(ref)
    was_taken = taken.read_bytes() if taken.exists() else None
    try:
        yield
    except ClewError as error:
        if is_new and not isinstance(error, lock.Locked):
            worktrees.remove(repo, _worktree(branch))
            if repo.resolve(ref) != tip:
                repo.git("update-ref", *([ref, tip] if tip else ["-d", ref]))
            if was_taken is not None:  # The edits that were sent to the worktree have gone with it.
                write_atomic(taken, was_taken)
        raise


def leave(repo: Repo, there: Repo, plan: str, *, finished: bool) -> None:
    """The worktree stays for a run that can be resumed. One that never began leaves nothing, so it can start afresh."""
    if lock.holder(there) or crash_marker.read(there):
        return
    branch = branch_for(repo, plan)
    ahead = list(history.commits(repo, f"HEAD..refs/heads/{branch}", files=True))
    only_the_plan = len(ahead) == 1 and not ahead[0].by_clew and ahead[0].files == [plan]
    unused = not ahead or (only_the_plan and _is_a_copy(repo, there, plan))
    if (finished or unused) and not there.git("status", "--porcelain", "--ignore-submodules=none", "-unormal"):
        worktrees.remove(repo, _worktree(branch))
        if unused:
            repo.git("update-ref", "-d", f"refs/heads/{branch}")


def _is_a_copy(repo: Repo, there: Repo, plan: str) -> bool:
    """Whether the worktree's plan says nothing that the person's own does not."""
    own, other = repo.root / plan, there.root / plan
    return own.is_file() and other.is_file() and own.read_bytes() == other.read_bytes()
