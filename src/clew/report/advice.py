"""What a person should decide next, and what they should not take on trust."""

import shlex
from collections.abc import Iterator, Sequence

from clew.journal import Iteration
from clew.loop.status import Status, Waiting
from clew.loop.task import has_actions, is_own_action, task_for
from clew.plan import Plan
from clew.plan.state import AGENT_UNAVAILABLE, CONTINUE, TASK_COMPLETE
from clew.report.model import Decision, clean
from clew.report.source import Past
from clew.text import count, one_line, some


def decisions(plan: Plan, status: Status, branch: str | None) -> list[Decision]:
    path = shlex.quote(f"./{plan.name}" if plan.name.startswith("-") else plan.name)
    run, reason = clean(f"clew run {path}{' --worktree' * bool(branch)}"), clean(status.reason)
    if status.blockers:
        return [_blocker(blocker, path, run) for blocker in status.blockers]
    if status.signal == TASK_COMPLETE:
        claimed = [box.id for box in (*status.actions, *status.criteria) if box.evidence == "claimed"]
        start = f"Start with what is only claimed: {some(claimed)}." if claimed else reason
        return [Decision("review", None, "Review the work, and merge it", start, branch and f"git merge {branch}")]
    if status.signal == CONTINUE:
        return [Decision("resume", None, "Go on with the plan" if status.iteration else "Start the plan", reason, run)]
    text = "Make an agent available" if status.signal == AGENT_UNAVAILABLE else "See to what stopped the run"
    return [Decision("unblock", None, text, reason, run)]


def _blocker(blocker: Waiting, path: str, run: str) -> Decision:
    clew, verb, *rest = blocker.remedy.split(" ", 2)
    command = " ".join([run, *rest] if verb == "run" else [clew, verb, "--plan", path, *rest])
    question = blocker.question
    if blocker.kind == "check":  # It says how to turn the work down, and that must reach this plan.
        question = question.replace("`clew tell ", f"`clew tell --plan {path} ")
    return Decision(blocker.kind, blocker.id, clean(blocker.text), clean(question), clean(command))


def risks(plan: Plan, status: Status, past: Past) -> Iterator[str]:
    boxes = [*status.actions, *status.criteria]
    standing = [one for one in past.iterations if one.commit not in past.undone]
    claimed = [*_claimed_phases(plan, standing), *(b.id for b in boxes if b.evidence == "claimed")]
    skipped = [f"Phase {phase.id}" for phase in plan.outline.phases if phase.fields.skip and not phase.boxes]
    for which, what in (
        (claimed, "Only claimed, with no check to prove the work"),
        ([b.id for b in boxes if b.state == "done" and not b.evidence], "Ticked by a person, with no evidence"),
        ([b.id for b in status.criteria if b.state in ("open", "blocked")], "Success criteria not met yet"),
        ([*skipped, *(b.id for b in boxes if b.state == "skipped")], "Skipped"),
    ):
        if which:
            yield f"{what}: {some(which, 8)}."
    if not (plan.outline.fields.gates or any(phase.fields.gates for phase in plan.outline.phases)):
        yield "The plan has no gate, so nothing checks that an action leaves the rest of the project working."
    elif plan.state.deferred:
        yield "The last action deferred the gates, so they may fail on this commit."
    if status.iteration and status.signal != TASK_COMPLETE:
        yield "The final checks have not passed yet, so later work may have broken earlier work."
    if skills := sorted({name for one in standing for name in one.skills_edited}):
        yield f"Agents edited skills that later prompts carry: {some(skills)}."
    yield from _gaps(status, past.iterations)


def _claimed_phases(plan: Plan, standing: Sequence[Iteration]) -> Iterator[str]:
    """A phase whose outcome is its action has no box, so only its iteration records the evidence."""
    evidence = {one.text: one.evidence for one in standing if one.result == "done" and one.action == one.phase}
    for phase in plan.outline.phases:
        closed = not (has_actions(phase) or is_own_action(plan, phase))
        if closed and evidence.get(one_line(clean(task_for(plan, phase).text), 200)) == "claimed":
            yield f"Phase {phase.id}"


def _gaps(status: Status, iterations: Sequence[Iteration]) -> Iterator[str]:
    unpriced = sum(one.usage.cost_usd is None and bool(one.agent) for one in iterations)
    if unpriced and status.usage.cost_usd is not None:
        yield f"The cost is too low: {count(unpriced, 'iteration')} reported none."
    if (missing := status.iteration - len(iterations)) > 0:
        yield (
            f"This history lacks {missing:,} of {count(status.iteration, 'iteration')}, as after a squash or in a "
            "shallow clone. Their time and their refused attempts are not in this report."
        )
