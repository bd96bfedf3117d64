"""Retiring entries that are no longer true.

They move from curated files to the archive, and briefings leave them out.
"""

import shlex
from collections.abc import Iterator, Sequence
from datetime import date

from clew.base.errors import ClewError
from clew.base.secrets import mask
from clew.base.text import one_line
from clew.memory.draft import MemoryDraft
from clew.memory.notes import Entry, label_of, normalized


def entries_containing(draft: MemoryDraft, text: str, paths: Sequence[str]) -> list[Entry]:
    """The entries that contain a text, ignoring case, emphasis and line breaks."""
    wanted = normalized(text)
    if not wanted:
        raise ClewError("Give a few words of the entry.")
    longest = max(wanted.split(), key=len)
    likely = [path for path in paths if longest in draft.text(path).casefold()]
    entries = (part for path in likely for entry in draft.note(path).entries for part in _parts(entry, wanted))
    return [entry for entry in entries if wanted in normalized(entry.text) or text.casefold() in entry.text.casefold()]


def not_found(text: str) -> ClewError:
    search = f"clew memory search {shlex.quote(one_line(text, 80).lstrip('- '))}"
    return ClewError(f'No entry holds "{one_line(text, 80)}".', f"Find its words with: {search}")


def _parts(entry: Entry, wanted: str) -> Iterator[Entry]:
    """The nested bullets that contain the text, or else the whole entry. The rest of an entry may still be true."""
    lines = entry.text.split("\n")
    nested = [at for at, line in enumerate(lines) if at and line.lstrip().startswith(("- ", "* "))]
    leaves = [at for at in nested if at + 1 == len(lines) or _indent(lines[at + 1]) <= _indent(lines[at])]
    found = [at for at in leaves if wanted in normalized(lines[at])]
    if not found or wanted in normalized(lines[0]) or len(lines) != entry.end - entry.start:
        yield entry
        return
    for at in found:
        yield entry._replace(start=entry.start + at, end=entry.start + at + 1, text=lines[at].strip())


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def retire(draft: MemoryDraft, text: str, today: date, *, kind: str) -> Entry:
    """Retire the one entry that holds `text`. Where several do, the whole text or else the `kind` picks one."""
    layout = draft.layout
    gone = Retired(draft)
    found = [entry for entry in entries_containing(draft, text, layout.paths) if entry.path != layout.retired]
    found = [entry for entry in found if entry.kind != "session" and (_is_live(draft, entry) or not gone.hides(entry))]
    if not found:
        raise not_found(text)
    candidates = [entry for entry in found if _is_live(draft, entry)] or found
    exact = [entry for entry in candidates if normalized(entry.text) == normalized(text)]
    chosen = exact or [entry for entry in candidates if kind in (entry.kind, label_of(entry.text))] or candidates
    if len({normalized(entry.text) for entry in chosen}) > 1:
        listed = "".join(f"\n  {entry.where}: {one_line(mask(entry.body, wary=True), 100)}" for entry in chosen[:8])
        raise ClewError(f'{len(chosen)} entries hold "{one_line(text, 80)}":{listed}', "Give more of the one you mean.")
    copies = [entry for entry in found if normalized(entry.text) == normalized(chosen[0].text)]
    record(draft, chosen[:1], today)
    draft.remove(entry for entry in copies if _is_live(draft, entry))
    return chosen[0]


def _is_live(draft: MemoryDraft, entry: Entry) -> bool:
    return entry.kind != "log" and not draft.layout.is_archive(entry.path)


def record(draft: MemoryDraft, entries: Sequence[Entry], today: date) -> None:
    """Add entries to the list of retired ones, with secrets masked."""
    for path in dict.fromkeys(entry.path for entry in entries):
        texts = [mask(entry.text, wary=True) for entry in entries if entry.path == path]
        body = "\n".join(text if text.startswith("- ") else f"\n{text}\n" for text in texts).strip("\n")
        heading = f"Retired on {today} from {path}"
        if [last.title for last in draft.note(draft.layout.retired).headings[-1:]] != [heading]:
            body = f"## {heading}\n\n{body}"
        draft.append(draft.layout.retired, body, title="Retired: these no longer hold")


def revive(draft: MemoryDraft, text: str) -> None:
    """Take a text off the list of retired entries, because it is being added again and would otherwise be hidden."""
    draft.remove(
        entry for entry in draft.note(draft.layout.retired).entries if normalized(entry.text) == normalized(text)
    )


class Retired:
    """The list of retired entries, for keeping their copies in logs and archives out of a briefing."""

    def __init__(self, draft: MemoryDraft) -> None:
        self.texts = {normalized(entry.text) for entry in draft.note(draft.layout.retired).entries}

    def hides(self, entry: Entry) -> bool:
        return bool(self.texts) and normalized(entry.text) in self.texts

    def sums_up(self, entry: Entry) -> bool:
        """Whether this is the index's line for a session, and repeats the start of a retired entry."""
        if entry.kind != "session" or not entry.filed:
            return False
        summary = normalized(entry.text.partition("): ")[2].removesuffix("…"))
        return bool(summary) and any(text.startswith(summary) for text in self.texts)
