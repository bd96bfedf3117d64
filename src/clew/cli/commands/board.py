from pathlib import Path

import click


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=0, metavar="N", help="Default: any free port.")
def command(port: int) -> None:
    """Watch and steer every plan from a browser.

    It listens on 127.0.0.1 only. The address that it prints contains a token, and anyone who has that can approve
    commands.
    """
    from clew.cli.views.text import say
    from clew.repo.git import Repo
    from clew.servers.board import serve

    def announce(address: str) -> None:
        say("The board is at ", (address, "bold"))
        say(("Anyone with this address can approve commands. Ctrl-C stops the board; runs continue.", "dim"))

    serve(Repo.open(Path.cwd()), port, announce)
