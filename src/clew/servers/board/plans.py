"""The pages about plans."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from clew.base.secrets import mask
from clew.base.text import printable
from clew.engine import inbox
from clew.engine.jobs.plan import replies
from clew.engine.steering import notes
from clew.repo import diffs, hints, transcripts
from clew.report.model import clean
from clew.report.overview import by_workstream, total_cost
from clew.servers.board.pages import Board, LoadedPlan, NotFound, Page, Parameters, fingerprint

_TIMELINE_ROWS = 100
_BOXES_OF_A_PHASE = 1_000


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
    source, run = opened.source, board.finder.running().get(opened.source.plan)
    posted = [message for _, message in inbox.waiting(source.repo, source.plan)]
    standing = notes.standing(source.repo, source.plan, opened.plan)
    values = {
        "run": run,
        "stopping": run and board.repo.store.stop_request(run.pid).exists(),
        "requests": [(request, replies.to(request.blocker, posted)) for request in opened.requests],
        "notes": [(note._replace(text=clean(note.text)), fingerprint(note.text, note.key)) for note in standing],
        "most_boxes": _BOXES_OF_A_PHASE,
    }
    return Page("plan.html", _plan_values(opened) | values)


def boxes(board: Board, fields: Parameters) -> Page:
    """All of one phase, or the criteria, where the plan's own page has too many to keep up to date."""
    opened = board.open(fields)
    groups = {phase.id: (phase.title, phase.actions) for phase in opened.report.phases}
    if not (found := (groups | {"criteria": ("Success criteria", opened.report.criteria)}).get(fields["phase"])):
        raise NotFound(f"{opened.source.plan} has no such phase.")
    return Page("boxes.html", _plan_values(opened) | {"title": found[0], "items": found[1]})


def timeline(board: Board, fields: Parameters) -> Page:
    opened = board.open(fields)
    refused = "refused" in fields
    steps = (opened.report.refused if refused else opened.report.iterations)[::-1]
    before = fields.number("before", opened.report.iteration + 1)
    older = [step for step in steps if step.number < before]
    shown, has_older = older[:_TIMELINE_ROWS], len(older) > _TIMELINE_ROWS
    first = shown[-1].number if has_older else 0
    decided = [] if refused else [one for one in opened.past.steering if first <= one.after < before]
    rows = [*((step.number, 0, step) for step in shown), *((one.after, n, one) for n, one in enumerate(decided, 1))]
    values = {
        "steps": shown,
        "rows": [row for _, _, row in sorted(rows, key=lambda row: row[:2], reverse=True)],
        "filter": {"refused": 1} if refused else {},
        "has_newer": len(older) < len(steps),
        "has_older": has_older,
    }
    return Page("timeline.html", _plan_values(opened) | values)


def iteration(board: Board, fields: Parameters) -> Page:
    opened, number = board.open(fields), fields.number("number")
    known = {one.number: one for one in opened.past.iterations}
    if not (one := known.get(number)):
        raise NotFound(f"{opened.source.plan} has no iteration {number} on this branch.")
    values = {
        "one": one,
        "step": next(step for step in opened.report.iterations if step.number == number),
        "kept": {title: mask(text) for title, text in transcripts.read(board.repo, one).items()},
        "files": [(file, list(_kinds(file.patch))) for file in diffs.of_iteration(opened.source.repo, one)],
        "restore_hint": hints.restore_hint(one.saved),
        "earlier": max((other for other in known if other < number), default=None),
        "later": min((other for other in known if other > number), default=None),
    }
    return Page("iteration.html", _plan_values(opened) | values)


def _plan_values(opened: LoadedPlan) -> dict[str, Any]:
    return {"path": opened.source.plan, "source": opened.source, "entry": opened.entry, "report": opened.report}


def _kinds(patch: str) -> Iterator[tuple[str, str]]:
    """The lines of one file's patch, each after its kind."""
    in_header = False
    for line in printable(patch).removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            in_header = True
        elif line.startswith(("@@", "[")):
            in_header = False
            yield "hunk", line
        elif not in_header:
            yield {"+": "added", "-": "removed"}.get(line[:1], "same"), line
        elif not line.startswith(("index ", "--- ", "+++ ")):
            yield "hunk", line
