"""Taking over a work tree that has a crash marker: after a crash, or between `clew next` and `clew done`."""

import os
from dataclasses import replace

from clew.base.process import end_strays
from clew.base.text import some
from clew.repo.crash_marker import CrashMarker
from clew.repo.git import history, locks
from clew.repo.git.messages import Style
from clew.repo.hints import restore_hint
from clew.repo.store import KEPT_REFS, REFS
from clew.repo.workspace import submodules, swapping
from clew.repo.workspace.branch import Branch, BranchLeft
from clew.repo.workspace.tree import Workspace

_SETTLING_SECONDS = 2


def resume(workspace: Workspace, marker: CrashMarker) -> None:
    """Make the workspace what it was when the marker was written. Whatever has happened since stays on disk."""
    workspace.start_from(Branch(workspace.repo, marker.branch, marker.head))
    workspace.ignored.paths.update(marker.ignored)
    if not marker.for_person:
        workspace.guarded = marker.guarded
    workspace.branch.worker = marker.notes.get("worker")
    if marker.flags is not None:  # Any others in git's index are an agent's.
        workspace.index.flags = marker.flags
    workspace.screening.dirty_submodules = marker.dirty_submodules
    workspace.checkout.hidden_edits.paths = marker.hidden_edits
    workspace.leave_in_flight(**marker.notes)
    workspace.index.reset(workspace.branch.tree, files=False)
    workspace.checkout.hidden_edits.hide(marker.hidden_edits)


def resume_by_hand(workspace: Workspace, marker: CrashMarker) -> None:
    """Go on with the action that `clew next` gave out. An earlier `clew done` may have been killed."""
    resume(workspace, marker)
    if marker.swap:
        swapping.undo_after_kill(workspace, **marker.swap)
        workspace.leave_in_flight(**{name: value for name, value in marker.notes.items() if name != "swap"})


def recover(workspace: Workspace, marker: CrashMarker, ended: float = 0) -> None:
    """Save what a crashed run left, and put branch and files back. A crash in here is recovered from in the same way.

    `ended` is when that run's last process ended, or zero if that is not known.
    """
    repo = workspace.repo
    if not ended:
        end_strays(marker.family)
    for lock in (repo.common_dir / REFS).rglob("*.lock"):
        locks.wait_for(repo, lock)
    locks.wait_for_ref(repo, KEPT_REFS)
    Branch(repo, marker.branch, marker.head).refuse_unfinished(since=ended)
    index = repo.git_dir / "index"
    if ended and index.exists() and ended + _SETTLING_SECONDS < index.stat().st_mtime:
        marker = replace(marker, flags=None)  # A person has used git since, and may have set flags.
    resume(workspace, marker)
    with workspace.in_flight(**marker.notes):
        _save_and_put_back(workspace, marker, ended)
    workspace.start_from()


def _save_and_put_back(workspace: Workspace, marker: CrashMarker, ended: float) -> None:
    repo = workspace.repo

    def is_a_persons(path: str) -> bool:
        """A rename changes only a file's ctime, and a deletion only its folder's."""
        place = next(place for place in (repo.root / path, *(repo.root / path).parents) if os.path.lexists(place))
        changed = place.lstat().st_mtime if path == marker.notes.get("plan") else place.lstat().st_ctime
        if submodule := submodules.checked_out(repo, path):
            changed = max(changed, submodules.last_touched(submodule))
        return marker.for_person or (bool(ended) and ended + _SETTLING_SECONDS < changed)

    if marker.swap:
        swapping.keep_after_crash(workspace, marker.swap["work"])
    try:
        work = workspace.collect(leave=is_a_persons)
    except BranchLeft:
        _clear_abandoned_branch(workspace)
        return
    if (
        work.changes
        and marker.swap
        and work.changes.keys().isdisjoint(workspace.index.differences(marker.swap["work"]))
    ):
        workspace.revert(work.changes)  # They are all part of what has just been saved.
    elif work.changes:
        ref = workspace.keep("recovered", history.message("Work that a run left when it crashed", "", {}))
        hint = restore_hint(ref, work.changes)
        workspace.emit(
            "notice", f"An iteration was left unfinished, with changes to {some(list(work.changes))}. {hint}"
        )
        workspace.revert(work.changes)
    branch = workspace.branch
    branch.merged = []
    workspace.checkout.unfiltered.refresh()
    if branch.head and branch.tree != branch.head and workspace.index.differences(branch.head):
        workspace.commit({}, Style.of(repo).message("Undo an agent's unjudged commits", "", {"Event": "recover"}))
    workspace.index.publish()


def _clear_abandoned_branch(workspace: Workspace) -> None:
    """A person has moved on to another branch, so the files are theirs. The old branch may still hold unjudged work."""
    branch, repo = workspace.branch, workspace.repo
    tip = repo.resolve(branch.name)
    if tip and tip != branch.head:
        repo.git("update-ref", ref := f"{KEPT_REFS}/{tip[:12]}", tip)
        branch.follow(tip)
        if branch.head != tip:
            text = f"An agent's unjudged commits were taken off {branch.short}. {restore_hint(ref)}"
            workspace.emit("notice", text)
