"""Repairing a curated file after a merge. Git may repeat a short section, and so put entries under a wrong heading."""

from collections import Counter

from clew.memory import filing
from clew.memory.draft import MemoryDraft
from clew.memory.kinds import HEADINGS
from clew.memory.notes import STAMP_OPENING, Entry


def untangle(draft: MemoryDraft) -> list[str]:
    """Returns what to announce. Only a repeated heading shows a merge, since a person may move entries too."""
    paths = [file.path for file in draft.layout.curated if not file.is_guest and STAMP_OPENING in draft.text(file.path)]
    return [
        f"Put the entries of {path} back under their headings, after a merge." for path in paths if _repair(draft, path)
    ]


def _repair(draft: MemoryDraft, path: str) -> bool:
    note = draft.note(path)
    sections = [heading for heading in note.headings if heading.level == 2 and heading.kind]
    if max(Counter(heading.title for heading in sections).values(), default=0) < 2:
        return False
    first = {heading.title: heading for heading in reversed(sections)}
    repeats = set(sections) - set(first.values())
    placed = [(entry, entry.under[-1]) for entry in note.entries if entry.under and entry.under[-1] in sections]
    originals = {(entry.text, above.title) for entry, above in placed if above not in repeats}
    copies = [entry for entry, above in placed if above in repeats and (entry.text, above.title) in originals]
    astray = [e for e, above in placed if e.filed and e.kind in HEADINGS and (above in repeats or above.kind != e.kind)]
    moved = [(entry.kind, draft.source(entry)) for entry in astray if entry not in copies]
    gone = {*copies, *astray}
    emptied = repeats - {above for entry in note.entries if entry not in gone for above in entry.under}
    draft.remove([*gone, *(Entry(path, above.line, above.line + 1, "", (), "note") for above in emptied if gone)])
    for kind, line in moved:
        filing.place(draft, kind, line, [path])
    return bool(gone)
