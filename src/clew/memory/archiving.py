"""Keeping a curated file within its size. What clew wrote for itself goes first, and what a person added goes last."""

import re
from collections.abc import Collection, Sequence
from datetime import date

from clew.base.text import count
from clew.memory.draft import MemoryDraft
from clew.memory.notes import TABLE_HEAD, Entry, Heading, words

NEVER_ARCHIVED = ("blocker", "constraint", "project")
_UNMARKED_REPORT = re.compile(r"(?:Loop .+, round \d+|.+\.md .+)\n  - Result: ", re.I)
"""A run's log entry from an older clew, whose stamp does not say that it was reported."""
_NEWEST_WORDS = 300
"""How many words of clew's newest entries stay in a file, unless archiving them gets it under its limit."""
_SHARES = {"preference": 3, "decision": 2, "convention": 2, "next": 9, "log": 0.1, "state": 0.01}
"""Of a person's entries, each kind keeps room in this proportion, so that none crowds out another. The rest have 1."""


def size_in_words(draft: MemoryDraft, path: str) -> int:
    """Without the lines on plans that are under way, which go when those finish."""
    text = draft.text(path)
    return words(text) - sum(words(draft.source(entry)) for entry in draft.note(path).entries if entry.plan)


def enforce_cap(
    draft: MemoryDraft, path: str, today: date, *, keep: str = "", plan: str = "", by_person: bool = False
) -> tuple[str, ...]:
    """If a file is over its word limit, archive entries. Returns messages that say what was done.

    The newest entry that holds `keep` stays, and so do the lines of `plan`. Only a person's entry can displace another.
    """
    cap, total = draft.layout.file(path).cap, words(draft.text(path))
    if total < cap:
        return ()
    entries = [entry for entry in draft.note(path).entries if entry.filed and not (plan and entry.plan == plan)]
    newest = [entry for entry in entries if keep and keep in entry.text][-1:]
    entries = [entry for entry in entries if (entry.plan or entry.kind not in NEVER_ARCHIVED) and entry not in newest]
    own = sorted(oldest_first(list(filter(_is_clews, entries))), key=lambda e: e.reported and e.kind != "log")
    theirs = _by_least_claim([entry for entry in entries if not _is_clews(entry)]) if by_person else []
    queue = own + theirs if total - sum(words(draft.source(entry)) for entry in own) >= cap else own
    sizes = [words(draft.source(entry)) for entry in queue]
    spare = sum(sizes)
    reachable = total - spare < cap
    taken = 0
    # Going well under the cap makes this rare, so that the start of each prompt stays as providers have cached it.
    while taken < len(queue) and ((reachable and total >= cap) or (total > cap * 0.85 and spare > _NEWEST_WORDS)):
        total, spare, taken = total - sizes[taken], spare - sizes[taken], taken + 1
    remarks = []
    if taken:
        moved, target = count(taken, "older entry", "older entries"), archive(draft, queue[:taken], today)
        whose = f", {taken - len(own):,} of them added by hand" if 0 < len(own) < taken else ""
        remarks.append(f"{path} passed {cap:,} words, so {moved} went to {target}{whose}. Search still finds them.")
    if total >= cap and (left := size_in_words(draft, path)) >= cap:
        remarks.append(f"{path} has {left:,} words, over its cap of {cap:,}. Run: clew memory curate")
    return tuple(remarks)


def _is_clews(entry: Entry) -> bool:
    return bool(entry.plan or entry.reported or entry.kind == "session" or _UNMARKED_REPORT.match(entry.body))


def _by_least_claim(entries: Sequence[Entry]) -> list[Entry]:
    """First the oldest of whichever kind takes most room for its share."""
    used: dict[str, float] = {}
    claims = {}
    for entry in reversed(oldest_first(entries)):
        claims[entry] = used.get(entry.kind, 0) / _SHARES.get(entry.kind, 1)
        used[entry.kind] = used.get(entry.kind, 0) + words(entry.text)
    return sorted(oldest_first(entries), key=lambda entry: -claims[entry])


def oldest_first(entries: Collection[Entry]) -> list[Entry]:
    """The entries by date. Within a day only each section's own order is known, so longer sections come first."""
    sections: dict[tuple[Heading, ...], list[Entry]] = {}
    for entry in entries:
        sections.setdefault(entry.under, []).append(entry)
    later = {entry: len(section) - at for section in sections.values() for at, entry in enumerate(section)}
    return sorted(entries, key=lambda entry: (entry.day or date.min, -later[entry]))


def archive(draft: MemoryDraft, entries: Sequence[Entry], today: date) -> str:
    """Move entries to this month's archive, where searches and briefings for a task still find them."""
    parts, last = [], None
    for entry in sorted(entries):
        titles = [heading.title for heading in entry.under if 1 < heading.level < TABLE_HEAD]
        origin = ": ".join([f"From {entry.path}", *titles[-1:]])
        if origin != last:
            parts.append(f"\n## {origin}\n")
        parts.append(draft.source(entry) if entry.text.startswith("- ") else f"\n{draft.source(entry)}\n")
        last = origin
    draft.remove(entries)
    return archive_text(draft, "\n".join(parts).strip("\n"), today)


def archive_text(draft: MemoryDraft, text: str, today: date) -> str:
    target = f"{draft.layout.archive}/{today:%Y-%m}.md"
    draft.append(target, text, title=f"Archived in {today:%B %Y}")
    return target
