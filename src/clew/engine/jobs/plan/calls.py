"""The agent calls that a plan asks for, each with its prompt, its variables and what the plan lets it spend."""

import math
from dataclasses import dataclass

from clew.agents.caller import Call
from clew.base import ladder
from clew.base.text import head
from clew.engine.context import RunContext
from clew.engine.gates import Gates
from clew.engine.jobs.plan import brief
from clew.engine.jobs.plan.brief_terms import Judges
from clew.engine.jobs.plan.decide import PlanRunState
from clew.engine.jobs.plan.record import PlanRecord
from clew.engine.jobs.plan.suite import SuiteKeeper
from clew.engine.jobs.plan.task import Task
from clew.engine.judging.model import ReviewBrief
from clew.plan.state import Spent
from clew.repo import hooks


@dataclass
class PlanCalls:
    context: RunContext
    record: PlanRecord
    state: PlanRunState
    suite: SuiteKeeper
    gates: Gates

    def work(self, task: Task, situation: brief.Situation) -> tuple[Call, list[str]]:
        """The call for an attempt, and the names of the rules that its prompt carries."""
        prompt, rules = brief.work_prompt(
            self.context.repo.root,
            self.context.memory,
            self.record.plan,
            task,
            situation,
            self._judges(task),
            source_files=self.state.sources.get(task.phase.key, []) if task.phase else [],
            changed_files=list(self.record.changed_files),
            start=self.context.prompt_start,
        )
        call = self.call(task, "extract" if task.note else "work", prompt)
        call.tools, call.access = task.setting("tools"), task.setting("access") or "workspace"
        if task.note:
            call.env["CLEW_OUTPUT"], call.access = task.note.output, "workspace"
        return call, rules

    def _judges(self, task: Task) -> Judges:
        return Judges(
            suite=self.suite.command(task.gathered("gates")),
            measured=self.context.baseline.known_numbers(),
            unenforced=self.gates.unenforced,
            owing=self.gates.owing,
            has_hook=bool(hooks.command(self.context.repo, "pre-commit")),
        )

    def split(self, task: Task, failure: str) -> Call:
        return self.call(task, "split", brief.split_prompt(self.record.plan, task, failure))

    def review_brief(self, task: Task) -> ReviewBrief:
        plan = self.record.plan
        return ReviewBrief(brief.job(plan, task.phase), brief.action(plan, task), self.call(task, "review", ""))

    def call(self, task: Task, role: str, prompt: str) -> Call:
        """A call that may only read. Its ceilings are the run's totals at which a `Max` of the plan is reached."""
        self.record.add_spending()
        plan, run_total = self.record.plan, self.context.caller.spent
        state = plan.state
        budgets = [(plan.outline.fields, Spent(tokens=state.usage.tokens, cost=state.usage.cost_usd or 0))]
        if task.phase:
            budgets.append((task.phase.fields, state.phases.get(task.phase.key) or Spent()))
        cost_left = [fields.max_cost - spent.cost for fields, spent in budgets if fields.max_cost is not None]
        tokens_left = [fields.max_tokens - spent.tokens for fields, spent in budgets if fields.max_tokens is not None]
        ahead = 0 if role == "review" else len(self.state.under_way)
        rung = state.peek(task.key).attempts if role in ("work", "extract") else ladder.LAST
        env = {
            "CLEW_ACTION": head(task.text, 20_000),
            "CLEW_ITERATION": str(state.iteration + 1 + ahead),
            "CLEW_ATTEMPT": str(state.peek(task.key).attempts + 1),
        }
        if task.items:
            env["CLEW_ITEM"] = head("\n".join(task.items), 100_000)
        return Call(
            role=role,
            prompt=prompt,
            timeout=self.context.timeout(task.setting("timeout")),
            action=task.id,
            phase=task.phase.key if task.phase else "",
            env=env,
            agent=ladder.pick(task.setting("agent"), rung),
            model=ladder.pick(task.setting("model"), rung),
            effort=ladder.pick(task.setting("effort"), rung),
            rung=rung,
            access="read",
            cost_ceiling=(run_total.cost_usd or 0) + min(cost_left, default=math.inf),
            token_ceiling=run_total.tokens + min(tokens_left, default=math.inf),
        )
