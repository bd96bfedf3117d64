import sys
from pathlib import Path
from typing import Any

import click

from clew.cli.options import agent_options


@click.command()
@click.option("--report", default="", metavar="TEXT", help="The report that the prompt asked for, or - for stdin.")
@agent_options
def command(report: str, **flags: Any) -> int:
    """Check and commit the action that `clew next` started.

    The exit codes are those of `clew run --once`. Work that is not accepted is saved, and the next `clew next` restores
    it so that you can fix it.
    """
    from clew.base.options import Options
    from clew.cli.views.watch import watching
    from clew.engine.executors.by_hand import finish

    text = sys.stdin.buffer.read().decode(errors="replace") if report == "-" else report
    with watching(resume="clew next") as emit:
        return finish(Path.cwd(), text, Options(**flags), emit).exit_code
