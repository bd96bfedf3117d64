"""Reading a plan from outside any run. Outside a repository this starts no git, since `status` needs none."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from clew.base.errors import ClewError
from clew.base.files import work_tree_around
from clew.base.text import count, some
from clew.plan import PlanFile
from clew.repo.store import Store

if TYPE_CHECKING:
    from clew.engine.inbox import Message
    from clew.engine.jobs.plan.location import PlanLocation

_CUT_OFF = "A run was cut off. Run it again."
_BY_HAND = "`clew next` started an action. Finish it with `clew done`."


class View(NamedTuple):
    """A plan as `clew status` shows it."""

    plan: PlanFile
    remarks: list[str]
    """What a person should know about it that its file cannot tell them."""
    argument: str
    """Its path, for a command. Empty where every command would take this plan by itself."""
    run: str
    """The command that runs it."""
    answered: Sequence[str] = ()
    """The ids of the blockers whose answers no run has applied yet."""


def read_plan(path: Path) -> PlanFile:
    """During an attempt, and after a crash, the file may hold an agent's own ticks. Then this is the committed plan."""
    root = _root(path)
    if root and ((root / ".git").is_file() or Store(root, root / ".git", root / ".git").crash_marker.exists()):
        from clew.repo import crash_marker
        from clew.repo.git import Repo

        if (
            (repo := Repo.find(root))
            and (mark := crash_marker.read(repo))
            and mark.head
            and repo.branch() == mark.branch
        ):
            name = repo.relative(path)
            if name == mark.notes.get("plan") and (committed := repo.read(mark.head, name)):
                return PlanFile.decode(committed, str(path))
    return PlanFile.read(path)


def view(path: Path | None) -> View:
    """The newest version of a plan, wherever its run has it. With no path, that of the plan that ran last."""
    file, named = path or Path("PRD.md"), shlex.quote(str(path)) if path else ""
    if not (found := _follow(path) if _root(file) else None):
        return View(PlanFile.read(file), [], named, f"clew run {named}".strip())
    from clew.engine import inbox
    from clew.repo import crash_marker, hints, lock

    home, remarks = found.origin or found.repo, []
    argument = hints.plan_argument(home, found.plan)
    if found.checked_out and (mark := crash_marker.read(found.repo)) and mark.notes.get("plan") == found.plan:
        idle = _BY_HAND if mark.by_hand else _CUT_OFF
        remarks.append("A run is working on this plan now." if lock.holder(found.repo) else idle)
    elif any(found.repo.store.live.glob("*")):
        from clew.engine.observers import live

        remarks += [_CUT_OFF] if found.was_cut_off(live.killed(found.repo)) else []
    messages = [one for _, one in inbox.waiting(found.repo, found.plan)] if found.checked_out else []
    if unread := sum(bool(one.get("plan")) for one in messages):
        remarks.append(f"{count(unread, 'message')} of yours will be applied before its next iteration.")
    if found.branch:
        remarks.append(
            f"This is the --worktree run on the branch {found.branch}. To take its work: {found.merge_command}"
        )
    elif argument and not path:
        remarks.append(f"This is {found.plan}, the plan that ran last.")
    plan = found.read() if found.branch else read_plan(path or Path(os.path.relpath(home.root / found.plan)))
    run = " ".join(filter(None, ("clew run", argument, "--worktree" if found.branch else "")))
    if answered := _answered(plan, messages):
        remarks.append(f"You have answered {some(answered)}.")
    return View(plan, remarks, (argument or "PRD.md") if path else "", run, answered)


def _answered(plan: PlanFile, messages: Sequence["Message"]) -> list[str]:
    if not messages:  # As is usual, so `status` is spared the imports.
        return []
    from clew.engine.jobs.plan import replies
    from clew.engine.jobs.plan.decide import blockers_of

    return replies.answered(blockers_of(plan), messages)


def _follow(path: Path | None) -> "PlanLocation | None":
    from clew.engine.jobs.plan import location

    try:
        return location.find(path)
    except ClewError:  # Git is missing, or will not work here.
        return None


def _root(path: Path) -> Path | None:
    return work_tree_around(path.resolve().parent)
