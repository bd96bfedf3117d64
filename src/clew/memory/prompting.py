"""The memory as a run's prompts have it: a part that lasts, which providers can cache, and a recent one."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from clew.base.text import head, size
from clew.memory import personal, restoring
from clew.memory.briefing import BriefingEntries, name_left_out
from clew.memory.finding import find
from clew.memory.kinds import OF_THE_MOMENT, TAUGHT
from clew.memory.notes import Entry, wording
from clew.memory.packing import pack
from clew.memory.progress import is_report_on, stamp_for
from clew.memory.staleness import Doubter

_REQUEST = (
    "If a decision of yours replaces an entry below, leave the entry as it is, and add this line to your report: "
    "`Replaces: a few words of that entry`. If your work makes anything else in these memory files untrue, correct it "
    "there as part of the work, but do not write the log: your report is filed for you."
)
_RECENT_SHARE = 0.35
_SETTLED_SHARE = 0.3
_BATCH = 5
"""Reported entries move to a prompt's lasting part this many at a time, so that providers' caches of it stay valid."""
_LAST_REPORTS = 6


class PromptMemory(NamedTuple):
    """The memory for one prompt. `lasting` rarely changes, and goes near the start so that providers can cache it."""

    lasting: str
    recent: str
    left_out: list[str]


def for_prompt(
    root: Path,
    task: str,
    budget: int,
    known: Iterable[str] = (),
    plan: str = "",
    agent: str = "",
    *,
    private: bool = True,
) -> PromptMemory:
    """The memory for a task's prompt, in at most `budget` bytes. `lasting` depends on neither the task nor the time.

    `known` are lessons and decisions that the prompt has already. It also has the progress of `plan`. A prompt that is
    not `private` does without the person's own preferences.
    """
    if not (layout := find(root, agent)):
        shown = personal.entries()[0] if private else []
        return PromptMemory(pack(shown, budget // 2).text, "", [])
    restoring.remember_logs(layout)
    recent_room = int(budget * _RECENT_SHARE)
    room = budget - recent_room - size(_REQUEST) - 4
    material = BriefingEntries(
        layout, date.today(), _doubter(root), int(room * (1 - _SETTLED_SHARE)), set(map(wording, known))
    )
    standing, settled, moving = _by_how_often_they_change(material.curated)
    standing[:0] = material.personal if private else []
    first = pack(material.marked(standing), int(room * (1 - _SETTLED_SHARE)) if settled else room)
    second = pack(material.marked(settled), room - size(first.text))
    lasting = "\n\n".join(filter(None, (_REQUEST, first.text, second.text)))

    logs = material.logs(recent_room // 2)
    reports = [at for at, entry in enumerate(logs) if "\n  - Result: " in entry.text]
    since = reports[-_LAST_REPORTS] if len(reports) > _LAST_REPORTS else 0
    # A session note has what those reports said in sections further down, after all that earlier ones said.
    older = {
        entry
        for _, group in groupby(logs, lambda e: e.under)
        for entry in [e for e in group if e.plan][:-_LAST_REPORTS]
    }
    logs = [entry for entry in logs[since:] if entry not in older]
    entries = material.marked(moving + material.called_for(task)) + logs
    matches = material.matches(task, [*first.kept, *second.kept, *entries])
    entries = [entry for entry in entries if not _is_progress_of(plan, entry)] + matches
    today = f"Today is {material.today}."
    third = pack(entries, recent_room - size(today) - 2)
    left_out: dict[str, int] = {}
    for path, number in (item for packed in (first, second, third) for item in packed.left_out.items()):
        left_out[path] = left_out.get(path, 0) + number
    return PromptMemory(
        head(lasting, budget - recent_room),
        head(f"{today}\n\n{third.text}".rstrip(), recent_room),
        name_left_out(left_out) + material.unreadable,
    )


def _is_progress_of(plan: str, entry: Entry) -> bool:
    """Whether it is a report, a state or a next action that a run of this plan has filed."""
    is_position = bool(entry.plan) and entry.kind in ("state", "next") and entry.body.startswith(f"{plan}: ")
    is_in_session = entry.kind == "log" and entry.plan == stamp_for(plan)
    return bool(plan) and (is_report_on(f"{plan} ", entry) or is_position or is_in_session)


@cache
def _doubter(root: Path) -> Doubter:
    """The same Doubter for a whole run, since it remembers git's answers."""
    return Doubter()


def _by_how_often_they_change(entries: Sequence[Entry]) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """Three lists: entries that a run never changes, older reported ones, and those that any iteration may change."""
    taught = {kind: [e for e in entries if e.filed and e.kind == kind] for kind in TAUGHT}
    settled = {entry for found in taught.values() for entry in found[: len(found) // _BATCH * _BATCH]}
    standing: list[Entry] = []
    moving: list[Entry] = []
    for entry in entries:
        if entry.kind in ("state", "next", "blocker", "session") or (entry.filed and entry.kind in OF_THE_MOMENT):
            moving.append(entry)
        elif entry not in settled:
            (moving if entry.filed and entry.kind in TAUGHT else standing).append(entry)
    return standing, [entry for entry in entries if entry in settled], moving
