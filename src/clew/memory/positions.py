"""The lines that say where each unfinished plan stands. A finished plan has none."""

from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path

from clew.base.files import work_tree_around
from clew.base.signals import TASK_COMPLETE
from clew.base.text import count
from clew.memory import archiving, filing
from clew.memory.draft import MemoryDraft
from clew.memory.notes import STAMP_OPENING, Entry, wording, words
from clew.memory.retiring import Retired

_MOST_PLANS = 5


def replace(draft: MemoryDraft, stamp: str, lines: list[tuple[str, str]], now: datetime) -> list[str]:
    """Make `lines` this plan's entries, and return what to announce. A line is replaced in place to save parsing."""
    remarks = clear_finished(draft, but=stamp)
    earlier = [entry for entry in _all(draft) if entry.plan == stamp]
    outdated = [entry for entry in earlier if (entry.kind, entry.body) not in lines]
    swaps, added = {}, []
    for kind, text in lines:
        if any((entry.kind, entry.body) == (kind, text) for entry in earlier):
            continue
        if old := next((entry for entry in outdated if entry.kind == kind and entry not in swaps), None):
            swaps[old] = filing.stamped(kind, text, now.date(), stamp)
        else:
            added.append((kind, text))
    draft.rewrite(swaps)
    draft.remove(entry for entry in outdated if entry not in swaps)
    if added:
        remarks += _archive_those_of_old_plans(draft, stamp, now.date())
    for kind, text in added:
        remarks += filing.file(draft, kind, text, now, plan=stamp).remarks
    for path in sorted({entry.path for entry in swaps}):
        remarks += archiving.enforce_cap(draft, path, now.date(), plan=stamp)
    return remarks


def _all(draft: MemoryDraft) -> list[Entry]:
    layout = draft.layout.seen_by("")
    homes = (path for kind in ("state", "next", "blocker") for path in layout.homes(kind))
    paths = dict.fromkeys([*homes, *(file.path for file in layout.curated if file.always)])
    with_stamps = (path for path in paths if STAMP_OPENING in draft.text(path))
    return [entry for path in with_stamps for entry in draft.note(path).entries if entry.plan]


def _archive_those_of_old_plans(draft: MemoryDraft, stamp: str, today: date) -> list[str]:
    others = archiving.oldest_first([entry for entry in _all(draft) if entry.plan != stamp])
    plans = list(dict.fromkeys(entry.plan for entry in reversed(others)))
    if not (old := set(plans[_MOST_PLANS - 1 :])):
        return []
    target = archiving.archive(draft, [entry for entry in others if entry.plan in old], today)
    return [f"The lines on {count(len(old), 'older unfinished plan')} went to {target}."]


def of_finished_plans(root: Path, entries: Sequence[Entry]) -> list[Entry]:
    """An earlier clew left these behind, and a merge may bring them back."""
    lines = [entry for entry in entries if entry.plan and entry.kind != "log"]
    finished = {entry.plan for entry in lines if entry.kind == "state" and entry.body.endswith(f"({TASK_COMPLETE})")}
    finished |= {stamp for stamp in {entry.plan for entry in lines} - finished if _says_so_itself(root, stamp)}
    return [e for e in lines if e.plan in finished or (e.kind == "next" and e.body.endswith(": none"))]


def _says_so_itself(root: Path, stamp: str) -> bool:
    """A plan's path starts at the top of the repository, which is above a subproject's memory."""
    from urllib.parse import unquote

    plan = (work_tree_around(root) or root) / unquote(stamp)
    return plan.is_file() and f"- Signal: {TASK_COMPLETE}".encode() in plan.read_bytes()


def clear_finished(draft: MemoryDraft, but: str = "") -> list[str]:
    """Remove their lines, and bring back what those have pushed into the archive. Returns what to announce."""
    if not (gone := of_finished_plans(draft.layout.root, [entry for entry in _all(draft) if entry.plan != but])):
        return []
    freed = {path: sum(words(draft.source(e)) for e in gone if e.path == path) for path in {e.path for e in gone}}
    draft.remove(gone)
    remarks = [f"Removed {count(len(gone), 'line')} on finished plans from {', '.join(sorted(freed))}."]
    for path in sorted(freed):
        if back := _bring_back(draft, path, freed[path]):
            remarks.append(f"{count(back, 'entry', 'entries')} came back from the archive to {path}.")
    return remarks


def _bring_back(draft: MemoryDraft, path: str, freed: int) -> int:
    layout, retired = draft.layout, Retired(draft)
    archives = (each for each in layout.paths if layout.is_archive(each) and each != layout.retired)
    live = {wording(entry.text) for entry in draft.note(path).entries}
    lasting = [
        entry
        for each in archives
        for entry in draft.note(each).entries
        if entry.filed and not entry.plan and entry.kind not in ("log", "session", "state", "next")
        if any(heading.title.partition(": ")[0] == f"From {path}" for heading in entry.under)
    ]
    cap = layout.file(path).cap
    # Each time that a file was cut back, it lost more than it had to.
    room, chosen = min(cap - words(draft.text(path)) - 20, freed + cap * 0.15), []
    lasting.reverse()
    for entry in sorted(lasting, key=lambda e: (e.reported, e.kind not in ("preference", "decision"))):
        if wording(entry.text) not in live and not retired.hides(entry) and words(draft.source(entry)) <= room:
            room -= words(draft.source(entry))
            live.add(wording(entry.text))
            chosen.append(entry)
    for entry in sorted(chosen, reverse=True):
        first = next((other for other in draft.note(path).entries if other.filed and other.kind == entry.kind), None)
        if first:
            draft.insert(path, first.start, draft.source(entry))
        else:
            filing.place(draft, entry.kind, draft.source(entry), [path])
    draft.remove(chosen)
    return len(chosen)
