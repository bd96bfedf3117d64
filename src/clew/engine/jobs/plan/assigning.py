"""Turning the plan's next action into an assignment: use up its approval, run its checks first, write its prompt."""

from dataclasses import dataclass

from clew.base.events import Events
from clew.base.text import one_line, some
from clew.checks import CheckResult
from clew.engine.attempt import Assignment
from clew.engine.context import RunContext
from clew.engine.gates import Gates
from clew.engine.jobs.plan import amendments, choosing, numbers, setbacks
from clew.engine.jobs.plan.brief import Situation
from clew.engine.jobs.plan.calls import PlanCalls
from clew.engine.jobs.plan.decide import PlanRunState
from clew.engine.jobs.plan.record import PlanRecord
from clew.engine.jobs.plan.suite import SuiteKeeper
from clew.engine.jobs.plan.task import Task, approval_holder, checks_of, has_failed
from clew.plan import Box, Phase, PlanFile, texts_of
from clew.plan.state import digest_of


@dataclass
class Assigner:
    context: RunContext
    record: PlanRecord
    state: PlanRunState
    gates: Gates
    calls: PlanCalls
    suite: SuiteKeeper

    def assign(self, part: Box | Phase) -> Assignment:
        plan = self.record.plan
        task = choosing.task_within(plan, part, self.state.only, self.state.busy)
        box_state = plan.state.peek(task.key)
        if box_state.amendment:
            box_state.failure = "It asked for a change to a part of the plan that has changed since."
            amendments.forget(box_state)
        assignment = Assignment(list(task.checks), "", timeout=self.context.timeout(task.setting("timeout")))
        splitting = box_state.attempts >= task.max_attempts and setbacks.can_split(plan, task)
        role = "split" if splitting else "run" if task.run else "work"
        announce(self.context.emit, plan, task, role, len(self.state.under_way))
        if splitting:
            assignment.call = self.calls.split(task, box_state.failure)
        else:
            self._assign_work(task, assignment)
        assignment.base = self.context.workspace.branch.tree
        return assignment

    def _assign_work(self, task: Task, assignment: Assignment) -> None:
        box_state = self.record.plan.state.peek(task.key)
        assignment.approval = self._use_approval(task)
        gates = [] if self.record.plan.state.deferred else task.gates
        red_gates = self.gates.check_before_attempt(gates, assignment.timeout, is_retry=bool(box_state.attempts))
        self.suite.prepare(task.gathered("gates"))
        self._measure_first(task, assignment.timeout)
        failed = self._check_first(task, assignment.timeout)
        assignment.allow_secrets, assignment.may_edit = task.gathered("allow_secrets"), task.gathered("may_edit")
        if task.run:
            assignment.command = task.run
            return
        assignment.resume, conflict = self._work_to_resume(task, box_state.saved)
        failure = box_state.failure or (failed.describe() if failed and box_state.unmet else "")
        passing = [] if task.is_criterion or task.note else self._passing_already(task)
        situation = Situation("\n".join(filter(None, (failure, red_gates, conflict))), bool(assignment.resume), passing)
        assignment.call, assignment.rules = self.calls.work(task, situation)
        assignment.call.once = bool(assignment.approval)

    def _work_to_resume(self, task: Task, ref: str) -> tuple[str, str]:
        """A commit, and what to tell the agent if some of the saved work conflicts with what was committed since."""
        workspace, saved = self.context.workspace, (ref and self.context.repo.resolve(ref)) or ""
        if not saved or workspace.with_saved(saved):
            return saved, ""
        rest, lost = workspace.without_conflicts(saved)
        told = f"The saved changes to {some(lost)} conflict with later work, and are left out. See: git show {ref}"
        self.context.emit("notice", f"{task.id}: {told}")
        return rest, told

    def _passing_already(self, task: Task) -> list[str]:
        unproving = (checks for key, checks in task.checks.items() if not has_failed(self.record.plan, key, checks))
        return texts_of("command", *unproving)

    def _use_approval(self, task: Task) -> list[str]:
        """An approval is used up in a commit before the work starts, so that after a crash it must be given again."""
        if not (holder := approval_holder(self.record.plan.keyed[task.key])):
            return []
        box_state = self.record.plan.state.record(holder.key)
        digest, box_state.approved = box_state.approved, ""
        self.record.save(f"Start {task.id}, which a person approved")
        return [holder.key, digest]

    def _measure_first(self, task: Task, timeout: float) -> None:
        plan, context = self.record.plan, self.context
        parents = [parent for box in task.boxes for parent in box.ancestors]
        numbers.note_start(context, plan, [*plan.outline.criteria, *parents], timeout)
        for bar in numbers.bars_of(plan, task):
            result = context.baseline.number(bar.measure.command, timeout)
            if result.number is None and not (plan.state.peek(task.key).attempts or context.stop_switch.now()):
                what = "cannot prove this action" if bar.key else "does not guard this action"
                context.emit("warning", f"`{one_line(result.command, 120)}` prints no number yet, so it {what}.")

    def _check_first(self, task: Task, timeout: float) -> CheckResult | None:
        """Note whose commands fail on the last commit, since only those prove anything by passing later."""
        plan, checks, stop_switch = self.record.plan, self.context.checks, self.context.stop_switch
        stop_switch.check()
        is_retry = plan.state.peek(task.key).attempts and has_failed(plan, task.key, task.checks[task.key])
        if task.run or task.is_criterion or is_retry:
            return None
        parents = (parent for box in task.boxes for parent in box.ancestors if not plan.state.peek(parent.key).probed)
        wanted = task.checks | {parent.key: checks_of(parent) for parent in parents if parent.checks}
        checks.run_many(dict.fromkeys(task.all_checks("command"), timeout), "before")
        first_failure = None
        for key, its_checks in wanted.items():
            results = (checks.run(command, timeout, "before") for command in texts_of("command", its_checks))
            failure = next((result for result in results if not result.passed), None)
            stop_switch.check()
            box_state = plan.state.record(key)
            box_state.red, box_state.probed = digest_of(failure.command) if failure else "", key not in task.checks
            first_failure = first_failure or failure
        return first_failure


def announce(emit: Events, plan: PlanFile, task: Task, role: str, ahead: int) -> None:
    """Send the event that starts an iteration. `ahead` is how many other attempts are under way."""
    number, attempt = plan.state.iteration + ahead + 1, plan.state.peek(task.key).attempts + 1
    phase = task.phase.label if task.phase else "Success criteria"
    emit(
        "iteration", one_line(task.text, 200), iteration=number, action=task.id, phase=phase, attempt=attempt, role=role
    )
