from pathlib import Path

import click


@click.command()
def command() -> None:
    """End the run after its current iteration."""
    from clew.git import Repo
    from clew.loop import control

    click.echo(control.stop(Repo.open(Path.cwd())))
