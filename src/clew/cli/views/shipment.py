"""What `clew ship` prints."""

import shlex

from clew.base.text import count, one_line, tail
from clew.cli.views.text import say
from clew.report.shipping.shipment import Shipment

_SHOWN_COMMITS = 30


def show_shipment(shipment: Shipment, *, wanted_pr: bool) -> None:
    commits = shipment.commits
    say((shipment.branch, "bold"), f": {count(len(commits), 'commit')}" if commits else " is up to date")
    for commit in commits[:_SHOWN_COMMITS]:
        say((f"  {commit.id[:8]} ", "dim"), one_line(commit.subject, 100))
    if len(commits) > _SHOWN_COMMITS:
        say((f"  and {len(commits) - _SHOWN_COMMITS:,} more", "dim"))
    for remark in shipment.remarks:
        say((remark, "yellow"))
    for result in shipment.red_gates:
        say((f"The gate `{one_line(result.command, 120)}` fails on this branch.", "bold red"))
        say(tail(result.describe(), 3_000))
    if shipment.red_gates:
        held = " Nothing was pushed." if wanted_pr else ""
        say(f"If it needs the plan, ship with --with-plan. If it needs ignored files, add `Setup` or `Copy`.{held}")
    else:
        say("Every gate passes on it." if shipment.gates else "There is no gate, so nothing was run on it.")
    if shipment.pull_request:
        say("Pull request: ", (shipment.pull_request, "bold"))
    else:
        commits_of_it = f"{shipment.base[:12]}..{shipment.branch}" if shipment.base else shipment.branch
        say("To read it: ", (f"git log -p --reverse {shlex.quote(commits_of_it)} --", "bold"))
