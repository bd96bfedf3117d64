from pathlib import Path
from typing import Any

import click

from clew.cli.options import COUNT, plan_argument, run_options


@click.command()
@plan_argument
@click.option("--once", is_flag=True, help="Do one iteration.")
@click.option("--max-iterations", type=COUNT, help="Stop after this many iterations of this run.")
@click.option("--jobs", type=click.IntRange(1), default=1, metavar="N", help="Do up to N independent actions at once.")
@click.option("--worktree", is_flag=True, help="Run in another folder, and leave the result on a new branch.")
@click.option("--retry", is_flag=True, help="Try parked actions again.")
@click.option("--dry-run", is_flag=True, help="Show the next prompt and an estimate. Runs only the gates, in a copy.")
@click.option("--pr", is_flag=True, help="At the end, push the branch and open a pull request with the report.")
@click.option("--temporal", metavar="HOST:PORT", help="Send attempts to `clew worker`s through this Temporal server.")
@click.option("--remote", metavar="GIT_URL", help="With --temporal: the repository through which work travels.")
@run_options
def command(plan: Path, once: bool, dry_run: bool, pr: bool, as_json: bool, **flags: Any) -> int:
    """Work through a plan, one fresh agent for each action.

    PLAN is PRD.md unless you name another. To resume, run the same command again.

    \b
    Exit 0  TASK_COMPLETE       every box is closed and every check passes
         2                      refused before starting
         3  BLOCKED_NEED_HUMAN  a question, an approval or one of the plan's limits
         4  CONTINUE            work is left
         5  AGENT_UNAVAILABLE   not installed, logged out or out of quota
    """
    from clew.cli.running import offer_git_init, options_from, pull_request_opener
    from clew.cli.views.watch import watching
    from clew.loop.running import OpenPlace, run_plan

    if once:
        flags["max_iterations"] = 1
    options = options_from(**flags)
    if bool(options.temporal) != bool(options.remote):
        raise click.UsageError("--temporal and --remote go together.")
    if dry_run:
        from clew.cli.views.forecast import show_forecast
        from clew.loop.rehearsal import forecast

        show_forecast(forecast(plan, options), as_json)
        return 0
    places: OpenPlace | None = None
    if options.temporal:
        from clew.temporal.coordinator import open_coordinator

        places = open_coordinator
    offer_git_init(plan)
    publish = pull_request_opener(plan, options) if pr else None
    with watching(as_json=as_json, worktree=options.worktree) as emit:
        return run_plan(plan, options, emit, places, publish).exit_code
