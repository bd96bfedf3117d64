"""A report's "Next decision" and "Remaining risk" sections."""

from collections.abc import Iterator, Sequence

from clew.base.signals import AGENT_UNAVAILABLE, CONTINUE, TASK_COMPLETE
from clew.base.text import count, one_line, some
from clew.engine.jobs.plan.additions import is_found, is_missing_step
from clew.engine.jobs.plan.past import PlanHistory
from clew.engine.jobs.plan.status import Status, Waiting
from clew.engine.jobs.plan.task import has_actions, is_own_action, task_for
from clew.plan import PlanFile
from clew.plan.fields import NO_SUITE
from clew.plan.spans import span
from clew.repo.hints import as_argument
from clew.repo.journal import Iteration
from clew.report.model import Decision, clean

_MOST_UNREAD = 5


def decisions(plan: PlanFile, status: Status, merge: str | None) -> list[Decision]:
    """What a person should do next. `merge` is the merge command, if `--worktree` left the work on a branch."""
    path, run, reason = as_argument(plan.name), run_command(plan, merge), clean(status.reason)
    if status.blockers:
        return [_blocker(blocker, path, run) for blocker in status.blockers]
    if status.signal == TASK_COMPLETE:
        claimed = [box.id for box in (*status.actions, *status.criteria) if box.evidence == "claimed"]
        start = f"Start with what the agent claimed and no check proved: {some(claimed)}." if claimed else reason
        return [Decision("review", None, "Review the work, and merge it", start, merge)]
    if status.signal == CONTINUE:
        return [Decision("resume", None, "Continue the plan" if status.iteration else "Start the plan", reason, run)]
    text = "Make an agent available" if status.signal == AGENT_UNAVAILABLE else "Fix what stopped the run"
    return [Decision("unblock", None, text, reason, run)]


def after_an_answer(run: str | None) -> Decision:
    return Decision("resume", None, "Run it again", "Your answer is kept, and its next run applies it.", run)


def run_command(plan: PlanFile, merge: str | None) -> str:
    return clean(f"clew run {as_argument(plan.name)}{' --worktree' if merge else ''}")


def _blocker(blocker: Waiting, path: str, run: str) -> Decision:
    question, command = blocker.question_about(path), blocker.command(path, run)
    diff = clean(blocker.amendment["diff"]) if blocker.amendment else None
    return Decision(blocker.kind, blocker.id, clean(blocker.text), clean(question), clean(command), diff)


def risks(plan: PlanFile, status: Status, past: PlanHistory, unapproved: Sequence[str]) -> Iterator[str]:
    """Reasons not to take the work on trust, one sentence each."""
    boxes = [*status.actions, *status.criteria]
    not_undone = [one for one in past.iterations if one.commit not in past.undone]
    claimed = [*_claimed_phases(plan, not_undone), *(b.id for b in boxes if b.evidence == "claimed")]
    without_evidence = [box for box in boxes if box.state == "done" and not box.evidence]
    skipped = [f"Phase {phase.id}" for phase in plan.outline.phases if phase.fields.skip and not phase.boxes]
    for which, what in (
        (unapproved, "In the files, but turned down by a person or still waiting for their check"),
        (claimed, "Only claimed, with no check to prove the work"),
        ([b.id for b in without_evidence if not b.outdated], "Ticked by a person, with no evidence"),
        ([b.id for b in without_evidence if b.outdated], "Left without evidence by a later edit to the check"),
        ([b.id for b in status.criteria if b.state in ("open", "blocked")], "Success criteria not met yet"),
        ([*skipped, *(b.id for b in boxes if b.state == "skipped")], "Skipped"),
    ):
        if which:
            yield f"{what}: {some(which, 8)}."
    yield from _about_what_was_not_read(plan)
    yield from _about_tests(plan)
    yield from _about_additions(plan)
    has_gates = plan.outline.fields.gates or any(phase.fields.gates for phase in plan.outline.phases)
    if not (has_gates or plan.state.suite):
        if status.iteration or plan.outline.fields.suite == NO_SUITE:  # Until a run, nothing has looked for a suite.
            yield "The plan has no gate and no suite ran, so nothing checks that the rest of the project still works."
    elif plan.state.red:
        yield f"Failing since the run began, so not enforced: the gate {some([span(g) for g in plan.state.red])}."
    elif plan.state.deferred:
        yield "The last action deferred the gates, so they may fail on this commit."
    if status.iteration and status.signal != TASK_COMPLETE:
        yield "The final checks have not passed yet, so later work may have broken earlier work."
    if doubted := [one.action for one in not_undone if one.result == "done" and "Doubt" in one.said]:
        yield f"May have weakened a test or a check, which a reviewer allowed: {some(doubted, 8)}. See `clew log`."
    if ignored := [text for one in not_undone for text in one.said.get("Ignored", ())]:
        yield f"Agents wrote files that git ignores, and that no commit holds: {some(list(dict.fromkeys(ignored)))}."
    if skills := sorted({name for one in not_undone for name in one.skills_edited}):
        yield f"Agents edited skills that go into later prompts: {some(skills)}."
    yield from _gaps(status, past.iterations)


