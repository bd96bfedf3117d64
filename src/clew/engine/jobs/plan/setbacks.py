"""What becomes of an action whose attempt was not accepted: a retry, steps, a split, or a wait for a person."""

from collections.abc import Sequence

from clew.agents import Report
from clew.base.errors import ClewError
from clew.base.text import count, one_line, tail
from clew.engine.jobs.plan import additions, ruled_out
from clew.engine.jobs.plan.task import Task, approval_holder, has_actions
from clew.engine.judging.model import Verdict
from clew.plan import Box, Phase, PlanFile, wording
from clew.plan.state import BoxState
from clew.repo.journal import Iteration

_MAX_STEPS = 3
_MOST_HANDOFFS = 8


def remember(plan: PlanFile, task: Task, verdict: Verdict, entry: Iteration, *, resumed: bool) -> BoxState:
    """Note what the next attempt must know, and what it starts from."""
    box_state, said = plan.state.record(task.key), entry.said
    box_state.saved = box_state.sound if verdict.start_clean else entry.saved
    box_state.sound = entry.saved if verdict.is_progress else box_state.sound
    earlier = box_state.summary if resumed else ""
    summaries = " Then: ".join(dict.fromkeys(filter(None, (earlier, *said.get("Summary", ())))))
    box_state.summary = summaries if len(summaries) <= 900 else f"…{summaries[-900:]}"
    handed_on = dict.fromkeys([*box_state.handoffs, *said.get("Handoff", ()), *said.get("Decision", ())])
    box_state.handoffs = list(handed_on)[-_MOST_HANDOFFS:]
    box_state.failure = f"{verdict.reason}\n{entry.output}".strip()
    box_state.removed = bool(entry.saved) and verdict.start_clean
    return box_state


def reject(plan: PlanFile, task: Task, verdict: Verdict, *, red_before: str) -> None:
    """Count the attempt, and park the task if there should be no other.

    `red_before` is what to tell a person if the gate that failed was red before the attempt, and is empty otherwise.
    """
    box_state = plan.state.record(task.key)
    if verdict.missing:
        box_state.parked, box_state.missing = f"{verdict.reason} Install it, then run again.", verdict.missing
        box_state.red = ""
    elif red_before:
        _park(box_state, f"{verdict.reason} {red_before}")
    elif verdict.result == "blocked" or verdict.question:
        box_state.parked, box_state.failure = one_line(verdict.question or verdict.reason, 600), ""
        hold_the_rest(plan, task)
    elif verdict.is_barred and box_state.attempts:  # One more agent is told of a denial, and may do without.
        advice = "Allow that in the CLI's settings or the plan's `Access` and `Tools`, or say how to do without."
        _park(box_state, f"{one_line(verdict.reason, 450)} {advice}")
        hold_the_rest(plan, task)
    else:
        box_state.attempts += not verdict.is_progress
        _count_stall(plan, task, verdict)


def hold_the_rest(plan: PlanFile, task: Task) -> None:
    """The other boxes of a batch would only ask the same again."""
    for box in task.boxes[1:]:
        plan.state.record(box.key).held_by = task.key


def leave_to_repair(plan: PlanFile, task: Task) -> None:
    """A `Run` command has succeeded and broken something. What it wrote must outlive any attempt to repair that."""
    box_state = plan.state.record(task.key)
    box_state.has_run, box_state.sound = True, box_state.saved


def add_steps(plan: PlanFile, task: Task, steps: Sequence[str]) -> tuple[PlanFile, list[str]] | None:
    """The plan with those of these missing steps that the task may add, and their texts."""
    part = plan.keyed[task.key]
    has_no_place = isinstance(part, Phase) and has_actions(part)
    if task.is_step or task.note or task.repairs or has_no_place:
        return None
    holder = approval_holder(part)
    if not (new := additions.new_steps(part, [step for step in steps if not ruled_out.covers(plan, step, holder)])):
        return None
    try:
        longer = additions.with_missing_steps(plan, part, new)
        added = [box for box in longer.outline.boxes if box.key not in plan.keyed]
        risky = {box: ["Approval: required"] for box in added if not holder and wording.is_risky(box.text)}
        return longer.nest(risky) if risky else longer, new
    except ClewError:
        return None


def _count_stall(plan: PlanFile, task: Task, verdict: Verdict) -> None:
    """Count an iteration in which no box closed, and park the task if it has had its chances."""
    box, box_state, reason = task.boxes[0] if task.boxes else None, plan.state.record(task.key), verdict.reason
    is_split = box and box.parent and task.is_step and not additions.is_missing_step(box)
    whole = plan.state.record(box.parent.key) if is_split and box and box.parent else box_state
    whole.stalled += 1
    if len(task.boxes) > 1 and (box_state.attempts >= task.max_attempts or whole.stalled >= task.patience):
        for each in task.boxes:
            plan.state.records[each.key] = BoxState(alone=True, notes=plan.state.peek(each.key).notes)
        plan.state.record(task.key).saved = plan.state.record(task.key).sound = box_state.sound
    elif task.run:
        _park(box_state, f"{reason} Nothing will have changed for a second try. Your answer goes to an agent first.")
    elif whole.stalled >= task.patience and verdict.is_progress:
        advice = "Any answer lets it go on from there."
        _park(box_state, f"Not finished in {count(whole.stalled, 'iteration')}, though its work is kept. {advice}")
    elif whole.stalled >= task.patience:
        _park(box_state, f"No progress in {count(whole.stalled, 'iteration')}. {reason} {_diagnosis(task)}")
    elif box_state.attempts >= task.max_attempts and not can_split(plan, task):
        _park(box_state, f"Not done in {count(box_state.attempts, 'attempt')}. {reason} {_diagnosis(task)}")


def _diagnosis(task: Task) -> str:
    if task.gates and wording.writes_a_failing_test(task.text):
        return "If it is meant to leave a gate failing until a later step, add `Gate: defer` under it."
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
    is_single = len(task.boxes) == 1 and not additions.parts_of(task.boxes[0])
    return is_single and not (task.is_step or task.run or task.repairs or task.note or plan.state.peek(task.key).split)


def split(plan: PlanFile, task: Task, report: Report, entry: Iteration) -> PlanFile | None:
    """The plan with the report's steps under the task's box. With fewer than two steps, the task is parked instead."""
    steps = list(dict.fromkeys(filter(None, map(additions.as_box_text, report.steps))))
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
    box_state.unmet = task.is_criterion
    entry.said["Reason"] = [f"Too broad for one iteration, so it is now {len(steps)} steps."]
    plan = plan.nest({task.boxes[0]: [f"[ ] {step}" for step in steps]})
    if box_state.sound:
        first = plan.state.record(_steps_of(plan, task)[0].key)
        first.saved = first.sound = box_state.sound
        first.summary, first.handoffs = box_state.summary, box_state.handoffs
        first.failure = "The action that this is a step of was begun, and proved too much for one iteration."
    box_state.saved = box_state.sound = ""
    return plan


def _steps_of(plan: PlanFile, task: Task) -> list[Box]:
    box = plan.keyed[task.key]
    assert isinstance(box, Box)
    return additions.parts_of(box)
