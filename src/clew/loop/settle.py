"""Checking finished work as a whole: a parent, a phase, and the plan. None of this is an iteration."""

from collections.abc import Iterable

from clew.checks import Result
from clew.loop import brief, outcomes, review
from clew.loop.halting import Halt
from clew.loop.session import Session
from clew.loop.status import upcoming
from clew.loop.task import Task, has_failed, is_step, mark_of, task_for
from clew.plan import Box, Phase
from clew.plan.state import BLOCKED_NEED_HUMAN, Evidence
from clew.text import one_line, some, tail


def close(session: Session, part: Box | Phase) -> None:
    session.begin()
    if isinstance(part, Box):
        _close_parent(session, part)
    elif not _recheck(session, part.walk()) and _holds(session, task_for(session.plan, part)):
        close_phase(session, part)
    if upcoming(session.plan):  # Otherwise the final checks come next, and one commit will do for both.
        session.save()


def close_phase(session: Session, phase: Phase) -> None:
    plan = session.plan
    plan.state.spent(phase.key).closed = True
    plan.state.records.pop(phase.key, None)
    if files := [path for path, where in session.changed_files.items() if where == phase.id]:
        plan.ledger.note(
            "handoffs", f"Phase {phase.id} made or changed: {some(files, 12)}", plan.state.iteration, limit=700
        )
    session.remark(f"Finish {phase.label}")
    session.emit("notice", f"{phase.label} is finished.")


def _close_parent(session: Session, box: Box) -> None:
    plan, task = session.plan, task_for(session.plan, box, [box])
    record = plan.state.peek(box.key)
    red, was_split = has_failed(plan, box.key, box.checks) or task.is_criterion, record.split
    if _holds(session, task):
        evidence: Evidence | None = outcomes.weakest_evidence(plan, box)
        evidence = "reviewed" if _needs_reviewer(task) else evidence
        outcomes.close(plan, box, "verified" if red and task.all_checks("command") else evidence)
        session.remark(f"Close {one_line(task.label, 64)}")
        if task.is_criterion:
            plan.state.reviewed_at[box.key] = plan.state.iteration
    elif was_split and (record := plan.state.record(box.key)).unmet and not record.parked:
        record.parked = f"Its steps are done, but splitting it did not help. {record.failure.partition(chr(10))[0]}"
        session.history.parked_in_a_row += 1


def finish(session: Session) -> None:
    """Run every command check again on the final files, and settle each criterion."""
    plan, outline = session.plan, session.plan.outline
    session.begin()
    faults = _recheck(session, outline.actions)
    for phase in outline.phases:
        if not phase.fields.skip and not faults:
            faults = not _commands_pass(session, task_for(plan, phase))
            plan.state.spent(phase.key).closed &= not faults
    if not faults:
        _final_gates(session)
        _settle_criteria(session)
    session.history.settled = upcoming(plan) is None
    if not session.history.settled:
        session.save()


def _final_gates(session: Session) -> None:
    owed = [gate for gate in session.plan.state.owed if gate in session.relied_on()]
    for gate in dict.fromkeys([*session.plan.outline.fields.gates, *owed]):
        if not (result := _run(session, gate, session.plan.outline.fields.timeout)).passed:
            session.emit("warning", tail(result.describe(), 2_000))
            how = "has never passed" if gate in session.red_gates else "fails on the final files"
            raise Halt(
                BLOCKED_NEED_HUMAN, f"The gate `{one_line(gate, 120)}` {how}. Mend it, or add an action that does."
            )


def _settle_criteria(session: Session) -> None:
    """Commands first: while one of those fails there will be more work, and a review now would be wasted."""
    plan, state = session.plan, session.plan.state
    criteria = [
        box
        for box in plan.outline.criteria
        if not (box.skip or state.peek(box.key).parked or _in_a_split(session, box))
    ]
    tasks = [task_for(plan, box, [box]) for box in criteria]
    if [task for task in tasks if not _commands_pass(session, task)]:
        return
    for task in reversed(tasks):  # A nested criterion comes after its parent, and closes before it.
        box = task.boxes[0]
        fresh = state.reviewed_at.get(box.key, state.iteration) == state.iteration
        if (box.done and fresh) or state.peek(box.key).awaiting or any(child.open for child in box.children):
            continue
        if _holds(session, task):
            reviewed = _needs_reviewer(task)
            evidence: Evidence | None = "verified" if task.all_checks("command") else "reviewed" if reviewed else None
            plan.tick(box, evidence or outcomes.weakest_evidence(plan, box))
            state.reviewed_at |= {box.key: state.iteration} if reviewed else {}
            session.remark(f"Settle {one_line(task.label, 64)}")


