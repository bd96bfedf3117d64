from pathlib import Path

import click

from clew.cli.options import plan_option


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--action", metavar="ID", help="The action that the note is for. Default: all later actions.")
@click.option("--withdraw", is_flag=True, help="Take back the note that has these words.")
@plan_option
def command(text: tuple[str, ...], action: str | None, withdraw: bool, plan: Path | None) -> None:
    """Answer a question, or leave a note for the agents.

    If the note is for a parked action, one that was set aside to wait for a person, that action gets a fresh set of
    attempts. If that action has asked for an amendment, this turns it down.
    """
    from clew.cli.views.text import say
    from clew.engine.steering import control

    send = control.withdraw if withdraw else control.tell
    say(send(control.find(plan), " ".join(text), action))
