from pathlib import Path

import click

from clew.cli.options import last_plan_argument


@click.command()
@last_plan_argument
def command(plan: Path | None) -> None:
    """Edit the plan in your editor, even during a run.

    You edit a copy, and any box that the run ticks meanwhile stays ticked. PLAN defaults to the one that ran last.
    """
    from clew.authoring.editing import edit_plan
    from clew.cli.views.text import say

    say(edit_plan(plan, lambda copy: click.edit(filename=str(copy))))
