from pathlib import Path
from typing import Any

import click

from clew.cli.options import COUNT, run_options


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--until", metavar="COMMAND", help="The verifier: the loop ends when this passes.")
@click.option("--gate", "gates", metavar="COMMAND", multiple=True, help="Must pass for a round to be kept. May repeat.")
@click.option("--name", metavar="NAME", help="Its record goes in docs/loops/NAME. Default: the spec's or the file's.")
@click.option("--max-iterations", type=COUNT, help="The most rounds in this run. Default: the spec's budget, or 8.")
@run_options
def command(
    file: Path, until: str | None, gates: tuple[str, ...], name: str | None, as_json: bool, **flags: Any
) -> int:
    """Repeat one prompt until a verifier passes.

    FILE is a prompt, or a table that specifies a loop. Each round makes one change with a fresh agent, and is checked
    and committed as an iteration of a plan is.

    \b
    Exit 0  the verifier passes
         3  3 failed verifications in a row, 2 rounds that change nothing, or a question
         4  the rounds or the budget ran out
    """
    from clew.cli.running import offer_git_init, options_from
    from clew.cli.views.watch import watching
    from clew.rounds.running import run_loop

    offer_git_init(file)
    with watching(as_json=as_json) as emit:
        return run_loop(file, options_from(**flags), emit, name=name, until=until, gates=gates)
