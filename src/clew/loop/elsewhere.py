"""`--worktree`: a whole run in a folder of its own, on a branch of its own."""

import os
import re

from clew.checks import Checks
from clew.errors import ClewError
from clew.events import Events
from clew.files import write_atomic
from clew.git import Repo, history
from clew.plan import Fields, Plan
from clew.text import one_line, path_slug, some, tail
from clew.workspace import flight, lock, screen, worktrees

_CACHES = re.compile(r"(?:^|/)(?:__pycache__|\.\w+_cache|node_modules|\.venv)/|\.pyc$")


def _worktree(plan: str) -> str:
    return f"run-{path_slug(plan)}"


def branch_for(plan: str) -> str:
    return f"clew/{path_slug(plan)}"


def unfinished(repo: Repo, plan: str) -> Repo | None:
    """The worktree in which a run of this plan is going on, or is waiting to be resumed."""
    found = worktrees.existing(repo, _worktree(plan))
    return found if found and found.root != repo.root else None


def enter(repo: Repo, plan: str, emit: Events) -> Repo:
    if there := unfinished(repo, plan):
        emit("notice", f"Going on with the copy of {plan} on {branch_for(plan)}. To change that copy: clew edit")
        return there
    if not repo.resolve("HEAD"):
        raise ClewError("--worktree starts from the last commit, and there is none yet.", "Make one first.")
    branch = branch_for(plan)
    if repo.resolve(f"refs/heads/{branch}") and repo.attempt("merge-base", "--is-ancestor", branch, "HEAD").returncode:
        emit("notice", f"Going on from the branch {branch}, which has work that is not merged.")
        return worktrees.add(repo, _worktree(plan), branch)
    written = Plan.read(repo.root / plan, plan).encode()  # Of the uncommitted changes, only the plan's come along.
    return worktrees.add(repo, _worktree(plan), "-B", branch, "HEAD", files={plan: written})


def leave(repo: Repo, there: Repo, plan: str, *, finished: bool) -> None:
    """The worktree stays for a run that can be resumed. One that never began leaves nothing, so it can start afresh."""
    if lock.holder(there) or flight.read(there):
        return
    branch = branch_for(plan)
    ahead = list(history.commits(repo, f"HEAD..refs/heads/{branch}", files=True))
    only_the_plan = len(ahead) == 1 and not ahead[0].by_clew and ahead[0].files == [plan]
    unused = not ahead or (only_the_plan and _is_a_copy(repo, there, plan))
    if (finished or unused) and not there.git("status", "--porcelain"):
        worktrees.remove(repo, _worktree(plan))
        if unused:
            repo.git("update-ref", "-d", f"refs/heads/{branch}")


def _is_a_copy(repo: Repo, there: Repo, plan: str) -> bool:
    """Whether the worktree's plan says nothing that the person's own does not."""
    own, other = repo.root / plan, there.root / plan
    return own.is_file() and other.is_file() and own.read_bytes() == other.read_bytes()


def rescue_ignored(there: Repo, emit: Events) -> None:
    """The worktree is about to go. Ignored files that its actions made, such as a build, are in no commit."""
    listed = there.git_dir / "clew" / "ignored-after-set-up"
    before = set(listed.read_text(errors="surrogateescape").split("\0")) if listed.exists() else set()
    ignored = there.ignored_files(whole_folders=True)
    if made := [path for path in ignored if path not in before and not _CACHES.search(path)]:
        folder = screen.move_out(there, [path.rstrip("/") for path in made])
        emit("notice", f"The run made ignored files, which are not on the branch: {some(made)}. They are in {folder}")


def set_up(origin: Repo, there: Repo, fields: Fields, checks: Checks, timeout: float) -> None:
    """Bring the files that `Copy` names to a new worktree, and run `Setup` in it. Once is enough."""
    ready = there.git_dir / "clew" / "set-up"
    terms = repr((fields.setup, tuple(fields.copy))).encode()
    if ready.exists() and ready.read_bytes() == terms:
        return
    if absent := worktrees.copy_ignored(origin, there, fields.copy):
        raise ClewError(f"`Copy` names {', '.join(absent)}, but {origin.root} has no such ignored file.")
    if fields.setup and not (result := checks.run_once(fields.setup, timeout, "setup")).passed:
        raise ClewError(
            f"`Setup: {one_line(fields.setup, 80)}` fails in a new worktree.\n\n{tail(result.describe(), 3_000)}"
        )
    ignored = there.ignored_files(whole_folders=True)
    write_atomic(ready.with_name("ignored-after-set-up"), os.fsencode("\0".join(ignored)))
    write_atomic(ready, terms)
