"""What a comparison will do, and the most that it may spend. Working this out starts nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from clew import agents
from clew.agents import Agent
from clew.agents.caller import Caller
from clew.base import config, ladder, units
from clew.base.errors import ClewError
from clew.base.events import Events
from clew.base.options import Options
from clew.base.stopping import StopSwitch
from clew.base.text import count, one_line, some
from clew.engine.jobs.plan.decide import allowance
from clew.engine.jobs.plan.location import in_repository
from clew.engine.jobs.plan.record import usable
from clew.engine.steering.control import Target, refuse_own_agent
from clew.learning.compare.scope import Scope, scope_of
from clew.repo.git import Repo

DEFAULT_COST = 5.0
DEFAULT_TOKENS = 5_000_000
_LOOP_ONLY = ("model", "tools", "access", "max_iterations", "max_cost", "max_tokens")


@dataclass
class ComparisonTerms:
    """What both arms get: the commit, the plan, the agent and the limits."""

    repo: Repo
    commit: str
    scope: Scope
    agent: Agent
    options: Options
    """Its limits are for one run of one arm."""
    runs: int
    judges: tuple[str, ...]
    """Hidden checks, which no agent is told about."""
    max_time: float | None

    @property
    def calls(self) -> int:
        """The iterations that the loop is allowed, and so the most turns of the long session."""
        plan = self.scope.plan
        written = plan.outline.fields.max_iterations
        return (allowance(plan) + 2 * self.scope.items if written is None else written) - plan.state.iteration

    def spending(self) -> str:
        """A sentence on the most that the comparison may spend."""
        options, trials = self.options, 2 * self.runs
        limits = [
            f"{show(each * trials)}{unit} ({show(each)} a run)"
            for each, show, unit in (
                (options.max_cost, units.dollars, ""),
                (options.max_tokens, lambda number: units.tokens(int(number)), " tokens"),
            )
            if each is not None
        ]
        if limits:
            return f"It may spend at most {' or '.join(limits)}, and each run's last request may go past its share."
        grows = self.scope.plan.outline.fields.max_iterations is None and any(
            any(each.repeats for each in task.scopes) or task.setting("context") not in (None, "direct")
            for task in self.scope.tasks
        )
        text = (
            f"{self.agent.label} reports no cost, so clew cannot cap it. Each of the {trials} runs stops after at most"
            f" {count(self.calls, 'iteration')}, which is {self.calls * trials:,} in all."
        )
        if grows:
            text += " The loop gets two more for each note that `Context` calls for, or new item that a list gains."
        return text

    def caveats(self) -> Iterator[str]:
        """What a person should know before agreeing, and when reading the results."""
        scope, fields = self.scope, self.scope.plan.outline.fields
        if scope.held:
            yield f"Neither arm gets {some([part.id for part in scope.held], 8)}, for which a person must act first."
        if commands := [box.fields.run for task in scope.tasks for box in task.boxes if box.fields.run]:
            yield f"Every run also runs the plan's own commands: {some([f'`{one_line(c, 60)}`' for c in commands], 3)}."
        checks = [check for task in scope.tasks for each in task.checks.values() for check in each]
        if unscored := sum(check.kind != "command" or check.once for check in checks):
            yield f"{count(unscored, 'check')} for a reviewer, a person or one moment will not be scored."
        if set(self.repo.names("diff", "-z", "--name-only", "HEAD")) - {scope.plan.name, config.PROJECT_FILE}:
            yield "The clones start from the last commit and the plan. Your other changes are not in them."
        if not self.agent.resumes:
            yield "clew cannot resume this agent's session, so each turn of the long one gets the earlier ones as text."
        # A model that the terms name is used for every call of both arms.
        names = [name for name in _LOOP_ONLY if not (name == "model" and self.options.model)]
        if local := [n for n in names if any(task.setting(n) != getattr(fields, n) for task in scope.tasks)]:
            written = ", ".join(f"`{name.replace('_', ' ').capitalize()}`" for name in local)
            yield f"Only the loop follows what is set on a phase or a box: {written}."


def terms_for(
    path: Path, options: Options, runs: int, judges: tuple[str, ...], max_time: float | None
) -> ComparisonTerms:
    """Raises ClewError if the plan cannot be compared, or the budget cannot be enforced."""
    repo, name = in_repository(path)
    refuse_own_agent(repo)
    plan = usable(Target(repo, name).read())
    if not (commit := repo.resolve("HEAD")):
        raise ClewError("A comparison starts from the last commit, and there is none yet.", "Make one first.")
    scope = scope_of(repo.root, plan, repo.names("ls-tree", "-r", "-z", "--name-only", commit))
    if not scope.tasks:
        why = "all that is left waits for a person" if scope.held else "it has no open action"
        raise ClewError(f"There is nothing to compare in {name}: {why}.", "Check out a commit from before the work.")
    if not all(judge.strip() for judge in judges):
        raise ClewError("A --judge command is empty.")
    if not scope.measures and not judges:
        fix = "Give an action a `Verify` command, or add --judge COMMAND."
        raise ClewError(f"{name} has no command check, so nothing could score the work.", fix)
    settings, fields, used = config.load(repo.root), plan.outline.fields, plan.state.usage
    caller = Caller(options, settings, Events(), StopSwitch())
    planned = ladder.pick(fields.agent, ladder.LAST)  # One long session has no retries, so neither arm climbs.
    agent = caller.agent_for(planned)
    model = caller.model_for(agent, planned, fields.model)
    cost = _tighter_limit(options.max_cost, fields.max_cost, used.cost_usd or 0)
    tokens = _tighter_limit(options.max_tokens, fields.max_tokens, used.tokens)
    if cost is None and tokens is None and agent.reports_tokens and not agent.usage_is_unknown:
        cost, tokens = (DEFAULT_COST, None) if caller.knows_cost(agent, model) else (None, DEFAULT_TOKENS)
    if any(limit is not None and limit <= 0 for limit in (cost, tokens)):
        raise ClewError("The budget leaves nothing to spend.", "Raise it, in the flag or in the plan's `Max` line.")
    caller.require_fit(agent, model, cost=cost is not None, tokens=tokens is not None)
    options = replace(options, model=model, effort=caller.effort_for(fields.effort))
    options = replace(options, max_cost=cost, max_tokens=None if tokens is None else int(tokens))
    if agent.name in agents.names(settings):  # So that a check which calls an agent gets this one too.
        options = replace(options, agent=agent.name)
    terms = ComparisonTerms(repo, commit, scope, agent, options, runs, judges, max_time)
    if terms.calls < 1:
        raise ClewError(f"{name} has no iteration left.", "Raise its `Max iterations`.")
    return terms


def _tighter_limit(flag: float | None, planned: float | None, used: float) -> float | None:
    """The tighter of a flag's limit and what is left of the plan's."""
    limits = (flag, None if planned is None else planned - used)
    return min((limit for limit in limits if limit is not None), default=None)
