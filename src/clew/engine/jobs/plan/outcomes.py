"""What a verdict does to the plan in memory: a tick, and the notes from its report. Nothing here commits."""

import time

from clew.base import globs
from clew.base.text import some
from clew.engine.attempt import Assignment
from clew.engine.jobs.plan import additions, listing
from clew.engine.jobs.plan.task import Task, checks_of
from clew.engine.judging.model import Judgement
from clew.memory import skills
from clew.plan import Box, PlanFile
from clew.plan.ledger import LogRow
from clew.plan.state import STRONGEST_FIRST, BoxState, Evidence
from clew.repo.journal import Iteration


def accept(plan: PlanFile, task: Task, assignment: Assignment, judgement: Judgement, entry: Iteration) -> None:
    """Tick the task's boxes, or leave them for a person's check."""
    verdict, facts = judgement
    state, changes = plan.state, facts.work.changes
    entry.said["Passed"] = [result.command for result in facts.results[:10]]
    if assignment.resume and (earlier := state.peek(task.key).summary):
        entry.said["Earlier attempts"] = [earlier]
    entry.skills_edited = sorted({name for path in changes if (name := skills.owner(path))})
    if any(check.kind == "human" for checks in task.checks.values() for check in checks):
        entry.result, state.records[task.key] = "awaiting", BoxState(awaiting=True, done_in=entry.number)
    else:
        entry.evidence = max(verdict.evidence.values(), key=STRONGEST_FIRST.index)
        state.proofs |= verdict.proofs
        proof = next(iter(verdict.proofs.values()), None)
        if entry.evidence == "verified":
            entry.proof, entry.proved_by = ("tests", proof.describe()) if proof else ("check", "")
        if proof:
            entry.said["Tests"] = [some(proof.names, 10)]
        for box in task.boxes:
            close(plan, box, verdict.evidence[box.key])
        if not task.boxes:
            state.records.pop(task.key, None)
            state.spent(task.key).closed = True
        if task.is_criterion and facts.review:
            state.reviewed_at[task.key] = entry.number
    if assignment.approval:  # The approval of a phase or a parent goes on holding for as long as nothing in it fails.
        key, digest = assignment.approval
        if key in plan.keyed and any(box.open for box in plan.keyed[key].walk()):
            state.record(key).approved = digest
    if patterns := task.gathered("for_each"):
        state.outputs += globs.select([path for path, how in changes.items() if how == "A"], patterns)
    listing.note_changes(plan, changes, task.phase.key if task.phase else "")
    state.deferred = task.defers
    state.owed = [gate for gate in dict.fromkeys([*state.owed, *task.gathered("gates")]) if gate not in facts.passed]


def close(plan: PlanFile, box: Box, evidence: Evidence | None) -> None:
    """Tick a box, and each parent that has nothing left to do or to check."""
    plan.tick(box, evidence)
    parent = box.parent
    if not parent or not parent.open or additions.is_missing_step(box):
        return
    if parent.key in plan.state.records:
        plan.state.records[parent.key].stalled = 0
    has_own_proof = checks_of(parent) or parent.run or parent.fields.measures
    if box.phase and not (has_own_proof or any(child.open for child in reversed(parent.children))):
        close(plan, parent, weakest_evidence(plan, parent))


def weakest_evidence(plan: PlanFile, parent: Box) -> Evidence | None:
    earned = [evidence for child in additions.parts_of(parent) if (evidence := plan.state.evidence.get(child.key))]
    return max(earned, key=STRONGEST_FIRST.index) if earned else None


def log(plan: PlanFile, task: Task, entry: Iteration) -> None:
    """Count an iteration, and write its report into the plan's own sections."""
    said, where = entry.said, f"Phase {entry.phase}" if entry.phase else "Criteria"
    notes = [
        *(("learnings", text) for text in said.get("Learning", ())),
        *(("learnings", f"Dead end: {text}") for text in said.get("Dead end", ())),
    ]
    if entry.result in ("done", "awaiting"):
        notes += [("handoffs", f"{where}: {text}") for text in said.get("Handoff", ())]
        notes += [("handoffs", f"{where} decided: {text}") for text in said.get("Decision", ())]
    for role, text in notes:
        plan.ledger.note(role, text, entry.number, limit=400)
    for text in said.get("Follow-up", ()):
        plan.ledger.note_follow_up(text, entry.number)
    skills_note = f"Edited the skill {', '.join(entry.skills_edited)}. " if entry.skills_edited else ""
    result, today = entry.evidence or entry.result, time.strftime("%Y-%m-%d")
    plan.ledger.log(LogRow(str(entry.number), today, entry.phase, task.label, result, skills_note + entry.note))
    plan.state.iteration, plan.state.last_action = entry.number, f"{task.label} ({result})"
    if task.phase:
        plan.state.spent(task.phase.key).iterations += 1
