from pathlib import Path
from typing import Any

import click

from clew.cli.options import agent_options, plan_argument


@click.command()
@plan_argument
@click.option("--retry", is_flag=True, help="Try parked actions again.")
@click.option("--allow-red", is_flag=True, help="Start although a gate fails.")
@agent_options
def command(plan: Path, **flags: Any) -> int:
    """Print the next action's prompt, to do it yourself.

    For an agent in an editor or a chat, or for a person. Do the work, then run `clew done`. An agent is started only
    where the plan calls for a review. If no action is left, it exits as `run` does.
    """
    from clew.cli.views.story import Story
    from clew.cli.views.text import say
    from clew.events import Event, Events
    from clew.loop.by_hand import next_prompt
    from clew.loop.options import Options

    story = Story(again="clew next")

    def aside(event: Event) -> None:
        for line in story.lines(event) if event.event not in ("started", "iteration") else ():
            say(*line, err=event.event != "finished")

    found = next_prompt(plan, Options(**flags), Events(aside))
    if isinstance(found, str):
        say(found.rstrip())
    return 0 if isinstance(found, str) else found.exit_code
