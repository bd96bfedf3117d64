from typing import Any

import click

from clew.cli.options import agent_options, effort_option


@click.command()
@click.option("--temporal", metavar="HOST:PORT", required=True, help="The Temporal server to take work from.")
@click.option(
    "--remote", "remotes", metavar="GIT_URL", required=True, multiple=True, help="A git remote to work for. Repeatable."
)
@click.option(
    "--jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="Do up to N attempts at once for each remote."
)
@agent_options
@effort_option
@click.option("--sandbox", is_flag=True, help="Let agents and checks write only to the work tree.")
def command(temporal: str, remotes: tuple[str, ...], **flags: Any) -> int:
    """Work for runs that were started on other machines, using this machine's agent.

    It takes attempts from `clew run --temporal HOST:PORT --remote GIT_URL` until you stop it. Press Ctrl-C once to
    finish the current attempts first, or twice to hand them to another worker.

    Anyone who can both push to a remote and start workflows on the server can run commands on this machine.
    """
    import time

    from clew.base.events import Event, Events
    from clew.base.options import Options
    from clew.cli.views.text import say
    from clew.engine.executors.temporal.worker import serve

    def show(event: Event) -> None:
        styles = {"notice": "", "warning": "yellow", "waiting": "yellow", "activity": "dim", "checking": "dim"}
        if event.event in styles:
            indent = "  " if styles[event.event] == "dim" else ""
            say((time.strftime("%H:%M:%S "), "dim"), (indent + event.text, styles[event.event]))

    return serve(temporal, remotes, Options(**flags), Events(show))
