from pathlib import Path

import click

from clew.cli.options import json_option, last_plan_argument


@click.command()
@last_plan_argument
@click.option("--all", "every", is_flag=True, help="Show every plan and loop in the repository, by workstream.")
@json_option
def command(plan: Path | None, every: bool, as_json: bool) -> None:
    """Show where a plan stands.

    PLAN defaults to the one that ran last, or PRD.md. After `clew run --worktree`, it shows the plan in that worktree.
    It changes nothing, and needs a git repository only for --all, which lists plans that wait for a person first.
    """
    if every:
        if plan:
            raise click.UsageError("Give a plan or --all, not both.")
        _show_all(as_json)
        return
    from clew.cli.views.text import print_json
    from clew.engine.jobs.plan.read_plan import view
    from clew.engine.jobs.plan.status import status_of

    found = view(plan)
    if as_json:
        print_json(status_of(found.plan).to_json())
    else:
        from clew.cli.views.plans import show_status

        show_status(found.plan, status_of(found.plan), found.remarks, found.argument, found.run, found.answered)


def _show_all(as_json: bool) -> None:
    from clew.cli.views.overview import show_overview
    from clew.cli.views.text import print_json
    from clew.repo.git import Repo
    from clew.report.overview import PlanFinder

    repo = Repo.open(Path.cwd())
    entries = PlanFinder(repo).entries()
    if as_json:
        plans, loops = ([one.to_json() for one in entries if bool(one.loop) is is_loop] for is_loop in (False, True))
        print_json({"version": 1, "plans": plans, "loops": loops})
    else:
        show_overview(entries, repo.root)
