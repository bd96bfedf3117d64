"""What `status --all` prints."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from clew.base import units
from clew.base.text import count, one_line, some, without_id
from clew.cli.views.text import say
from clew.report.overview import STATES, by_workstream, total_cost
from clew.report.rows import PlanSummary

_STYLES = {"waiting": "bold yellow", "unreadable": "red", "running": "cyan", "complete": "green"}
_SHOWN_DECISIONS = 3


def show_overview(entries: Sequence[PlanSummary], root: Path) -> None:
    if not entries:
        say("This repository has no plan. To start one: ", ("clew init", "bold"))
        return
    widths = [min(max(map(len, column)), 64) for column in zip(*map(_cells, entries), strict=True)]
    groups = by_workstream(entries)
    for name, members in groups:
        if name or len(groups) > 1:
            say((one_line(name, 80) or "No workstream", "bold"))
        for entry in members:
            _show(entry, widths)
        say()
    states = Counter(entry.state for entry in entries)
    kinds, cost = Counter("loop" if entry.loop else "plan" for entry in entries), total_cost(entries)
    say(
        (" and ".join(count(number, kind) for kind, number in sorted(kinds.items(), reverse=True)), "bold"),
        ": " + ", ".join(f"{states[state]:,} {state}" for state in STATES if states[state]),
        "." if cost is None else f". {units.dollars(cost)} in total.",
    )
    if not root.samefile("."):
        say((f"Paths and commands are relative to {root}.", "dim"))


def _cells(entry: PlanSummary) -> tuple[str, str, str, str]:
    cost = "" if entry.usage.cost_usd is None else units.dollars(entry.usage.cost_usd)
    progress = (
        count(entry.iteration, "round") if entry.loop else f"{entry.done:,}/{entry.total:,}" if entry.total else ""
    )
    return entry.state, one_line(entry.plan), progress, cost


def _show(entry: PlanSummary, widths: Sequence[int]) -> None:
    state, plan, progress, cost = _cells(entry)
    notes = []
    if entry.running and entry.state != "running":
        notes.append("running")
    if claimed := entry.evidence.get("claimed"):
        notes.append(f"{claimed:,} claimed")
    if entry.answered:
        notes.append(f"{some(entry.answered)} answered")
    if entry.branch:
        notes.append(f"on {entry.branch}")
    say(
        (f"  {state:<{widths[0]}}  ", _STYLES.get(state, "dim")),
        f"{plan:<{widths[1]}}  {progress:>{widths[2]}}  ",
        (f"{cost:>{widths[3]}}  " if widths[3] else "", "dim"),
        one_line(entry.title, 60) if entry.title != entry.plan else "",
        (f" ({', '.join(notes)})" if notes else "", "dim"),
    )
    margin = " " * (widths[0] + 4)
    if entry.state == "unreadable":
        say(margin, (one_line(entry.reason), "red"))
    elif entry.state == "waiting":
        for decision in entry.decisions[:_SHOWN_DECISIONS]:
            about = f"{decision.id} {one_line(without_id(decision.id, decision.text), 60)}: " if decision.id else ""
            say(margin, about, (one_line(decision.question, 200), "yellow"))
            if decision.command:
                say(margin, ("→ ", "dim"), one_line(decision.command, 1_000))
        if (more := len(entry.decisions) - _SHOWN_DECISIONS) > 0:
            say(margin, (f"And {more:,} more.", "dim"))
