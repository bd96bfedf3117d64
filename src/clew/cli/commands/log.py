from pathlib import Path

import click

from clew.cli.options import ITERATION, plan_option


@click.command()
@click.argument("number", metavar="[N]", type=ITERATION, required=False)
@plan_option
def command(number: int | None, plan: Path | None) -> None:
    """List the iterations, or show one in full.

    With N: its prompt, transcript, check output and diff, and how to get its work back if it failed.
    """
    from clew import journal, transcripts
    from clew.cli.views.log import show_iteration, show_log
    from clew.loop.control import find

    repo, name = find(plan, loops=True)
    if number is not None:
        one = journal.find(repo, name, number)
        show_iteration(one, transcripts.read(repo, name, number), journal.diff(repo, one))
    elif iterations := journal.of_plan(repo, name):
        show_log(iterations)
    else:
        click.echo(f"{name} has had no iteration on this branch.")
