from pathlib import Path

import click

from clew.cli.options import plan_option


@click.command()
@click.argument("wanted", metavar="ID")
@click.option("--amendment", is_flag=True, help="Accept an amendment from an action that can be approved itself.")
@plan_option
def command(wanted: str, amendment: bool, plan: Path | None) -> None:
    """Approve an action or phase, pass a human check, or accept an amendment.

    An approval is valid once, and only for the text and commands as they are now.
    """
    from clew.cli.views.text import say
    from clew.engine.steering import control

    say(control.approve(control.find(plan), wanted, amendment=amendment))
