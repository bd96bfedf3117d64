"""Opening a work tree, after a crash if there was one."""

import os

from clew.events import Events
from clew.git import Repo, history
from clew.process import end_strays
from clew.text import some
from clew.workspace import flight
from clew.workspace.branch import Branch, BranchLeft
from clew.workspace.index import wait_for_lock
from clew.workspace.tree import KEPT, Workspace, way_back

_SETTLING_SECONDS = 2


def resume(repo: Repo, emit: Events, family: str, mark: flight.Flight) -> Workspace:
    """The workspace as it was when the mark was made, with whatever has happened since still on disk."""
    workspace = Workspace(repo, emit, family, Branch(repo, mark.branch, mark.head))
    workspace.ignored.paths.update(mark.ignored)
    if not mark.for_person:
        workspace.guarded = mark.guarded
    workspace.branch.worker = mark.notes.get("worker")
    workspace.begin(**mark.notes)
    workspace.index.reset(workspace.branch.tree, files=False)
    return workspace


def recover(repo: Repo, emit: Events, family: str, mark: flight.Flight, ended: float = 0) -> None:
    """Save what a crashed run left, and put branch and files back. A crash in here is recovered from in the same way.

    `ended` is when that run's last process ended, or zero if that is not known.
    """
    if not ended:
        end_strays(mark.family)
    for lock in (repo.common_dir / "refs/clew").rglob("*.lock"):
        wait_for_lock(lock)
    Branch(repo, mark.branch, mark.head).refuse_unfinished(since=ended)
    workspace = resume(repo, emit, family, mark)

    def is_a_persons(path: str) -> bool:
        """A rename changes only a file's ctime, and a deletion only its folder's."""
        place = next(place for place in (repo.root / path, *(repo.root / path).parents) if os.path.lexists(place))
        changed = place.lstat().st_mtime if path == mark.notes.get("plan") else place.lstat().st_ctime
        return mark.for_person or (bool(ended) and ended + _SETTLING_SECONDS < changed)

    try:
        work = workspace.collect(leave=is_a_persons)
    except BranchLeft:
        _clear_abandoned_branch(workspace, emit)
        return
    if work.changes:
        ref = workspace.keep("recovered", history.message("Work that a run left when it crashed", "", {}))
        emit(
            "notice",
            f"An iteration was left unfinished, with changes to {some(list(work.changes))}. {way_back(ref)}",
        )
        workspace.revert(work.changes)
    branch = workspace.branch
    if branch.head and branch.tree != branch.head and workspace.index.differences(branch.head):
        workspace.commit({}, history.message("Undo an agent's unjudged commits", "", {"Event": "recover"}))
    workspace.index.publish()
    workspace.land()


def _clear_abandoned_branch(workspace: Workspace, emit: Events) -> None:
    """A person has moved on to another branch, so the files are theirs. The old branch may still hold unjudged work."""
    branch, repo = workspace.branch, workspace.repo
    tip = repo.resolve(branch.name)
    if tip and tip != branch.head:
        repo.git("update-ref", ref := f"{KEPT}/{tip[:12]}", tip)
        branch.follow(tip)
        if branch.head != tip:
            emit("notice", f"An agent's unjudged commits were taken off {branch.short}. {way_back(ref)}")
    workspace.land()
