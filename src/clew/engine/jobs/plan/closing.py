"""Checking finished work as a whole: a parent, a phase, and at last the plan. None of this is an iteration."""

from collections.abc import Iterable
from dataclasses import dataclass

from clew.base.signals import BLOCKED_NEED_HUMAN
from clew.base.stopping import Halt
from clew.base.text import one_line, some, tail
from clew.checks import comparing
from clew.engine.context import RunContext
from clew.engine.gates import Gates
from clew.engine.jobs.plan import additions, numbers, outcomes
from clew.engine.jobs.plan.calls import PlanCalls
from clew.engine.jobs.plan.decide import PlanRunState
from clew.engine.jobs.plan.record import PlanRecord
from clew.engine.jobs.plan.status import upcoming
from clew.engine.jobs.plan.suite import SuiteKeeper
from clew.engine.jobs.plan.task import Task, has_failed, is_step, needs_reviewer, task_for
from clew.engine.judging import review
from clew.plan import Box, Phase, PlanFile
from clew.plan.state import Evidence, digest_of


@dataclass
class Closer:
    context: RunContext
    record: PlanRecord
    state: PlanRunState
    gates: Gates
    calls: PlanCalls
    suite: SuiteKeeper

    def close(self, part: Box | Phase) -> None:
        """All that is inside this parent or phase is done. Close it, unless a check shows that there is more to do."""
        with self.context.workspace.in_flight():
            if isinstance(part, Box):
                self._close_parent(part)
            elif self._still_hold(part.walk()) and self._holds(task_for(self.record.plan, part)):
                close_phase(self.record, part)
                self.context.emit("notice", f"{part.label} is finished.")
        if upcoming(self.record.plan):  # Otherwise the final checks come next, and one commit will do for both.
            self.record.save()

    def _close_parent(self, box: Box) -> None:
        plan = self.record.plan
        task, was_split = task_for(plan, box, [box]), plan.state.peek(box.key).split
        by_check = task.all_checks("command") and (has_failed(plan, box.key, box.checks) or task.is_criterion)
        is_proof = by_check or plan.state.peek(box.key).started_at
        if self._holds(task):
            evidence: Evidence | None = "reviewed" if needs_reviewer(task) else outcomes.weakest_evidence(plan, box)
            outcomes.close(plan, box, "verified" if is_proof else evidence)
            self.record.note_change(f"Close {one_line(task.label, 64)}")
            if task.is_criterion:
                plan.state.reviewed_at[box.key] = plan.state.iteration
        elif was_split and (box_state := plan.state.record(box.key)).unmet and not box_state.parked:
            reason = box_state.failure.partition("\n")[0]
            box_state.parked = f"Its steps are done, but splitting it did not help. {reason}"
            self.state.parked_in_a_row += 1

    def settle(self) -> None:
        """Run every command check again on the final files, and then settle each criterion."""
        plan = self.record.plan
        with self.context.workspace.in_flight():
            phases = (phase for phase in plan.outline.phases if not phase.fields.skip)
            holds = self._nothing_is_owed() and self._still_hold(plan.outline.actions)
            if holds and all(map(self._phase_still_holds, phases)):
                self.final_gates()
                self._settle_criteria()
        self.state.settled = upcoming(self.record.plan) is None
        if not self.state.settled:
            self.record.save()

    def _nothing_is_owed(self) -> bool:
        """If tests are still owed, making them pass becomes the next action. A person can skip that action."""
        plan, state = self.record.plan, self.record.plan.state
        if not state.owed_tests:
            return True
        suite = self.suite.command(plan.outline.fields.gates)
        commands = dict.fromkeys([*filter(None, [suite]), *self._final_gates()])
        results = [self.context.baseline.result(command, self.record.gate_timeout) for command in commands]
        self.context.stop_switch.check()
        owed = [
            test for result in results for test in comparing.still_owed(result, state.owed_tests, state.failing_tests)
        ]
        payer = additions.payer(plan)
        if not owed or (payer and payer.skip):
            state.owed_tests, state.failing_tests = [], [*state.failing_tests, *(state.owed_tests if owed else ())]
            self.record.note_change("Note that no test is owed")
            return True
        if not payer:
            self.record.replace(plan := additions.with_payer(plan))
            payer = additions.payer(plan)
        assert payer
        self._mark_unmet(task_for(plan, payer, [payer]), f"Tests are still owed.\n{comparing.describe(owed)}")
        return False

    def _phase_still_holds(self, phase: Phase) -> bool:
        holds = self._commands_pass(task_for(self.record.plan, phase))
        self.record.plan.state.spent(phase.key).closed &= holds
        return holds

    def final_gates(self) -> None:
        self.gates.require_green(self._final_gates(), self.record.gate_timeout, "Fix it, or add an action that does.")

    def _final_gates(self) -> list[str]:
        """The plan's own gates, and those of a phase or an action that have not run since its last change."""
        plan = self.record.plan
        owed = [gate for gate in plan.state.owed if gate in self.record.commands()]
        return list(dict.fromkeys([*plan.outline.fields.gates, *owed]))

    def _settle_criteria(self) -> None:
        """Commands come first: while one of those fails there will be more work, and a review now would be wasted."""
        plan, state = self.record.plan, self.record.plan.state
        tasks = [
            task_for(plan, box, [box])
            for box in plan.outline.criteria
            if not (box.skip or state.peek(box.key).parked or _is_in_a_split(plan, box))
        ]
        if not self._all_commands_pass(tasks):
            return
        for task in reversed(tasks):  # A nested criterion comes after its parent, and closes before it.
            box = task.boxes[0]
            fresh = state.reviewed_at.get(box.key, state.iteration) == state.iteration
            if (box.done and fresh) or plan.awaits_check(box) or any(child.open for child in box.children):
                continue
            if self._holds(task):
                reviewed = needs_reviewer(task)
                evidence: Evidence | None = "reviewed" if reviewed else outcomes.weakest_evidence(plan, box)
                plan.tick(box, "verified" if task.all_checks("command") or box.fields.measures else evidence)
                if reviewed:
                    state.reviewed_at[box.key] = state.iteration
                self.record.note_change(f"Settle {one_line(task.label, 64)}")

    def _holds(self, task: Task) -> bool:
        """Whether all its checks pass. If not, it is marked as the next action, or as waiting for a person."""
        if not (self._commands_pass(task) and self._numbers_are_better(task)):
            return False
        if needs_reviewer(task):
            brief = self.calls.review_brief(task)
            asked = brief.asked.replace("Make this true:", "That this is true:", 1)
            if task.phase and not task.boxes:
                asked = f"{task.phase.label} is finished. {task.phase.fields.outcome or ''}"
            opinion = review.of_files(self.context, brief._replace(asked=asked), task.all_checks("prose"))
            if not opinion.passed:
                self._mark_unmet(task, f"The reviewer did not pass it.\n{opinion.objections}")
                return False
        if task.all_checks("human") and not _is_done(task):
            self.record.plan.state.record(task.key).awaiting = True
            self.record.note_change(f"Ask a person to check {task.id}")
            return False
        return True

    def _numbers_are_better(self, task: Task) -> bool:
        """Whether the measures of an open parent or criterion are better than before any work on it."""
        plan = self.record.plan
        numbers.note_start(self.context, plan, task.boxes, self._timeout(task))
        for bar in (bar for bar in numbers.bars_of(plan, task) if bar.key and not _is_done(task)):
            now = self.context.baseline.number(bar.measure.command, self._timeout(task))
            self.context.stop_switch.check()
            if objection := bar.objection(now, now):
                self._mark_unmet(task, objection)
                return False
        return True

    def _still_hold(self, boxes: Iterable[Box]) -> bool:
        """Whether the commands of these done boxes all pass. Any box whose commands do not is reopened."""
        done = [box for box in boxes if box.done and not box.skip and any(c.kind == "command" for c in box.checks)]
        tasks = [task_for(self.record.plan, box, [box]) for box in done]
        timeouts = {command: self._timeout(task) for task in tasks for command in _commands(task)}
        self.context.checks.run_many(timeouts, "recheck")
        return self._all_commands_pass(tasks)

    def _all_commands_pass(self, tasks: list[Task]) -> bool:
        passed = [self._commands_pass(task) for task in tasks]  # Every task that fails is marked, not only the first.
        return all(passed)

    def _commands_pass(self, task: Task) -> bool:
        for command in _commands(task):
            result = self.context.checks.run(command, self._timeout(task), "recheck")
            self.context.stop_switch.check()
            if result.missing:
                cause = f"`{result.missing}` is not installed, so the check of {task.id} cannot run."
                raise Halt(BLOCKED_NEED_HUMAN, f"{cause} Install it, then run again.")
            if not result.passed:
                failure = f"The check `{one_line(command, 120)}` fails.\n{tail(result.describe(), 3_000)}"
                self._mark_unmet(task, failure, red=digest_of(command))
                return False
        return True

    def _timeout(self, task: Task) -> float:
        return self.context.timeout(task.setting("timeout"))

    def _mark_unmet(self, task: Task, failure: str, red: str = "") -> None:
        plan, reason, was_done = self.record.plan, failure.partition("\n")[0], _is_done(task)
        if was_done:
            plan.reopen(task.boxes[0])
            failure = f"This was done earlier, and no longer holds. {failure}"
        box_state = plan.state.record(task.key)
        box_state.unmet, box_state.red, box_state.failure, box_state.awaiting = True, red, failure, False
        times = self.state.reopened[task.key] = self.state.reopened.get(task.key, 0) + 1
        if times > task.max_attempts:
            box_state.parked = f"It keeps coming undone, so it may contradict another part of the plan. {reason}"
        self.record.note_change(f"{'Reopen' if was_done else 'Take up'} {one_line(task.label, 64)}")
        self.context.emit("notice", f"{task.id} {'is open again' if was_done else 'does not hold yet'}. {reason}")


def close_phase(record: PlanRecord, phase: Phase) -> None:
    """Mark a phase as finished, and hand the names of its files on to later ones."""
    plan = record.plan
    plan.state.spent(phase.key).closed = True
    plan.state.records.pop(phase.key, None)
    if files := record.changed_files.in_phase(phase.id):
        handoff = f"Phase {phase.id} made or changed: {some(files, 12)}"
        plan.ledger.note("handoffs", handoff, plan.state.iteration, limit=700)
    record.note_change(f"Finish {phase.label}")


def _is_done(task: Task) -> bool:
    return bool(task.boxes) and task.boxes[0].done


def _commands(task: Task) -> list[str]:
    """A check that is for one time only is left out once its box is done."""
    checks = task.checks[task.key]
    return [check.text for check in checks if check.kind == "command" and not (check.once and _is_done(task))]


def _is_in_a_split(plan: PlanFile, box: Box) -> bool:
    """The steps of a split criterion are work to do, not criteria to settle."""
    return is_step(plan, box) or (box.parent is not None and plan.state.evidence.get(box.key) == "claimed")
