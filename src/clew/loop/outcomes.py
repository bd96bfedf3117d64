"""What a verdict does to the plan: a tick, a retry, a split, or a parked action."""

import time

from clew import globs, skills
from clew.agents import Report
from clew.git import history
from clew.loop import filing
from clew.loop.attempt import Attempt
from clew.loop.bench import Bench
from clew.loop.judge import Judge, Verdict
from clew.loop.session import Session
from clew.loop.task import Task, checks_of
from clew.plan import Box, Plan
from clew.plan.inline import inert
from clew.plan.state import STRONGEST_FIRST, Evidence, Record
from clew.text import count, one_line, path_slug, tail
from clew.workspace.tree import way_back

_MAX_STEPS = 3


def attempts_of(plan: str) -> str:
    """The folder of refs that holds a plan's unaccepted work."""
    return f"refs/clew/attempts/{path_slug(plan)}"


def accept(session: Session, judge: Judge, attempt: Attempt, verdict: Verdict) -> None:
    plan, task = session.plan, judge.task
    entry = filing.entry_for(session, task, attempt, "awaiting" if task.all_checks("human") else "done")
    entry.said["Passed"] = [result.command for result in judge.results[:10]]
    entry.skills_edited = sorted({name for path in judge.work.changes if (name := skills.owner(path))})
    if entry.result == "awaiting":
        plan.state.records[task.key] = Record(awaiting=True)
    else:
        entry.evidence = max(verdict.evidence.values(), key=STRONGEST_FIRST.index)
        for box in task.boxes:
            close(plan, box, verdict.evidence[box.key])
        if not task.boxes:
            plan.state.records.pop(task.key, None)
            plan.state.spent(task.key).closed = True
        if task.is_criterion and judge.review:
            plan.state.reviewed_at[task.key] = entry.number
    _return_approval(plan, attempt)
    _note_outputs(plan, task, [path for path, how in judge.work.changes.items() if how == "A"])
    plan.state.deferred = task.defers
    passed = {result.command for result in judge.results if result.passed}
    plan.state.owed = [
        gate for gate in dict.fromkeys([*plan.state.owed, *task.gathered("gates")]) if gate not in passed
    ]
    session.red_gates -= passed
    session.red_before -= passed
    session.history.parked_in_a_row = 0
    session.note_files(list(judge.work.changes), entry.phase)
    filing.commit(session, task, attempt, entry, judge)


def close(plan: Plan, box: Box, evidence: Evidence | None) -> None:
    """Tick a box, and each parent that has nothing left to do or to check."""
    plan.tick(box, evidence)
    parent = box.parent
    if not parent or not parent.open:
        return
    if parent.key in plan.state.records:
        plan.state.records[parent.key].stalled = 0
    if box.phase and not (checks_of(parent) or parent.run or any(child.open for child in reversed(parent.children))):
        close(plan, parent, weakest_evidence(plan, parent))


def weakest_evidence(plan: Plan, parent: Box) -> Evidence | None:
    earned = [evidence for child in parent.children if (evidence := plan.state.evidence.get(child.key))]
    return max(earned, key=STRONGEST_FIRST.index) if earned else None


def _return_approval(plan: Plan, attempt: Attempt) -> None:
    """An approval of a phase or a parent goes on holding for as long as nothing in it fails."""
    if attempt.assignment.approval:
        key, digest = attempt.assignment.approval
        if key in plan.keyed and any(box.open for box in plan.keyed[key].walk()):
            plan.state.record(key).approved = digest


def _note_outputs(plan: Plan, task: Task, added: list[str]) -> None:
    if patterns := task.gathered("for_each"):
        plan.state.outputs += globs.select(added, patterns)


def reject(session: Session, judge: Judge, attempt: Attempt, verdict: Verdict) -> None:
    plan, task = session.plan, judge.task
    entry = filing.entry_for(session, task, attempt, verdict.result)
    entry.said = {"Reason": [verdict.reason], **entry.said}
    entry.output = tail(verdict.output, 4_000)
    entry.saved = _put_away(session, f"{task.id}, attempt {entry.attempt}", bool(judge.work.changes))
    record = plan.state.record(task.key)
    record.saved = "" if verdict.start_clean else entry.saved
    record.failure = f"{verdict.reason}\n{entry.output}".strip()
    if verdict.missing:
        record.parked, record.missing = f"{verdict.reason} Install it, then run again.", verdict.missing
        record.red = ""
    elif verdict.result == "failed" and judge.results and judge.results[-1].command in session.red_before:
        _park(session, task, f"{verdict.reason} It failed before this phase began, too. Mend it, or use --allow-red.")
    elif verdict.result == "blocked":
        record.parked, record.failure = one_line(verdict.reason, 600), ""
    else:
        record.attempts += 1
        _stall(session, task, verdict.reason)
    filing.commit(session, task, attempt, entry, judge)


