from pathlib import Path

import click

from clew.cli.options import plan_option


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--action", metavar="ID", help="The action that the note is for. Default: every later prompt.")
@plan_option
def command(text: tuple[str, ...], action: str | None, plan: Path | None) -> None:
    """Answer a question, or leave a note for the agents.

    A parked action that it is for gets a fresh set of attempts.
    """
    from clew.cli.views.text import say
    from clew.loop import control

    say(control.tell(control.find(plan), " ".join(text), action))
