import shlex
from pathlib import Path

import click

from clew.cli.options import plan_argument


@click.command()
@plan_argument
@click.option("--full", is_flag=True, help="Include constraints, two phases and limits, with hints on other fields.")
def command(plan: Path, full: bool) -> None:
    """Write a starter plan to fill in.

    It finds the project's test command and makes that the plan's gate. It never overwrites a file.
    """
    from clew.cli.views.text import say
    from clew.starting.starter import start_plan

    started = start_plan(plan, full=full)
    named = "" if plan == Path("PRD.md") else f" {shlex.quote(str(plan))}"
    say(f"Wrote {plan}.")
    say(
        "Gate:  ",
        f"{started.gate} must pass after every action." if started.gate else "none, as no test command was found.",
    )
    say("Agent: ", f"{started.agent}." if started.agent else "none is installed. `clew doctor` says how to get one.")
    say()
    if not started.in_git:
        say("This folder is not a git repository yet. Run: ", ("git init", "bold"))
    say("Replace the text in [brackets], then: ", (f"clew lint{named}", "bold"), " and ", (f"clew run{named}", "bold"))