def _stall(session: Session, task: Task, reason: str) -> None:
    """Count an iteration in which no box closed, and park the action if it has had its chances."""
    plan, box = session.plan, task.boxes[0] if task.boxes else None
    record = plan.state.record(task.key)
    root = plan.state.record(box.parent.key) if box and box.parent and task.is_step else record
    root.stalled += 1
    if len(task.boxes) > 1 and (record.attempts >= task.max_attempts or root.stalled >= task.patience):
        for each in task.boxes:
            plan.state.records[each.key] = Record(alone=True, notes=plan.state.peek(each.key).notes)
        session.emit("notice", f"{task.id} failed together, so each will be tried alone.")
    elif task.run:
        _park(session, task, f"{reason} Nothing will have changed for a second try.")
    elif root.stalled >= task.patience:
        _park(session, task, f"No progress in {count(root.stalled, 'iteration')}. {reason} {_diagnosis(task)}")
    elif record.attempts >= task.max_attempts and not can_split(plan, task):
        _park(session, task, f"Not done in {count(record.attempts, 'attempt')}. {reason} {_diagnosis(task)}")


def can_split(plan: Plan, task: Task) -> bool:
    whole = len(task.boxes) == 1 and not task.boxes[0].children
    return whole and not (task.is_step or task.run or task.note or plan.state.peek(task.key).split)


def _diagnosis(task: Task) -> str:
    if any(task.checks.values()):
        return "The action may be too broad for one iteration, or its check may ask for something that it does not say."
    return "The action may be too broad for one iteration, and there is no way to verify it."


def _park(session: Session, task: Task, question: str) -> None:
    record = session.plan.state.record(task.key)
    record.parked, record.failure = one_line(question, 600), tail(record.failure, 1_000)
    session.history.parked_in_a_row += 1


def split(session: Session, task: Task, attempt: Attempt) -> None:
    report = attempt.reply.report if attempt.reply else Report()
    entry = filing.entry_for(session, task, attempt, "split")
    entry.saved = _put_away(session, f"the split of {task.id}", bool(attempt.work.changes))
    steps = list(dict.fromkeys(filter(None, (inert(step) for step in report.steps))))
    record = session.plan.state.record(task.key)
    record.stalled += 1
    if len(steps) < 2:
        why = " ".join(report.questions) or _diagnosis(task)
        last = record.failure.partition("\n")[0]
        _park(session, task, f"Not done in {count(record.attempts, 'attempt')}, and not split. {last} {why}")
        entry.result, entry.said["Reason"] = "blocked", ["It could not be split into smaller steps."]
    else:
        steps[_MAX_STEPS - 1 :] = ["; then ".join(steps[_MAX_STEPS - 1 :])] * (len(steps) >= _MAX_STEPS)
        record.split, record.probed, record.saved, record.unmet = True, True, "", task.is_criterion
        session.replace(session.plan.nest({task.boxes[0]: [f"[ ] {step}" for step in steps]}))
        entry.said["Reason"] = [f"Too broad for one iteration, so it is now {len(steps)} steps."]
    filing.commit(session, task, attempt, entry)


def suspend(session: Session, task: Task, attempt: Attempt) -> None:
    """The run is ending in mid-iteration. Keep the work for the next run, and count nothing."""
    if saved := _put_away(session, f"{task.id}, cut off", bool(attempt.work.changes)):
        if attempt.assignment.role != "split":
            record = session.plan.state.record(task.key)
            record.saved, record.failure = saved, record.failure or "It was cut off before it could finish."
            session.remark(f"Save the unfinished work on {task.id}")
        session.emit(
            "notice", f"The unfinished work on {task.id} is saved, and the next run starts from it. {way_back(saved)}"
        )


def try_again(session: Session, attempt: Attempt, why: str) -> None:
    """The branch moved under an attempt. That is nobody's failure, so it costs no attempt."""
    workspace, key = session.bench.workspace, attempt.assignment.keys[0]
    name = session.plan.keyed[key].id if key in session.plan.keyed else "An action"
    if attempt.ref:
        saved = f"{attempts_of(session.path)}/overtaken-{time.time_ns():x}"
        session.bench.repo.git("update-ref", saved, attempt.ref)
        workspace.restore()
    else:
        saved = _put_away(session, name, bool(attempt.work.changes))
    workspace.land()
    session.history.overtaken.add(key)
    text = f"{name} will be taken up afresh. {why} {way_back(saved) if saved else ''}"
    session.emit(
        "result",
        text.strip(),
        action=attempt.assignment.call.action if attempt.assignment.call else name,
        result="overtaken",
    )


def _put_away(session: Session, what: str, has_work: bool) -> str:
    return put_away(session.bench, session.path, session.plan.state.iteration + 1, what, has_work)


def put_away(bench: Bench, plan: str, iteration: int, what: str, has_work: bool) -> str:
    """Save the staged work and restore the files. Returns the ref, if there was any work."""
    name, ref = f"{attempts_of(plan)}/{iteration}", ""
    if has_work:
        ref = bench.workspace.save(name, history.message(f"Work on {what}, not accepted", "", {}))
    bench.workspace.restore()
    bench.checks.forget()
    return ref
