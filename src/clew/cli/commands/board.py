from pathlib import Path

import click


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=0, metavar="N", help="Default: any that is free.")
def command(port: int) -> None:
    """Watch and steer every plan from a browser.

    It listens on 127.0.0.1 only. The address that it prints holds a token: whoever has it can approve commands.
    """
    from clew.board import serve
    from clew.cli.views.text import say
    from clew.git import Repo

    def announce(address: str) -> None:
        say("The board is at ", (address, "bold"))
        say(("Whoever has this address can approve commands. Ctrl-C ends the board, and no run.", "dim"))

    serve(Repo.open(Path.cwd()), port, announce)
