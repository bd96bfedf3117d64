"""What an agent has staged in git's own index, and the files on disk cannot show.

A merge is the usual cause. It can move a submodule without checking it out, change files outside a sparse checkout, and
bring in a file that the ignore rules match.
"""

import os

from clew.repo.git import Repo, trees
from clew.repo.workspace import submodules
from clew.repo.workspace.branch import Branch
from clew.repo.workspace.checkout import Checkout
from clew.repo.workspace.index import ABSENT, GITLINK, Change, Index


def take(
    repo: Repo, index: Index, checkout: Checkout, branch: Branch, staged: list[Change], on_disk: trees.Changes
) -> trees.Changes:
    """Copy such entries of `staged` to the private index, and return them. `on_disk` is how files differ from it."""
    gone = {change.old_id for change in staged if change.new_mode == ABSENT}

    def is_hidden(change: Change) -> bool:
        path, file = change.path, repo.root / change.path
        if path in on_disk:  # The disk has the content. Where git ignores modes, only its index has the mode.
            is_file = on_disk[path] != "D" and change.new_mode.startswith("100")
            return is_file and change.new_mode != change.old_mode and not repo.is_on("core.filemode")
        if change.new_mode == GITLINK:
            return change.old_mode == GITLINK or path in submodules.declared(repo)
        if change.old_mode == GITLINK:
            return True
        if not os.path.lexists(file):
            return index.is_sparse
        if change.old_mode == ABSENT:  # Git ignores it. It may come in only if it was in git before.
            return change.new_id in gone or change.new_id in (repo.resolve(f"{tip}:{path}") for tip in branch.merged)
        return change.new_mode != ABSENT

    taken = list(filter(is_hidden, staged))
    index.put(taken)
    index.bring_in({change.path for change in taken}.__contains__)
    checkout.follow_submodules(taken)
    return {c.path: "D" if c.new_mode == ABSENT else "A" if c.old_mode == ABSENT else "M" for c in taken}
