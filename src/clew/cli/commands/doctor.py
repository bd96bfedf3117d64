from pathlib import Path

import click

from clew.cli.options import AGENT_NAME, plan_argument


@click.command()
@plan_argument
@click.option("--agent", type=AGENT_NAME, help="The agent that you mean to run with.")
@click.option("--agent-cmd", metavar="COMMAND", help="Or the command.")
def command(plan: Path, agent: str | None, agent_cmd: str | None) -> int:
    """Check git, the plan and the agents.

    It says how far each agent enforces `Access` and `Tools`, and calls no model. It exits 2 if a run could not start.
    """
    import shutil
    import textwrap

    from clew.authoring.doctor import examine
    from clew.cli.views.text import say

    marks = {"ok": ("✓ ", "green"), "note": ("· ", "yellow"), "problem": ("✗ ", "red")}
    width, healthy = min(shutil.get_terminal_size().columns, 120), True
    for finding in examine(plan, agent, agent_cmd):
        healthy = healthy and finding.level != "problem"
        say(marks[finding.level], finding.text)
        for detail in filter(None, finding.details):
            say((textwrap.fill(detail, width, initial_indent="    ", subsequent_indent="      "), "dim"))
    return 0 if healthy else 2