def _about_what_was_not_read(plan: PlanFile) -> Iterator[str]:
    unread = dict.fromkeys(text for key, texts in plan.state.unread.items() if key in plan.keyed for text in texts)
    yield from (f"The work was done without this. {text}" for text in list(unread)[:_MOST_UNREAD])
    if len(unread) > _MOST_UNREAD:
        yield f"The plan's State section names {len(unread) - _MOST_UNREAD:,} more that could not be read."


def _about_additions(plan: PlanFile) -> Iterator[str]:
    state = plan.state
    if state.inspection == "unanswered":
        yield f"The inspection gave no answer, so nothing has tried the work as a whole. {state.inspection_note}"
    elif state.inspection == "failed":
        yield f"The last inspection did not pass the work. {state.inspection_note}"
    if added := [box.id for box in plan.outline.actions if is_missing_step(box) or is_found(box.phase)]:
        yield f"Added to the plan during the run, and not by a person: {some(added, 8)}."


def _about_tests(plan: PlanFile) -> Iterator[str]:
    state = plan.state
    if state.owed_tests:
        yield f"Left failing by an action, and still owed: {some([span(name) for name in state.owed_tests], 3)}."
    by_new_tests = {key for key, proof in state.proofs.items() if not proof.owed}
    if ids := [box.id for box in plan.outline.actions if box.done and box.key in by_new_tests]:
        yield f"Verified by tests that the agent wrote itself, which may not test all that was asked: {some(ids, 8)}."


def _claimed_phases(plan: PlanFile, not_undone: Sequence[Iteration]) -> Iterator[str]:
    """Phases with no actions that were only claimed. They have no box, so only an iteration records their evidence."""
    evidence = {one.text: one.evidence for one in not_undone if one.result == "done" and one.action == one.phase}
    for phase in plan.outline.phases:
        closed = not (has_actions(phase) or is_own_action(plan, phase))
        if closed and evidence.get(one_line(clean(task_for(plan, phase).text), 200)) == "claimed":
            yield f"Phase {phase.id}"


def _gaps(status: Status, iterations: Sequence[Iteration]) -> Iterator[str]:
    """What is missing from the report's own figures."""
    unpriced = sum(one.usage.cost_usd is None and bool(one.agent) for one in iterations)
    if unpriced and status.usage.cost_usd is not None:
        yield f"The real cost is higher than shown: {count(unpriced, 'iteration')} reported no cost."
    if (missing := status.iteration - len(iterations)) > 0:
        yield (
            f"This history lacks {missing:,} of {count(status.iteration, 'iteration')}, probably because of a "
            "squash or a shallow clone. Their time and their refused attempts are not in this report."
        )
