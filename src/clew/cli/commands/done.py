import sys
from pathlib import Path
from typing import Any

import click

from clew.cli.options import agent_options


@click.command()
@click.option("--report", default="", metavar="TEXT", help="The report's lines, or - to read them from standard input.")
@agent_options
def command(report: str, **flags: Any) -> int:
    """Judge and commit the action that `next` gave out.

    It exits as `run --once` does. Work that is not accepted is saved, and `clew next` puts it back to build on.
    """
    from clew.cli.views.watch import watching
    from clew.loop.by_hand import finish
    from clew.loop.options import Options

    text = sys.stdin.buffer.read().decode(errors="replace") if report == "-" else report
    with watching(again="clew next") as emit:
        return finish(Path.cwd(), text, Options(**flags), emit).exit_code
