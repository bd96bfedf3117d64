"""Having a fresh agent try the finished work, and adding to the plan what it finds that the objective still lacks."""

import re
from dataclasses import dataclass, replace

from clew.agents import Reply
from clew.agents.caller import OverBudget
from clew.agents.labels import LabelParser
from clew.base.errors import ClewError
from clew.base.signals import CONTINUE
from clew.base.stopping import Halt
from clew.base.text import count, one_line
from clew.engine.context import RunContext
from clew.engine.jobs.plan import additions, inspection, inspection_brief, ruled_out
from clew.engine.jobs.plan.calls import PlanCalls
from clew.engine.jobs.plan.record import PlanRecord
from clew.engine.jobs.plan.task import Task
from clew.plan import Phase, wording
from clew.plan.escaping import escaped
from clew.repo import journal, transcripts
from clew.repo.git import history


@dataclass
class Inspector:
    context: RunContext
    record: PlanRecord
    calls: PlanCalls
    unasked: bool = True
    """Whether to start an agent for it if the plan has no `Inspect` field."""

    def inspect(self, phase: Phase | None) -> None:
        """Inspect one finished phase, or else the whole job."""
        follow_ups = self.record.plan.notes("follow-ups")
        reply, why_not = self._ask(phase, follow_ups)
        self.record.catch_up()
        state = self.record.plan.state
        if phase:
            state.spent(phase.key).inspected = True
        else:
            state.inspected_at = state.iteration
        if reply and (reply.report.verdict or reply.report.steps):
            self._take_answer(reply, follow_ups, at_the_end=not phase)
        else:
            self._conclude("unanswered", why_not or "It gave no verdict.")
        if phase or state.inspection == "failed":  # Otherwise the run ends now, and one commit will do for both.
            self.record.save()

    def _ask(self, phase: Phase | None, follow_ups: list[str]) -> tuple[Reply | None, str]:
        """It works in the run's own folder, since a copy would lack what the product needs in order to run."""
        context, plan = self.context, self.record.plan
        if not (self.unasked or plan.outline.fields.inspect):
            return None, "The work was done by hand, and no agent was named."
        name = f"Inspect {phase.label if phase else 'the finished work'}"
        task = Task(phase.id if phase else "plan", name, [plan.outline.fields], phase=phase)
        prompt = inspection_brief.prompt(plan, phase, list(self.record.changed_files), follow_ups)
        access = "read" if inspection.strictest(plan).access == "read" else "workspace"
        # With `once`, a script that does not know this role and fails is not taken for an outage.
        call = replace(self.calls.call(task, "inspect", prompt), access=access, tools=task.setting("tools"), once=True)
        context.emit("notice", name.replace("Inspect", "Inspecting", 1) + ".", inspection="started")
        try:
            with context.workspace.in_flight():
                context.checks.prepare()
                try:
                    _, reply = context.caller.call(call, context.guardian, context.workspace.root)
                finally:
                    context.workspace.discard("The inspector")
        except Halt as halt:
            if halt.signal == CONTINUE and not isinstance(halt, OverBudget):
                raise
            return None, halt.reason.partition(" An approved action")[0]
        context.checks.forget()
        if last := next(journal.read(history.of_plan(context.repo, self.record.path)), None):
            transcripts.add(context.repo, last, {"Inspection": reply.transcript})
        return (reply, "") if reply.ending == "finished" else (None, f"It ended early: {reply.detail}")

    def _take_answer(self, reply: Reply, follow_ups: list[str], *, at_the_end: bool) -> None:
        plan, report = self.record.plan, reply.report
        closed = re.findall(r"\b\d{1,4}\b", LabelParser("closed").last_value(reply.text))
        plan.ledger.drop_own("follow-ups", [text for n, text in enumerate(follow_ups, 1) if str(n) in closed])
        wanted = [] if report.verdict == "pass" else [step for step in report.steps if escaped(step)]
        steps = [step for step in wanted if not ruled_out.covers(plan, step)][: inspection.MOST_STEPS]
        for text in (*report.follow_ups, *(step for step in report.steps if step not in steps)):
            plan.ledger.note_follow_up(text, plan.state.iteration)
        if report.verdict == "pass":
            self._conclude("passed", report.summary)
        elif not steps:
            said = report.summary or one_line(reply.text, 400)
            self._conclude("failed", "It asks only for what a person has ruled out." if wanted else said)
        elif at_the_end and plan.state.inspections >= inspection.MOST_THAT_ADD_WORK:
            self._hand_over(steps)
        else:
            self._add(steps, at_the_end=at_the_end)

    def _add(self, steps: list[str], *, at_the_end: bool) -> None:
        actions = [
            [additions.as_box_text(step), *(["Approval: required"] if wording.is_risky(step) else [])] for step in steps
        ]
        try:
            self.record.replace(additions.with_found(self.record.plan, actions))
        except ClewError as error:
            self._conclude("failed", f"{'; '.join(steps)}. These could not be added: {error.cause}")
            return
        self.record.plan.state.inspections += at_the_end
        self._conclude("failed", f"It found {count(len(steps), 'thing')} to do: {'; '.join(steps)}")

    def _hand_over(self, steps: list[str]) -> None:
        """Once a person has had their say, the job is inspected again, and may again be added to."""
        plan, lacking = self.record.plan, one_line("; ".join(steps), 900)
        self._conclude("failed", f"It still finds this lacking: {lacking}")
        plan.state.inspections, plan.state.inspected_at = 0, 0
        last = next(filter(additions.is_found, reversed(plan.outline.phases)), plan.outline.phases[-1])
        advice = "Say what is wanted, or put `Inspect: no` in the plan to finish as it is."
        plan.state.record(last.key).parked = f"After two rounds of additions, this is still lacking: {lacking} {advice}"

    def _conclude(self, outcome: str, note: str) -> None:
        state = self.record.plan.state
        state.inspection, state.inspection_note = outcome, one_line(note, 600)
        if outcome != "failed":
            state.inspections = 0
        headline = {"passed": "passed the work", "failed": "did not pass the work", "unanswered": "gave no answer"}
        self.record.note_change(f"Note that the inspection {headline[outcome]}")
        text = f"The inspection {headline[outcome]}. {state.inspection_note}".strip()
        self.context.emit("notice", text, inspection=outcome)
