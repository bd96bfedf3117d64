"""What a verdict does to the plan in memory: a tick, a retry, a split, or a parked action. Nothing here commits."""

import time

from clew.agents import Report
from clew.base import globs
from clew.base.text import count, one_line, some, tail
from clew.engine.attempt import Assignment
from clew.engine.jobs.plan.task import Task, checks_of
from clew.engine.judging.model import Judgement, Verdict
from clew.memory import skills
from clew.plan import Box, Phase, PlanFile
from clew.plan.escaping import escaped
from clew.plan.ledger import LogRow
from clew.plan.state import STRONGEST_FIRST, BoxState, Evidence
from clew.repo.journal import Iteration

_MAX_STEPS = 3


def accept(plan: PlanFile, task: Task, assignment: Assignment, judgement: Judgement, entry: Iteration) -> None:
    """Tick the task's boxes, or leave them for a person's check."""
    verdict, facts = judgement
    state, changes = plan.state, facts.work.changes
    entry.said["Passed"] = [result.command for result in facts.results[:10]]
    if assignment.resume and (earlier := state.peek(task.key).summary):
        entry.said["Earlier attempts"] = [earlier]
    entry.skills_edited = sorted({name for path in changes if (name := skills.owner(path))})
    if any(check.kind == "human" for checks in task.checks.values() for check in checks):
        entry.result, state.records[task.key] = "awaiting", BoxState(awaiting=True)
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
    state.deferred = task.defers
    state.owed = [gate for gate in dict.fromkeys([*state.owed, *task.gathered("gates")]) if gate not in facts.passed]


def close(plan: PlanFile, box: Box, evidence: Evidence | None) -> None:
    """Tick a box, and each parent that has nothing left to do or to check."""
    plan.tick(box, evidence)
    parent = box.parent
    if not parent or not parent.open:
        return
    if parent.key in plan.state.records:
        plan.state.records[parent.key].stalled = 0
    has_own_proof = checks_of(parent) or parent.run or parent.fields.measures
    if box.phase and not (has_own_proof or any(child.open for child in reversed(parent.children))):
        close(plan, parent, weakest_evidence(plan, parent))


def weakest_evidence(plan: PlanFile, parent: Box) -> Evidence | None:
    earned = [evidence for child in parent.children if (evidence := plan.state.evidence.get(child.key))]
    return max(earned, key=STRONGEST_FIRST.index) if earned else None


def reject(plan: PlanFile, task: Task, verdict: Verdict, entry: Iteration, *, resumed: bool, red_before: str) -> None:
    """Note what the next attempt must know, and park the task if there should be none.

    `red_before` is what to tell a person if the gate that failed was red before the attempt, and is empty otherwise.
    """
    box_state = plan.state.record(task.key)
    box_state.saved = "" if verdict.start_clean else entry.saved
    earlier = box_state.summary if resumed else ""
    summaries = dict.fromkeys(filter(None, (earlier, *entry.said.get("Summary", ()))))
    box_state.summary = one_line(" Then: ".join(summaries), 600) if box_state.saved else ""
    box_state.failure = f"{verdict.reason}\n{entry.output}".strip()
    if verdict.missing:
        box_state.parked, box_state.missing = f"{verdict.reason} Install it, then run again.", verdict.missing
        box_state.red = ""
    elif red_before:
        _park(box_state, f"{verdict.reason} {red_before}")
    elif verdict.result == "blocked":
        box_state.parked, box_state.failure = one_line(verdict.reason, 600), ""
    else:
        box_state.attempts += 1
        _count_stall(plan, task, verdict.reason)


def _count_stall(plan: PlanFile, task: Task, reason: str) -> None:
    """Count an iteration in which no box closed, and park the task if it has had its chances."""
    box, box_state = task.boxes[0] if task.boxes else None, plan.state.record(task.key)
    whole = plan.state.record(box.parent.key) if box and box.parent and task.is_step else box_state
    whole.stalled += 1
    if len(task.boxes) > 1 and (box_state.attempts >= task.max_attempts or whole.stalled >= task.patience):
        for each in task.boxes:
            plan.state.records[each.key] = BoxState(alone=True, notes=plan.state.peek(each.key).notes)
    elif task.run:
        _park(box_state, f"{reason} Nothing will have changed for a second try.")
    elif whole.stalled >= task.patience:
        _park(box_state, f"No progress in {count(whole.stalled, 'iteration')}. {reason} {_diagnosis(task)}")
    elif box_state.attempts >= task.max_attempts and not can_split(plan, task):
        _park(box_state, f"Not done in {count(box_state.attempts, 'attempt')}. {reason} {_diagnosis(task)}")


