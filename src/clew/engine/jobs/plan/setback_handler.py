"""Choosing how a plan goes on after an attempt that was not accepted, and telling the person."""

from dataclasses import dataclass, replace

from clew.agents import Report
from clew.base import ladder
from clew.base.errors import ClewError
from clew.base.text import count, one_line
from clew.engine.attempt import Attempt
from clew.engine.context import RunContext
from clew.engine.gates import Gates
from clew.engine.jobs.plan import additions, amendments, setbacks
from clew.engine.jobs.plan.decide import PlanRunState
from clew.engine.jobs.plan.record import PlanRecord
from clew.engine.jobs.plan.task import Task, task_for
from clew.engine.judging.model import Judgement, Verdict
from clew.plan import Box, Phase
from clew.repo.journal import Iteration


@dataclass
class SetbackHandler:
    context: RunContext
    record: PlanRecord
    state: PlanRunState
    gates: Gates

    def asked_for(self, task: Task, attempt: Attempt) -> tuple[str, str]:
        """The amendment that its report asks for, or else why that cannot be made."""
        stored, fault = self._amendment(task, attempt)
        return amendments.summary(self.record.plan, stored), fault

    def after(self, task: Task, attempt: Attempt, judgement: Judgement, entry: Iteration) -> None:
        plan, verdict = self.record.plan, judgement.verdict
        report = attempt.reply.report if attempt.reply else Report()
        stored, reason = self._amendment(task, attempt)[0], " ".join(report.questions) or report.summary
        if not stored and verdict.protected and attempt.reply:
            stored, reason = amendments.offer(
                plan, plan.keyed[task.key], attempt.reply.text, report.questions, verdict.protected
            )
            verdict = replace(verdict, start_clean=not stored)
        if verdict.result == "split":
            if with_steps := setbacks.split(plan, task, report, entry):
                self.record.replace(with_steps)
        else:
            box_state = setbacks.remember(plan, task, verdict, entry, resumed=bool(attempt.assignment.resume))
            if stored:
                amendments.hold(plan, task.key, stored, one_line(reason, 600))
                box_state.out_of_bounds = bool(verdict.protected) or task.setting("access") == "read"
                entry.said["Amend"] = [amendments.summary(plan, stored)]
                setbacks.hold_the_rest(plan, task)
            elif not self._adds_steps(task, report, verdict, entry):
                self._count(task, attempt, judgement)
        box_state = self.record.plan.state.peek(task.key)
        if box_state.alone and len(task.boxes) > 1:
            self.context.emit("notice", f"{task.id} failed together, so each will be tried alone.")
        # A question or a missing program is no failure of the work, so it says nothing of a cause that all share.
        is_a_failure = not (verdict.result == "blocked" or verdict.question or verdict.missing or verdict.is_progress)
        self.state.parked_in_a_row += bool(box_state.parked and is_a_failure)

    def note_unused_amendment(self, task: Task, attempt: Attempt, entry: Iteration) -> None:
        """Its work has been accepted as the plan stands."""
        if attempt.reply and (fault := self._amendment(task, attempt)[1]):
            asked = "; ".join(attempt.reply.report.amendments)
            entry.said.setdefault("Follow-up", []).append(f"Change the plan: {asked}")
            self.context.emit("warning", f"{task.id} asks for a change to the plan that cannot be made. {fault}")

    def put_note_first(self, part: Box | Phase) -> bool:
        """If a person has answered a failed command, add a step in which an agent acts on that before the next try."""
        plan = self.record.plan
        if not plan.state.peek(part.key).told:
            return False
        plan.state.record(part.key).told = False
        if not self._has_agent(task_for(plan, part)):
            return False
        self.record.replace(additions.with_missing_steps(plan, part, [additions.ANSWER_A_NOTE]))
        self.record.save(f"Give the note on {part.id} to an agent")
        return True

    def _amendment(self, task: Task, attempt: Attempt) -> tuple[list[str], str]:
        plan = self.record.plan
        if not attempt.reply or attempt.assignment.role == "split":
            return [], ""
        try:
            is_one = len({box.parent if box.item is not None else box for box in task.boxes}) <= 1
            return amendments.read(
                plan, plan.keyed[task.key], attempt.reply.report.amendments, needs_ids=not is_one
            ), ""
        except ClewError as error:
            return [], error.cause

    def _adds_steps(self, task: Task, report: Report, verdict: Verdict, entry: Iteration) -> bool:
        """Whether the action goes on after some missing steps. With a question, those wait for the answer too."""
        if verdict.result != report.result or verdict.missing:
            return False
        if not (added := setbacks.add_steps(self.record.plan, task, report.steps)):
            return False
        plan, steps = added
        self.record.replace(plan)
        entry.said["Step"] = steps
        if report.questions:
            return False
        entry.said["Reason"] = [f"It needs {count(len(steps), 'step')} that the plan lacked: {'; '.join(steps)}"]
        plan.state.record(task.key).failure = f"It asked for these first, which are now done: {'; '.join(steps)}"
        return True

    def _count(self, task: Task, attempt: Attempt, judgement: Judgement) -> None:
        plan, verdict, failure, red_before = self.record.plan, judgement.verdict, judgement.facts.failure, ""
        if verdict.result == "failed" and failure:
            red_before = self.gates.why_red_before(failure.result.command, attempt.assignment.began)
        broke_something = task.run and failure and failure.stage != "check" and not (red_before or verdict.missing)
        if broke_something and self._has_agent(task):
            setbacks.leave_to_repair(plan, task)
            self.context.emit("notice", f"The command of {task.id} has succeeded. An agent will repair what it broke.")
        else:
            setbacks.reject(plan, task, verdict, red_before=red_before)
        report, box_state = judgement.facts.reply and judgement.facts.reply.report, plan.state.peek(task.key)
        if report and report.steps and verdict.result == "blocked" and not report.questions:
            box_state.parked = one_line(f"It needs this first, which it may not add: {'; '.join(report.steps)}", 600)

    def _has_agent(self, task: Task) -> bool:
        """A plan that is all commands needs none."""
        try:
            self.context.caller.agent_for(ladder.pick(task.setting("agent"), 0))
        except ClewError:
            return bool(self.context.options.temporal)
        return True
