from importlib import import_module
from pathlib import Path
from typing import Any

import click

from clew.cli.options import COUNT, plan_argument, run_options


def _ids(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    ids = tuple(name for value in values for name in value.replace(",", " ").split())
    if values and not ids:
        raise click.BadParameter("It needs an id, such as 2 or 1.3. `clew status` lists them.")
    return ids


@click.command()
@plan_argument
@click.option("--once", is_flag=True, help="Do one iteration.")
@click.option("--max-iterations", type=COUNT, help="Stop when this run has done this many iterations.")
@click.option(
    "--only", metavar="ID[,ID]", multiple=True, callback=_ids, help="Do only these actions or phases. Repeatable."
)
@click.option("--jobs", type=click.IntRange(1), default=1, metavar="N", help="Do up to N independent actions at once.")
@click.option("--worktree", is_flag=True, help="Run in a git worktree, and leave the result on a new branch.")
@click.option("--retry", is_flag=True, help="Retry parked actions: those set aside to wait for a person.")
@click.option("--wait", is_flag=True, help="When only a person can help, wait for their answer instead of ending.")
@click.option(
    "--dry-run", is_flag=True, help="Show the next prompt and an estimate. Only the gates are run, in a copy."
)
@click.option("--pr", is_flag=True, help="At the end, push the branch and open a pull request with the report.")
@click.option("--temporal", metavar="HOST:PORT", help="Send attempts to `clew worker`s through this Temporal server.")
@click.option("--remote", metavar="GIT_URL", help="With --temporal: the git remote shared with the workers.")
@run_options
def command(plan: Path, once: bool, dry_run: bool, pr: bool, as_json: bool, **flags: Any) -> int:
    """Work through a plan, one fresh agent for each action.

    PLAN defaults to PRD.md. To resume, run the same command again.

    \b
    Exit 0  TASK_COMPLETE       every box is closed, and any checks and gates pass
         2                      the run could not start
         3  BLOCKED_NEED_HUMAN  it needs an answer or an approval, or reached one of the plan's limits
         4  CONTINUE            work is left
         5  AGENT_UNAVAILABLE   the agent is not installed, logged out or out of quota
    """
    from clew.cli.running import offer_git_init, options_from
    from clew.cli.views.watch import watching
    from clew.engine.running import run_plan

    if once:
        flags["max_iterations"] = 1
    options = options_from(**flags)
    if bool(options.temporal) != bool(options.remote):
        raise click.UsageError("--temporal and --remote must be used together.")
    if dry_run:
        from clew.cli.views.forecast import show_forecast
        from clew.engine.jobs.plan.dry_run import forecast

        show_forecast(forecast(plan, options), as_json)
        return 0
    if options.temporal:
        import_module("clew.engine.executors.temporal")  # A missing extra is named before anything is changed.
    offer_git_init(plan)
    publish = None
    if pr:
        from clew.report import pull_request

        publish = pull_request.prepare(plan, worktree=options.worktree)
    with watching(as_json=as_json) as emit:
        return run_plan(plan, options, emit, publish).exit_code
