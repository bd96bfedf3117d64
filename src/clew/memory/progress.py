"""Telling the lines that only follow a job's progress from those that the project should keep."""

from collections.abc import Collection
from pathlib import Path

from clew.base.errors import ClewError
from clew.base.files import decode
from clew.memory.draft import MemoryDraft
from clew.memory.finding import find
from clew.memory.notes import Entry, parse


def stamp_for(plan: str) -> str:
    """A plan's path as the stamp on its entries spells it, inside a comment."""
    from urllib.parse import quote

    return quote(plan.encode(errors="replace")).replace("--", "-%2D")


def is_report_on(task_start: str, entry: Entry) -> bool:
    """Whether it is the log's entry for an iteration whose task starts so."""
    return "\n  - Result: " in entry.text and entry.body.startswith(task_start)


def without_progress(
    root: Path, path: str, data: bytes, earlier: bytes | None, plans: Collection[str], loops: Collection[str]
) -> bytes | None:
    """A memory file's `data` without these jobs' states and log entries. None if that says no more than `earlier`."""
    if not (layout := find(root)):
        return data
    stamps, starts = set(map(stamp_for, plans)), (*(f"{plan} " for plan in plans), *(f"Loop {name}," for name in loops))

    def is_progress(entry: Entry) -> bool:
        sums_up = entry.kind == "session" and entry.filed and entry.text.partition("): ")[2].startswith(starts)
        return entry.plan in stamps or sums_up or any(is_report_on(start, entry) for start in starts)

    try:
        draft = MemoryDraft(layout, {path: data})
        if not (progress := list(filter(is_progress, draft.note(path).entries))):
            return data
        draft.remove(progress)
        before = parse(path, decode(earlier or b"", path)[0], layout.kind_in(path)).entries
    except ClewError:  # clew has not written in a file that it cannot read.
        return data
    if [entry.text for entry in draft.note(path).entries] == [entry.text for entry in before if not is_progress(entry)]:
        return None
    return next(iter(draft.changes().values()))
