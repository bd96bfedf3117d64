import shlex
from pathlib import Path

import click

from clew.cli.options import plan_argument


@click.command()
@plan_argument
@click.option("--full", is_flag=True, help="Include constraints, two phases and limits, with hints on other fields.")
def command(plan: Path, full: bool) -> None:
    """Write a starter plan to fill in.

    It finds the project's test command and makes that the plan's gate, which must pass after every action. It
    never overwrites a file.
    """
    from clew.authoring.starter import start_plan
    from clew.cli.views.text import say

    starter = start_plan(plan, full=full)
    named = "" if plan == Path("PRD.md") else f" {shlex.quote(str(plan))}"
    say(f"Wrote {plan}.")
    say(
        "Gate:  ",
        f"`{starter.gate}` must pass after every action." if starter.gate else "none. No test command was found.",
    )
    say("Agent: ", f"{starter.agent}." if starter.agent else "none is installed. `clew doctor` says how to get one.")
    say()
    if not starter.in_git:
        say("This folder is not a git repository yet. Run: ", ("git init", "bold"))
    say("Replace the text in [brackets], then: ", (f"clew lint{named}", "bold"), " and ", (f"clew run{named}", "bold"))
