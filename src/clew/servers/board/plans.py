"""The pages about plans."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from clew.base.secrets import mask
from clew.base.text import printable
from clew.engine import inbox
from clew.repo import hints, journal, transcripts
from clew.report.overview import by_workstream, total_cost
from clew.servers.board.pages import Board, LoadedPlan, NotFound, Page, Parameters

_TIMELINE_ROWS = 100
_DIFF_LINES = 3_000


def overview(board: Board, fields: Parameters) -> Page:
    entries = board.finder.entries()
    values = {
        "entries": entries,
        "groups": by_workstream(entries),
        "states": Counter(entry.state for entry in entries),
        "cost": total_cost(entries),
        "runs": board.finder.running(),
    }
    return Page("plans.html", values)


def plan(board: Board, fields: Parameters) -> Page:
    opened = board.open(fields)
    run = board.finder.running().get(opened.source.plan)
    posted = [message for _, message in inbox.waiting(opened.source.repo, opened.source.plan)]
    values = {
        "run": run,
        "stopping": run and board.repo.store.stop_request(run.pid).exists(),
        "requests": opened.requests,
        # A message counts as the reply only if its kind and terms match: a note does not approve anything.
        "sent": {(one["kind"], one.get("key"), one.get("digest")) for one in posted},
        "notes": opened.notes,
        "unread": [one["text"] for one in posted if one["kind"] == "tell" and not one.get("key")],
        "done_in": {one.action: one.number for one in opened.iterations.values() if one.result == "awaiting"},
    }
    return Page("plan.html", _plan_values(opened) | values)


def timeline(board: Board, fields: Parameters) -> Page:
    opened = board.open(fields)
    refused = "refused" in fields
    steps = (opened.report.refused if refused else opened.report.iterations)[::-1]
    before = fields.number("before", opened.report.iteration + 1)
    older = [step for step in steps if step.number < before]
    values = {
        "steps": older[:_TIMELINE_ROWS],
        "filter": {"refused": 1} if refused else {},
        "has_newer": len(older) < len(steps),
        "has_older": len(older) > _TIMELINE_ROWS,
    }
    return Page("timeline.html", _plan_values(opened) | values)


def iteration(board: Board, fields: Parameters) -> Page:
    opened, number = board.open(fields), fields.number("number")
    if not (one := opened.iterations.get(number)):
        raise NotFound(f"{opened.source.plan} has no iteration {number} on this branch.")
    values = {
        "one": one,
        "step": next(step for step in opened.report.iterations if step.number == number),
        "kept": {title: mask(text) for title, text in transcripts.read(board.repo, one.plan, number).items()},
        "files": _diff_by_file(journal.diff(opened.source.repo, one)),
        "restore_hint": hints.restore_hint(one.saved),
        "earlier": max((other for other in opened.iterations if other < number), default=None),
        "later": min((other for other in opened.iterations if other > number), default=None),
    }
    return Page("iteration.html", _plan_values(opened) | values)


def _plan_values(opened: LoadedPlan) -> dict[str, Any]:
    return {"path": opened.source.plan, "source": opened.source, "entry": opened.entry, "report": opened.report}


def _diff_by_file(patch: str) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each file's name and lines, and each line's kind."""
    files: list[tuple[str, list[tuple[str, str]]]] = []
    lines = printable(patch).removesuffix("\n").split("\n") if patch else []
    for kind, line in _kinds(lines[:_DIFF_LINES]):
        if kind == "file":
            files.append((line.removesuffix('"').replace(' "b/', " b/").rpartition(" b/")[2], []))
        elif files:
            files[-1][1].append((kind, line))
    if files and len(lines) > _DIFF_LINES:
        files[-1][1].append(("hunk", f"[{len(lines) - _DIFF_LINES:,} more lines of this diff are left out]"))
    return files


def _kinds(lines: list[str]) -> Iterator[tuple[str, str]]:
    in_header = False
    for line in lines:
        if line.startswith("diff --git "):
            in_header = True
            yield "file", line
        elif line.startswith("@@"):
            in_header = False
            yield "hunk", line
        elif not in_header:
            yield {"+": "added", "-": "removed"}.get(line[:1], "same"), line
        elif not line.startswith(("index ", "--- ", "+++ ")):
            yield "hunk", line
