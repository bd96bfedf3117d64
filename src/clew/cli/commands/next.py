from pathlib import Path
from typing import Any

import click

from clew.cli.options import agent_options, plan_argument


@click.command()
@plan_argument
@click.option("--retry", is_flag=True, help="Retry parked actions: those set aside to wait for a person.")
@click.option("--allow-red", is_flag=True, help="Start even if a gate fails.")
@agent_options
def command(plan: Path, **flags: Any) -> int:
    """Print the next action's prompt, so you can do it yourself.

    This is for a person, or for an agent in an editor or a chat. Do the work, then run `clew done`. clew starts an
    agent only if the plan calls for a review. If no action is left, the exit codes are those of `clew run`.
    """
    from clew.base.events import Event, Events
    from clew.base.options import Options
    from clew.cli.views.events import EventFormatter
    from clew.cli.views.text import say
    from clew.engine.executors.by_hand import next_prompt

    formatter = EventFormatter(resume="clew next")

    def show(event: Event) -> None:
        """Progress goes to standard error, so that a pipe gets only the prompt."""
        if event.event not in ("started", "iteration"):
            for line in formatter.lines(event):
                say(*line, err=event.event != "finished")

    found = next_prompt(plan, Options(**flags), Events(show))
    if not isinstance(found, str):
        return found.exit_code
    say(found.rstrip())
    return 0
