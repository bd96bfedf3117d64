from pathlib import Path
from typing import Any

import click

from clew.cli.options import COUNT, FILE, run_options


@click.command()
@click.argument("file", type=FILE)
@click.option("--until", metavar="COMMAND", help="The verifier: the loop ends when this passes.")
@click.option("--gate", "gates", metavar="COMMAND", multiple=True, help="Keep a round only if this passes. Repeatable.")
@click.option("--name", metavar="NAME", help="Keep the record in docs/loops/NAME. Default: a name from FILE.")
@click.option("--max-iterations", type=COUNT, help="The maximum rounds in this run. Default: the table's budget, or 8.")
@run_options
def command(
    file: Path, until: str | None, gates: tuple[str, ...], name: str | None, as_json: bool, **flags: Any
) -> int:
    """Repeat one prompt until a verifier passes.

    FILE is a prompt, or a markdown table that specifies the loop. In each round a fresh agent makes one change, which
    is checked and committed like an iteration of a plan.

    \b
    Exit 0  the verifier passes
         3  three verifications failed in a row, two rounds changed nothing, or the agent has a question
         4  the rounds or the budget ran out
    """
    from clew.cli.running import offer_git_init, options_from
    from clew.cli.views.watch import watching
    from clew.engine.running import run_loop

    offer_git_init(file)
    with watching(as_json=as_json) as emit:
        return run_loop(file, options_from(**flags), emit, name=name, until=until, gates=gates)
