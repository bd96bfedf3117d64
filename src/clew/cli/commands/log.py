from pathlib import Path

import click

from clew.cli.options import ITERATION, plan_option


@click.command()
@click.argument("number", metavar="[N]", type=ITERATION, required=False)
@plan_option
def command(number: int | None, plan: Path | None) -> None:
    """List the iterations, or show one in full.

    With N, it shows that iteration's prompt, transcript, check output and diff. If the iteration failed, it also says
    how to restore its work.
    """
    import shlex

    from clew.cli.views.log import show_iteration, show_log
    from clew.engine.jobs.plan.location import find
    from clew.repo import diffs, journal, transcripts

    source = find(plan, loops=True)
    repo, name, branch = source.repo, source.plan, (source.revision, "--")
    if number is not None:
        one = journal.find(repo, name, number, *branch)
        undo = f"clew undo {number}" + (f" --plan {shlex.quote(str(plan))}" if plan else "")
        diff = "".join(file.patch for file in diffs.of_iteration(repo, one))
        show_iteration(one, transcripts.read(repo, one), diff, undo if source.checked_out else None)
    elif iterations := journal.of_plan(repo, name, *branch):
        show_log(iterations)
    else:
        click.echo(f"{name} has no iterations on this branch.")
