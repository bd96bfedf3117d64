from typing import Any

import click

from clew.cli.options import agent_options


@click.command()
@click.option("--temporal", metavar="HOST:PORT", required=True, help="The Temporal server that runs use.")
@click.option(
    "--remote", "remotes", metavar="GIT_URL", required=True, multiple=True, help="A repository to serve. May repeat."
)
@click.option(
    "--jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="Do up to N attempts at once for each remote."
)
@agent_options
@click.option("--sandbox", is_flag=True, help="Let agents and checks write only to the work tree.")
def command(temporal: str, remotes: tuple[str, ...], **flags: Any) -> int:
    """Do attempts for runs on other machines, with this machine's agent.

    It serves `clew run --temporal HOST:PORT --remote GIT_URL` until it is stopped. Ctrl-C once finishes the attempts
    in hand; twice gives them back for another worker to finish.

    Whoever can both push to a remote and start workflows on the server can run commands here.
    """
    import time

    from clew.cli.views.text import say
    from clew.events import Event, Events
    from clew.loop.options import Options
    from clew.temporal.worker import serve

    def show(event: Event) -> None:
        styles = {"notice": "", "warning": "yellow", "waiting": "yellow", "activity": "dim", "checking": "dim"}
        if event.event in styles:
            indent = "  " * (styles[event.event] == "dim")
            say((time.strftime("%H:%M:%S "), "dim"), (indent + event.text, styles[event.event]))

    return serve(temporal, remotes, Options(**flags), Events(show))
