from pathlib import Path

import click

from clew.cli.options import plan_option


@click.command()
@click.argument("wanted", metavar="ID")
@plan_option
def command(wanted: str, plan: Path | None) -> None:
    """Approve an action or phase, or pass a human check.

    An approval is valid once, and only for the text and commands as they are now.
    """
    from clew.cli.views.text import say
    from clew.engine.steering import control

    say(control.approve(control.find(plan), wanted))