def _diagnosis(task: Task) -> str:
    if any(task.checks.values()) or any(box.fields.measures for box in task.boxes):
        return "The action may be too broad for one iteration, or its check may ask for something that it does not say."
    return "The action may be too broad for one iteration, and it has no check of its own."


def _park(box_state: BoxState, question: str) -> None:
    box_state.parked, box_state.failure = one_line(question, 600), tail(box_state.failure, 1_000)


def unpark(plan: PlanFile, part: Box | Phase | None) -> list[str]:
    """Give what is parked in this part, or in the whole plan, its attempts back. Returns the keys that were parked."""
    records = plan.state.records
    keys = list(records) if part is None else dict.fromkeys([part.key, *(box.key for box in part.walk())])
    parked = [key for key in keys if plan.state.peek(key).parked]
    for key in parked:
        box_state, box = records[key], plan.keyed.get(key)
        box_state.parked = box_state.missing = ""
        box_state.attempts = box_state.stalled = 0
        box_state.split = box_state.split and not box_state.unmet  # Its steps are spent, so now it is tried whole.
        if isinstance(box, Box) and box.parent:
            plan.state.record(box.parent.key).stalled = 0
    return parked


def can_split(plan: PlanFile, task: Task) -> bool:
    is_single = len(task.boxes) == 1 and not task.boxes[0].children
    return is_single and not (task.is_step or task.run or task.note or plan.state.peek(task.key).split)


def split(plan: PlanFile, task: Task, report: Report, entry: Iteration) -> PlanFile | None:
    """The plan with the report's steps under the task's box. With fewer than two steps, the task is parked instead."""
    steps = list(dict.fromkeys(filter(None, (escaped(step) for step in report.steps))))
    box_state = plan.state.record(task.key)
    box_state.stalled += 1
    if len(steps) < 2:
        why, last = " ".join(report.questions) or _diagnosis(task), box_state.failure.partition("\n")[0]
        _park(box_state, f"Not done in {count(box_state.attempts, 'attempt')}, and not split. {last} {why}")
        entry.result, entry.said["Reason"] = "blocked", ["It could not be split into smaller steps."]
        return None
    if len(steps) > _MAX_STEPS:
        steps = [*steps[: _MAX_STEPS - 1], "; then ".join(steps[_MAX_STEPS - 1 :])]
    box_state.split = box_state.probed = True
    box_state.saved, box_state.unmet = "", task.is_criterion
    entry.said["Reason"] = [f"Too broad for one iteration, so it is now {len(steps)} steps."]
    return plan.nest({task.boxes[0]: [f"[ ] {step}" for step in steps]})


def log(plan: PlanFile, task: Task, entry: Iteration) -> None:
    """Count an iteration, and write its report into the plan's own sections."""
    said, where = entry.said, f"Phase {entry.phase}" if entry.phase else "Criteria"
    notes = [
        *(("learnings", text) for text in said.get("Learning", ())),
        *(("learnings", f"Dead end: {text}") for text in said.get("Dead end", ())),
        *(("follow-ups", text) for text in said.get("Follow-up", ())),
    ]
    if entry.result in ("done", "awaiting"):
        notes += [("handoffs", f"{where}: {text}") for text in said.get("Handoff", ())]
        notes += [("handoffs", f"{where} decided: {text}") for text in said.get("Decision", ())]
    for role, text in notes:
        plan.ledger.note(role, text, entry.number, limit=400)
    skills_note = f"Edited the skill {', '.join(entry.skills_edited)}. " if entry.skills_edited else ""
    result, today = entry.evidence or entry.result, time.strftime("%Y-%m-%d")
    plan.ledger.log(LogRow(str(entry.number), today, entry.phase, task.label, result, skills_note + entry.note))
    plan.state.iteration, plan.state.last_action = entry.number, f"{task.label} ({result})"
    if task.phase:
        plan.state.spent(task.phase.key).iterations += 1
