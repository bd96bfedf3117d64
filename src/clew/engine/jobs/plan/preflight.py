"""What must be true of a plan before its run spends anything."""

import re
from dataclasses import dataclass

from clew import agents
from clew.base import ladder
from clew.base.errors import ClewError
from clew.base.text import count, some
from clew.engine import preflight
from clew.engine.context import RunContext
from clew.engine.gates import Gates
from clew.engine.jobs.plan import additions, choosing, inputs, numbers, saved_work, status
from clew.engine.jobs.plan.decide import PlanRunState, blockers_of, phase_of
from clew.engine.jobs.plan.frontier import Act
from clew.engine.jobs.plan.record import PlanRecord
from clew.engine.jobs.plan.suite import SuiteKeeper
from clew.engine.jobs.plan.task import Task, has_actions, task_for
from clew.memory import rules
from clew.plan import Box, PlanFile, Problem
from clew.plan.lint import lint, refuse_fatal
from clew.repo import hints
from clew.repo.git import filters

_SHOWN_WARNINGS = 5


@dataclass
class PlanPreflight:
    context: RunContext
    record: PlanRecord
    gates: Gates
    suite: SuiteKeeper
    state: PlanRunState

    def run(self, *, needs_agent: bool) -> None:
        context, plan, repo = self.context, self.record.plan, self.context.repo
        self.state.only = choosing.keys_of(plan, context.options.only)
        self._unpark()
        of_inputs = inputs.of_plan_at(repo.root / self.record.path, plan)
        refuse_fatal(of_inputs, self.record.path)
        self._refuse_template()
        if context.options.temporal and (filtered := filters.of(repo, repo.files())):
            cause = f"Git filters {some(list(filtered), 3)}, and a worker has neither the filter's keys nor its store."
            context.emit("warning", f"{cause} An action that changes such a file must be done again here.")
        rules.load(repo.root)
        agent = self._find_agents() if needs_agent and not context.options.temporal else ""
        done, total = status.progress(plan)
        preflight.announce_start(context, self.record.path, plan.outline.title, agent, done, total)
        if done < total:
            self._show_lint(of_inputs)
            self._explain_choice()
        self._check_gates()
        saved_work.prune(repo, self.record.path)

    def _unpark(self) -> None:
        """Try again what `--retry` asks for, and what was parked for a program that has been installed since."""
        if self.context.options.retry:
            self.record.unpark()
        self.record.unpark_for_installed()

    def _refuse_template(self) -> None:
        move = status.upcoming(self.record.plan, self.state.only)
        if move and isinstance(move.part, Box) and re.fullmatch(r"\[[^]]+\]|", move.part.text):
            cause = f"{self.record.path}:{move.part.line + 1}: the next action is blank, or still template text."
            raise ClewError(cause, f"Say what is to be done. `{self._lint_command()}` lists the other blanks.")

    def _show_lint(self, of_inputs: list[Problem]) -> None:
        """What a person wrote, and the run will not act on, is all shown. Of other warnings, only the first few are."""
        problems = sorted([*lint(self.record.plan, agents.names(self.context.config)), *of_inputs])
        left_out = [problem for problem in problems if not problem.unheeded][_SHOWN_WARNINGS:]
        for problem in (problem for problem in problems if problem not in left_out):
            self.context.emit("warning", problem.describe(self.record.path).replace(" warning:", "", 1))
            self.state.warned_of.add(problem.cause)
        if left_out:
            self.context.emit("warning", f"`{self._lint_command()}` shows {count(len(left_out), 'more warning')}.")

    def _explain_choice(self) -> None:
        plan, options, only = self.record.plan, self.context.options, self.state.only
        if earlier := choosing.passed_over(plan, only):
            self.context.emit("notice", f"--only passes over open work that comes first in the plan: {some(earlier)}.")
        if theirs := [box.id for box in plan.outline.actions if box.open and box.waits_for_a_person]:
            self.context.emit("notice", f"For a person, so the work after them will wait: {some(theirs)}.")
        if options.jobs > 1 and (why := choosing.why_one_at_a_time(plan, only)):
            self.context.emit("notice", f"--jobs has nothing to do side by side. {why}")

    def _lint_command(self) -> str:
        return f"clew lint {hints.plan_argument(self.context.repo, self.record.path)}".strip()

    def _find_agents(self) -> str:
        """Make sure of every agent that the run will need. Returns the name of the first."""
        tasks = _tasks_for_agents(self.record.plan)
        settings = [[task.setting(name) for name in ("agent", "model", "max_cost", "max_tokens")] for task in tasks]
        names: list[str | None] = []
        for listed, models, cost, tokens in dict.fromkeys(map(tuple, settings)):
            for rung in range(max(len(ladder.rungs(listed)), len(ladder.rungs(models)), 1)):
                names.append(ladder.pick(listed, rung))
                budgets = {"cost": cost is not None, "tokens": tokens is not None}
                preflight.require_fit_agents(self.context, names[-1], ladder.pick(models, rung), **budgets)
        preflight.warn_of_unused_effort(
            self.context, names, next(filter(None, (t.setting("effort") for t in tasks)), None)
        )
        return self.context.caller.agent_for(names[0]).label if tasks else ""

    def _check_gates(self) -> None:
        """A gate that is red before any agent has started would fail every attempt."""
        plan, move = self.record.plan, status.upcoming(self.record.plan, self.state.only)
        self.gates.seen.update(plan.outline.fields.gates)
        only_waits = not move and not self.context.options.allow_red and blockers_of(plan)
        if plan.state.deferred or only_waits:
            return
        phase = phase_of(move.part) if isinstance(move, Act) else None
        gates = [*plan.outline.fields.gates, *(phase.fields.gates if phase else ())]
        self.gates.check_at_start(gates, self.record.gate_timeout, self.record.hide_notes_from)
        if move:
            own = task_for(plan, move.part).gathered("gates") if isinstance(move, Act) else gates
            with self.context.workspace.in_flight():
                if set(own) <= set(gates):  # A box's own gates have yet to run, and one of them may be its suite.
                    self.suite.prepare(gates)
                numbers.require_numbers(self.context, plan.outline.fields, self.record.gate_timeout)
            preflight.try_pre_commit(self.context, self.record.path)


def _tasks_for_agents(plan: PlanFile) -> list[Task]:
    """The open tasks that need an agent. The items of a list have the same settings, so the last stands for all."""
    boxes = [box for box in plan.outline.actions if box.open and not box.run and not additions.parts_of(box)]
    chosen = [box for box in boxes if box.item is None or not box.parent or box is box.parent.children[-1]]
    tasks = [task_for(plan, box, [box]) for box in (*chosen, *boxes[:1]) if not (box.fields.repeats and box.fields.run)]
    phases = [phase for phase in plan.outline.phases if not has_actions(phase) and choosing.has_work(plan, phase)]
    return tasks + [task_for(plan, phase) for phase in phases]
