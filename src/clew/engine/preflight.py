"""The checks that every job makes before it spends anything: that its agents fit, and that commits will be taken."""

from collections.abc import Iterable

from clew.base.errors import ClewError
from clew.base.files import decode
from clew.base.text import tail
from clew.checks import CheckResult
from clew.engine import setting_up
from clew.engine.context import RunContext
from clew.engine.gates import with_worktree_advice
from clew.repo import hooks


def require_fit_agents(context: RunContext, name: str | None, model: str | None, *, cost: bool, tokens: bool) -> None:
    """Find the agent, its reviewer and its fallback. With `cost` or `tokens`, each must report what a budget needs."""
    caller, options = context.caller, context.options
    cost, tokens = cost or options.max_cost is not None, tokens or options.max_tokens is not None
    for agent in (caller.agent_for(name), caller.agent_for(name, "review"), *filter(None, [caller.fallback()])):
        caller.require_fit(agent, model, cost=cost, tokens=tokens)
        caller.introduce(agent)


def warn_of_unused_effort(context: RunContext, agents: Iterable[str | None], planned: str | None) -> None:
    if context.caller.effort_for(planned):
        chosen = map(context.caller.agent_for, agents)
        for label in dict.fromkeys(agent.label for agent in chosen if not agent.effort_control):
            context.emit("warning", f"{label} has no control for effort, so that setting does nothing for it.")


def announce_start(context: RunContext, job: str, title: str, agent: str, done: int = 0, total: int = 0) -> None:
    """Send the run's first event, once it is sure that the repository accepts clew's messages and can sign."""
    context.committer.messages.write("Check that commit messages are accepted", "", {"Event": "plan", "Plan": job})
    context.workspace.branch.try_signing()
    folder, branch = str(context.repo.root), context.workspace.branch.short
    text = f"This run owns {folder} until it ends, and commits to {branch}. To steer it: clew tell, edit or stop."
    context.emit(
        "started", text, plan=job, title=title, folder=folder, branch=branch, agent=agent, done=done, total=total
    )


def try_pre_commit(context: RunContext, job: str) -> None:
    """A hook that refuses the last commit would refuse every attempt."""
    workspace = context.workspace
    if not hooks.command(context.repo, "pre-commit"):
        return

    def run() -> CheckResult | None:
        workspace.index.publish()
        result = setting_up.run_hook(context.repo, context.checks, context.repo.patience.seconds, "pre-commit")
        workspace.tidy("The pre-commit hook")
        return result

    with workspace.in_flight():
        result = run()
        if result and not result.passed and not context.stop_switch.now():
            # Git runs no hook for an empty commit, so some fail when nothing is staged.
            text, encoding = decode(workspace.read(job) or b"", job)
            with workspace.trying({job: encoding.encode(f"{text}\n<!-- clew -->\n")}):
                result = run()
        workspace.index.publish()
    context.stop_switch.check()
    if not result or result.passed:
        return
    if context.options.allow_red:
        context.emit("notice", "The pre-commit hook fails now. Each attempt must pass it all the same.")
        return
    cause = "The pre-commit hook fails on the last commit, so it would refuse every attempt."
    fix = with_worktree_advice(context, "Fix it first. If the first action is to fix it, use --allow-red.")
    raise ClewError(f"{cause}\n\n{tail(result.describe(), 3_000)}\n", fix)
