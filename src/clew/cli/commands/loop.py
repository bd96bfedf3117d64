import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clew.cli.options import COUNT, FILE, run_options

if TYPE_CHECKING:
    from clew.engine.jobs.loop.scores import Aim


@click.command()
@click.argument("file", type=FILE)
@click.option("--until", metavar="COMMAND", help="The verifier: the loop ends when this passes.")
@click.option("--gate", "gates", metavar="COMMAND", multiple=True, help="Keep a round only if this passes. Repeatable.")
@click.option("--minimize", metavar="COMMAND", help="Keep a round only if the last number that this prints is lower.")
@click.option("--maximize", metavar="COMMAND", help="Keep a round only if the last number that this prints is higher.")
@click.option("--target", type=float, metavar="N", help="The loop ends when that number is at least as good as N.")
@click.option("--tolerance", metavar="AMOUNT", help="Count a gain of up to this, such as 2% or 0.5, as noise.")
@click.option("--name", metavar="NAME", help="Keep the record in docs/loops/NAME. Default: a name from FILE.")
@click.option("--max-iterations", type=COUNT, help="The maximum rounds in this run. Default: the table's budget, or 8.")
@run_options
def command(
    file: Path, until: str | None, gates: tuple[str, ...], name: str | None, as_json: bool, **flags: Any
) -> int:
    """Repeat one prompt until a verifier passes, or to make a number better.

    FILE is a prompt, or a markdown table that specifies the loop. In each round a fresh agent makes one change, which
    is checked and committed like an iteration of a plan.

    \b
    Exit 0  the verifier passes, and any target is met
         3  three verifications failed in a row, two rounds changed nothing, or the agent has a question
         4  the rounds or the budget ran out
    """
    from clew.cli.running import offer_git_init, options_from
    from clew.cli.views.watch import watching
    from clew.engine.running import run_loop

    aim = _aim(*(flags.pop(name) for name in ("minimize", "maximize", "target", "tolerance")))
    offer_git_init(file)
    with watching(as_json=as_json) as emit:
        return run_loop(file, options_from(**flags), emit, name=name, until=until, gates=gates, aim=aim)


def _aim(minimize: str | None, maximize: str | None, target: float | None, tolerance: str | None) -> "Aim | None":
    from clew.checks.measures import Bar
    from clew.engine.jobs.loop.scores import Aim
    from clew.engine.jobs.loop.spec import ROUND
    from clew.plan.fields import Measure, read_tolerance

    if minimize is not None and maximize is not None:
        raise click.UsageError("Use --minimize or --maximize, not both.")
    if (measure := maximize if minimize is None else minimize) is None:
        if target is not None or tolerance is not None:
            raise click.UsageError("--target and --tolerance need --minimize or --maximize.")
        return None
    if target is not None and not math.isfinite(target):
        raise click.UsageError("--target must be a number.")
    if (noise := read_tolerance(tolerance or "0")) is None:
        raise click.UsageError("--tolerance must be a share under 100%, such as 2%, or a plain number.")
    return Aim(Bar(Measure(measure, minimize is not None), noise, ROUND), target)
