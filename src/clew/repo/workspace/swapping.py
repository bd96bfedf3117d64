"""Putting some of an attempt's files back for a while, to see what a check says without them.

It is done in place, because a copy would lack ignored files, and import the original through an editable install. While
it lasts, the crash marker names the whole of the work, which is then nowhere on disk.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from clew.base import filetypes
from clew.base.text import some
from clew.repo.git import trees
from clew.repo.hints import restore_hint
from clew.repo.workspace.index import ABSENT, GITLINK
from clew.repo.workspace.tree import Workspace


@contextmanager
def without(workspace: Workspace, paths: Collection[str]) -> Iterator[None]:
    """In this block, these staged files are as the branch has them, on disk and in git's index."""
    work, swapped = workspace.index.tree(), _safe_to_swap(workspace, set(paths))
    with workspace.in_flight(swap={"work": work, "paths": swapped}):
        _take_from(workspace, workspace.branch.tree, swapped)
        yield
        workspace.tidy("A check")
        _take_from(workspace, work, swapped)


def _safe_to_swap(workspace: Workspace, wanted: set[str]) -> list[str]:
    """Not a submodule, a rule that hides other files, or a file that has only stopped being tracked."""
    return [
        change.path
        for change in workspace.index.changes_to(workspace.branch.tree)
        if change.path in wanted
        and GITLINK not in (change.old_mode, change.new_mode)
        and not filetypes.is_gits_own(change.path)
        and not (change.old_mode == ABSENT and (workspace.root / change.path).is_file())
    ]


def _take_from(workspace: Workspace, tree: str, paths: Collection[str]) -> None:
    workspace.checkout.revert(paths, tree, installs=False)
    workspace.index.publish()


def undo_after_kill(workspace: Workspace, work: str, paths: Collection[str]) -> None:
    """Bring back the work of someone who used `clew next`. What they have edited since the kill stays as it is."""
    on_disk = workspace.index.scan().changed
    untouched = [path for path in paths if on_disk.get(path, "D") == "D"]
    workspace.checkout.revert(untouched, work, installs=False)
    workspace.index.reset(work, files=False)
    if edited := [path for path in workspace.index.scan().changed if path in paths]:
        ref = workspace.keep("recovered", "Work that was being judged when clew was killed\n", tree=work)
        text = f"clew was killed with an earlier version of {some(edited)} in place, which has been edited since."
        workspace.emit("warning", f"{text} {restore_hint(ref, edited)}")
    workspace.index.reset(workspace.branch.tree, files=False)


def keep_after_crash(workspace: Workspace, work: str) -> None:
    """Save the whole of the work, of which only a part is on disk."""
    if changes := trees.changes(workspace.repo, workspace.branch.tree, work):
        ref = workspace.keep("recovered", "Work that a run was judging when it crashed\n", tree=work)
        text = f"An iteration was left unfinished, with changes to {some(list(changes))}."
        workspace.emit("notice", f"{text} {restore_hint(ref, changes)}")