def _in_a_split(session: Session, box: Box) -> bool:
    """The steps of a split criterion are work to do, not criteria to settle."""
    return is_step(session.plan, box) or (
        box.parent is not None and session.plan.state.evidence.get(box.key) == "claimed"
    )


def _needs_reviewer(task: Task) -> bool:
    unchecked = task.is_criterion and not any(task.checks.values()) and not task.boxes[0].children
    return bool(task.all_checks("prose")) or unchecked


def _holds(session: Session, task: Task) -> bool:
    """Whether all its checks pass. If not, it is marked as the next action, or as waiting for a person."""
    if not _commands_pass(session, task):
        return False
    if _needs_reviewer(task):
        prompt = review.prompt(
            brief.job(session, task.phase), _asked(session, task), task.all_checks("prose"), None, ""
        )
        opinion = review.review(session.bench, brief.call_for(session, task, "review", prompt))
        if not opinion.passed:
            _found_wanting(session, task, f"The reviewer did not pass it.\n{opinion.objections}")
            return False
    if task.all_checks("human") and not (task.boxes and task.boxes[0].done):
        session.plan.state.record(task.key).awaiting = True
        session.remark(f"Ask a person to check {task.id}")
        return False
    return True


def _asked(session: Session, task: Task) -> str:
    if task.phase and not task.boxes:
        return f"{task.phase.label} is finished. {task.phase.fields.outcome or ''}"
    return brief.action(session, task).replace("Make this true:", "That this is true:", 1)


def _recheck(session: Session, boxes: Iterable[Box]) -> bool:
    """Reopen the done boxes whose commands no longer pass, and say whether there were any."""
    done = [box for box in boxes if box.done and not box.skip and any(c.kind == "command" for c in box.checks)]
    tasks = [task_for(session.plan, box, [box]) for box in done]
    timeouts = {c: session.bench.timeout(task.setting("timeout")) for task in tasks for c in _commands(task)}
    session.bench.checks.run_many(timeouts, "recheck")
    return bool([task for task in tasks if not _commands_pass(session, task)])


def _commands(task: Task) -> list[str]:
    done = bool(task.boxes) and task.boxes[0].done
    return [check.text for check in task.checks[task.key] if check.kind == "command" and not (check.once and done)]


def _commands_pass(session: Session, task: Task) -> bool:
    for command in _commands(task):
        if not (result := _run(session, command, task.setting("timeout"))).passed:
            if result.missing:
                cause = f"`{result.missing}` is not installed, so the check of {task.id} cannot run."
                raise Halt(BLOCKED_NEED_HUMAN, f"{cause} Install it, then run again.")
            _found_wanting(
                session,
                task,
                f"The check `{one_line(command, 120)}` fails.\n{tail(result.describe(), 3_000)}",
                red=mark_of(command),
            )
            return False
    return True


def _found_wanting(session: Session, task: Task, failure: str, red: str = "") -> None:
    plan, reason = session.plan, failure.partition("\n")[0]
    was_done = bool(task.boxes) and task.boxes[0].done
    if was_done:
        plan.reopen(task.boxes[0])
        failure = f"This was done earlier, and no longer holds. {failure}"
    record = plan.state.record(task.key)
    record.unmet, record.red, record.failure, record.awaiting = True, red, failure, False
    times = session.history.reopened[task.key] = session.history.reopened.get(task.key, 0) + 1
    if times > task.max_attempts:
        record.parked = f"It keeps coming undone, so it may contradict another part of the plan. {reason}"
    session.remark(f"{'Reopen' if was_done else 'Take up'} {one_line(task.label, 64)}")
    session.emit("notice", f"{task.id} {'is open again' if was_done else 'does not hold yet'}. {reason}")


def _run(session: Session, command: str, timeout: float | None) -> Result:
    result = session.bench.checks.run(command, session.bench.timeout(timeout), "recheck")
    session.bench.brake.check()
    return result
