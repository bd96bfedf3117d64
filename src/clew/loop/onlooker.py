"""Reading a plan from outside any run. Git is started only if an attempt is in flight, as `status` needs none."""

import shlex
from pathlib import Path

from clew.plan import Plan
from clew.text import path_slug


def read_plan(path: Path) -> Plan:
    """During an attempt, and after a crash, the file may hold an agent's own ticks. Then this is the committed plan."""
    root = _root(path)
    if root and ((root / ".git").is_file() or (root / ".git" / "CLEW_IN_FLIGHT").exists()):
        from clew.git import Repo
        from clew.workspace import flight

        if (repo := Repo.find(root)) and (mark := flight.read(repo)) and mark.head and repo.branch() == mark.branch:
            name = repo.relative(path)
            if name == mark.notes.get("plan") and (committed := repo.read(mark.head, name)):
                return Plan.decode(committed, str(path))
    return Plan.read(path)


def remarks(path: Path) -> list[str]:
    """What a person should know about a plan that its file cannot tell them."""
    found, root = [], _root(path)
    if root and (root / ".git" / "CLEW_IN_FLIGHT").exists():
        from clew.git import Repo
        from clew.workspace import flight, lock

        repo = Repo.open(root)
        if (mark := flight.read(repo)) and mark.notes.get("plan") == repo.relative(path):
            idle = "An action is out: clew done" if mark.by_hand else "A run was cut off. Run it again."
            found.append("A run is working on this plan now." if lock.holder(repo) else idle)
    if copy := _worktree_copy(path):
        found.append(f"A --worktree run has its own copy of this plan: clew status {shlex.quote(str(copy))}")
    return found


def _worktree_copy(path: Path) -> Path | None:
    """The plan as an unfinished `--worktree` run has it."""
    if not (root := _root(path)):
        return None
    name = path.resolve().relative_to(root)
    for link in root.glob(".git/worktrees/run-*/gitdir"):
        there = Path(link.read_text().strip()).parent
        if there.name == f"run-{path_slug(name.as_posix())}" and (there / name).exists():
            return there / name
    return None


def _root(path: Path) -> Path | None:
    return next((folder for folder in path.resolve().parents if (folder / ".git").exists()), None)
