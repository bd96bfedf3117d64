import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clew.cli import options

if TYPE_CHECKING:
    from clew.agents.consultant import Consultant
    from clew.learning.consulting import Reading


@click.command()
@click.option("--since", type=options.DURATION, help="Read only this much of the past, such as 7d.")
@click.option(
    "--repo",
    "repos",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Read this repository too. May repeat.",
)
@click.option("--no-agent", is_flag=True, help="Call no agent, and so spend nothing.")
@options.agent_options
@options.json_option
def command(since: float | None, repos: tuple[Path, ...], no_agent: bool, as_json: bool, **flags: str | None) -> int:
    """Propose rules from what recurs in the history.

    It finds lessons and failures that recur across plans, reverts, files that keep breaking and budgets that run out,
    and writes a report in .clew/audits. Nothing that it proposes takes effect until you activate or approve it.

    An agent words the rules better and finds insights. One that a flag or the settings name is used. One that is only
    installed is used if you agree at the terminal.
    """
    from clew.agents.consultant import Consultant
    from clew.base.errors import ClewError
    from clew.base.options import Options
    from clew.cli.views.learning import show_audit
    from clew.cli.views.text import print_json, say
    from clew.learning.audit import Audit

    if no_agent and any(flags.values()):
        raise click.UsageError("--no-agent cannot go with --agent, --agent-cmd or --model.")
    audit = Audit(Path.cwd(), repos, since)
    chosen = Options(agent=flags["agent"], agent_cmd=flags["agent_cmd"], model=flags["model"])
    consultant = Consultant(audit.root, chosen, tell=lambda line: say(line, err=True))
    if chosen.agent or chosen.agent_cmd is not None:
        consultant.agent()  # An agent that a flag names must be installed.
    failure = None
    if not no_agent and audit.reading and _should_consult(consultant, audit.reading):
        try:
            audit.consult(consultant)
        except ClewError as error:
            failure = error
            audit.report.remarks.append("The agent failed, so the rules are worded as they were found.")
    report = audit.save()
    if as_json:
        print_json(report.to_json())
    else:
        show_audit(report)
    if failure:
        raise failure
    return 0


def _should_consult(consultant: "Consultant", reading: "Reading") -> bool:
    """An agent that is only installed, and not named anywhere, is paid only if the person agrees."""
    from clew.base.errors import UNAVAILABLE, ClewError
    from clew.cli.views.text import say

    try:
        label = consultant.agent().label
    except ClewError as error:
        if error.exit_code != UNAVAILABLE:
            raise
        say(f"{error.cause} Going on without one: rules are worded as found, and there are no insights.", err=True)
        return False
    if consultant.is_chosen:
        say(f"Asking {label} to read {reading.describe()}. To spend nothing, use --no-agent.", err=True)
        return True
    if sys.stdin.isatty():
        return click.confirm(f"Have {label} read {reading.describe()}, to word rules and find insights?", err=True)
    say(f"No agent is used, since none was named. With --agent, {label} could read {reading.describe()}.", err=True)
    return False
