from pathlib import Path

import click


@click.command()
def command() -> None:
    """End the run after its current iteration."""
    from clew.engine.steering import control
    from clew.repo.git import Repo

    click.echo(control.stop(Repo.open(Path.cwd())))
