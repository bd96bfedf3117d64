from pathlib import Path

import click

from clew.cli.options import ITERATION, plan_option


@click.command()
@click.argument("number", metavar="N", type=ITERATION)
@plan_option
def command(number: int, plan: Path | None) -> None:
    """Revert iteration N in a new commit, and untick its box."""
    from clew.cli.views.text import say
    from clew.engine.steering import control

    say(control.undo(control.find(plan), number))
