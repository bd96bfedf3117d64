"""`clew undo`: reverting an iteration's files, reopening its box, and taking back what it said."""

from clew.base.text import one_line
from clew.engine.inbox import StaleMessage
from clew.engine.jobs.plan import additions, owed_tests
from clew.engine.jobs.plan.changed_files import ChangedFiles
from clew.engine.jobs.plan.decide import open_actions
from clew.engine.jobs.plan.record import PlanRecord
from clew.memory.iterations import Withdrawal
from clew.memory.job_memory import JobMemory
from clew.plan import Box, PlanFile
from clew.plan.state import BoxState
from clew.repo import journal
from clew.repo.git import Repo, history, trees
from clew.repo.workspace.tree import Workspace


def undo(workspace: Workspace, record: PlanRecord, number: int) -> str:
    """Returns what to tell the person."""
    repo = workspace.repo
    entry = journal.find(repo, record.path, number)
    earlier = _tree_without(repo, record.memory, entry)
    with workspace.in_flight():
        if workspace.apply(entry.commit, earlier):
            return _commit(workspace, record, entry)
    why = "later work builds on it, or an ignored file is in the way"
    raise StaleMessage(f"Iteration {entry.number} cannot be undone, because {why}.")


def _tree_without(repo: Repo, memory: JobMemory, entry: journal.Iteration) -> str:
    """The files before the iteration. The plan and the memory have been written since, so they are edited instead."""
    if any(commit.trailers.get("Undoes") == entry.commit for commit in history.of_plan(repo, entry.plan)):
        raise StaleMessage(f"Iteration {entry.number} has been undone already.")
    if not repo.resolve(f"{entry.commit}^"):
        cause = f"This is a shallow clone, and its history lacks what came before iteration {entry.number}."
        raise StaleMessage(cause, "Fetch the rest: git fetch --unshallow")
    kept = [path for path in entry.files if path == entry.plan or memory.holds(path)]
    with trees.scratch_index(repo, f"{entry.commit}^") as env:
        repo.git("restore", f"--source={entry.commit}", "--staged", "--", *kept, env=env)
        return repo.git("write-tree", env=env)


def _commit(workspace: Workspace, record: PlanRecord, entry: journal.Iteration) -> str:
    repo, path = workspace.repo, record.path
    old, new = (PlanFile.decode(repo.read(commit, path) or b"", path) for commit in (f"{entry.commit}^", entry.commit))
    reopened = _reopen(record.plan, old, new, entry.phase)
    owed_tests.undo(record.plan.state, old.state, new.state)
    if not reopened:
        workspace.emit("warning", f"Its box is no longer in {path}, so nothing is reopened.")
    if repo.resolve(f"{entry.commit}^2"):
        text = f"Iteration {entry.number} was a merge. Its files are undone, but git still counts it as merged."
        workspace.emit("warning", text)
    standing = [commit for commit in record.recent_commits() if commit.id != entry.commit]
    record.changed_files = ChangedFiles(record.memory, path, standing)
    taught, replaces = _forget(record.plan, entry), entry.said.get("Replaces", ())
    undone = Withdrawal(f"{path} {entry.action} ", entry.note, taught, replaces, path, entry.number)
    memory_files = record.memory.withdraw_report(undone, lambda file: repo.read(f"{entry.commit}^", file))
    trailers = {"Event": "undo", "Plan": path, "Iteration": entry.number, "Undoes": entry.commit}
    record.commit(f"Undo iteration {entry.number}: {one_line(entry.text, 50)}", "", trailers, memory_files)
    return f"Undid iteration {entry.number}." + (f" {entry.action} is open again." if reopened else "")


def _reopen(plan: PlanFile, old: PlanFile, new: PlanFile, phase_id: str) -> bool:
    """Reopen what was closed between `old` and `new`, and every criterion. False if those boxes have all gone."""
    ticked = {box.key for box in new.outline.boxes if box.done} - {box.key for box in old.outline.boxes if box.done}
    waiting = {key for key, each in new.state.records.items() if each.awaiting and not old.state.peek(key).awaiting}
    reworded = {box.id: box for box in plan.outline.boxes if box.key not in new.keyed}
    found = (plan.keyed.get(key) or reworded.get(new.keyed[key].id) for key in sorted(ticked | waiting))
    parts = list(filter(None, found))
    settled = [box for box in plan.outline.criteria if box.done and box.key in plan.state.evidence]
    settled = [box for box in settled if not additions.is_missing_step(box)]
    for part in (*parts, *settled):
        plan.state.records[part.key] = BoxState()
        if isinstance(part, Box):
            plan.reopen(part)
    for phase in plan.outline.phases:
        if phase.id == phase_id:
            plan.state.spent(phase.key).closed = False
    plan.state.open, plan.state.allowance = open_actions(plan), plan.state.allowance + 1
    return bool(parts) or not ticked


def _forget(plan: PlanFile, entry: journal.Iteration) -> list[str]:
    """Take what the iteration said out of the plan. Returns its lessons and decisions that no other one shares."""
    plan.ledger.forget(entry.number)
    summary = f"Phase {entry.phase} made or changed: "  # It is written again when the phase is finished.
    plan.ledger.drop("handoffs", [text for text in plan.ledger.entries("handoffs") if text.startswith(summary)])
    said = [text for label in ("Handoff", "Decision", "Learning") for text in entry.said.get(label, ())]
    for texts in plan.state.withheld.values():
        texts[:] = [text for text in texts if not text.endswith(tuple(said))]
    plan.state.last_action = f"{entry.action} (undone)"
    standing = "\n".join([*plan.notes("handoffs"), *plan.notes("learnings")])
    return [text for label in ("Decision", "Learning") for text in entry.said.get(label, ()) if text not in standing]
