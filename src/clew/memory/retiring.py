"""Retiring entries that are no longer true.

They move from curated files to the archive, and briefings leave them out.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from datetime import date
from textwrap import dedent

from clew.base.errors import ClewError
from clew.base.secrets import MARK, mask
from clew.base.text import one_line, printable
from clew.memory.draft import MemoryDraft
from clew.memory.notes import CONFIRMATION, Entry, is_bullet, label_of, normalized, stamp_comment, wording

_REPLACED_BY = "\n  - Replaced by: "


def as_it_was(text: str) -> str:
    """A retired entry without the line that names its successor."""
    return text.partition(_REPLACED_BY)[0]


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
    nested = [at for at, line in enumerate(lines) if at and is_bullet(line)]
    found = [at for at in nested if wanted in normalized(lines[at])]
    if not found or wanted in normalized(lines[0]) or len(lines) != entry.end - entry.start:
        yield entry
        return
    for at in found:
        end = next((n for n in range(at + 1, len(lines)) if _indent(lines[n]) <= _indent(lines[at])), len(lines))
        yield entry._replace(start=entry.start + at, end=entry.start + end, text=dedent("\n".join(lines[at:end])))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def choose(draft: MemoryDraft, text: str, *, kind: str, besides: str = "") -> list[Entry]:
    """The one entry that holds `text`, and then its copies. Where several do, the whole text or the `kind` picks one.

    `besides` is the entry that is to replace it, which may be there already.
    """
    layout, gone = draft.layout, Retired(draft)
    paths = [path for path in layout.paths if path != layout.retired and (not layout.agent or layout.is_visible(path))]
    found = entries_containing(draft, text, paths)
    found = [entry for entry in found if entry.kind != "session" and (_is_live(draft, entry) or not gone.hides(entry))]
    found = [entry for entry in found if not besides or wording(entry.text) != wording(besides)] or found
    if not found:
        raise not_found(text)
    candidates = [entry for entry in found if _is_live(draft, entry)] or found
    exact = [entry for entry in candidates if wording(entry.text) == wording(text)]
    exact = exact or [entry for entry in candidates if normalized(entry.text) == normalized(text)]
    as_typed = [entry for entry in candidates if text.strip() in entry.text] or candidates
    chosen = exact or [entry for entry in as_typed if kind in (entry.kind, label_of(entry.text))] or as_typed
    if len({wording(entry.text) for entry in chosen}) > 1:
        listed = "".join(f"\n  {entry.where}: {one_line(mask(entry.body, wary=True), 100)}" for entry in chosen[:8])
        raise ClewError(f'{len(chosen)} entries hold "{one_line(text, 80)}":{listed}', "Give more of the one you mean.")
    # One agent's note is not another's, even in the same words.
    copies = (
        e
        for e in found
        if wording(e.text) == wording(chosen[0].text) and layout.owner(e.path) == layout.owner(chosen[0].path)
    )
    return list(dict.fromkeys([chosen[0], *copies]))


def retire(draft: MemoryDraft, copies: Sequence[Entry], today: date, successor: str = "", by: str = "") -> str:
    """Retire an entry that `choose` has given. Returns a sentence that says so."""
    record(draft, copies[:1], today, successor, by)
    draft.remove(entry for entry in copies if _is_live(draft, entry))
    return f"Retired from {copies[0].path}: {quoted(copies[0], 200)}"


def confirm(draft: MemoryDraft, text: str, today: date, commit: str) -> Entry:
    """Note that the entry which holds `text` is still true, today and at this commit, wherever it is repeated."""
    parts = choose(draft, text, kind="")
    whole = (next(each for each in draft.note(p.path).entries if each.start <= p.start < each.end) for p in parts)
    if not (entries := [each for each in whole if _is_live(draft, each) and not each.text.startswith(("```", "~~~"))]):
        raise ClewError(f"{parts[0].where} is in a log, the archive or a block of code, so it cannot be confirmed.")
    draft.rewrite(
        {entry: _confirmed(draft.source(entry).partition("\n")[0], entry, today, commit) for entry in entries}
    )
    revive(draft, entries[0].text)
    return parts[0]


def _confirmed(line: str, entry: Entry, today: date, commit: str) -> str:
    line = CONFIRMATION.sub("", line)
    if entry.filed and entry.kind in ("state", "next", "blocker"):
        line = re.sub(r"\d{4}-\d\d-\d\d", str(today), line, count=1)
    end = " |" if line.startswith("|") and line.endswith("|") else ""
    return f"{line[: -1 if end else None].rstrip()} <!--confirmed:{today}{commit and ':'}{commit}-->{end}"


def quoted(entry: Entry, limit: int = 100) -> str:
    return one_line(mask(entry.body, wary=True), limit)


def as_argument(entry: Entry, others: Sequence[Entry]) -> str:
    """The shortest start of an entry by which a command finds it among the others, quoted for the shell."""
    words = printable(mask(entry.body, wary=True)).partition(MARK)[0].lstrip("- ").split()
    rivals = [other.text for other in others if wording(other.text) != wording(entry.text)]
    for length in range(min(8, len(words)), len(words) + 1):
        start = " ".join(words[:length])
        if not any(normalized(start) in normalized(text) for text in rivals):
            break
    return shlex.quote(start)


def _is_live(draft: MemoryDraft, entry: Entry) -> bool:
    return entry.kind != "log" and not draft.layout.is_archive(entry.path)


def record(draft: MemoryDraft, entries: Sequence[Entry], today: date, successor: str = "", by: str = "") -> None:
    """Add entries to the list of retired ones, with secrets masked.

    `successor` is the text that replaces them, and `by` names the iteration that retires them, if one does.
    """
    for path in dict.fromkeys(entry.path for entry in entries):
        texts = [_with_its_kind(entry) for entry in entries if entry.path == path]
        texts = [f"{text}{_REPLACED_BY}{successor}" if successor and text[:2] == "- " else text for text in texts]
        body = "\n".join(text if text.startswith("- ") else f"\n{text}\n" for text in texts).strip("\n")
        heading = f"Retired on {today} from {path}" + (f", by {by}" if by else "")
        if [last.title for last in draft.note(draft.layout.retired).headings[-1:]] != [heading]:
            body = f"## {heading}\n\n{body}"
        draft.append(draft.layout.retired, body, title="Retired: these no longer hold")


def retired_by(draft: MemoryDraft, by: str, text: str) -> tuple[Entry, str] | None:
    """The last entry with this text that an iteration has retired, and the path of the file that it was in."""
    matching = {entry.start for entry in entries_containing(draft, text, [draft.layout.retired])}
    for entry in reversed(draft.note(draft.layout.retired).entries):
        heading = entry.under[-1].title if entry.under and entry.start in matching else ""
        if origin := re.fullmatch(rf"Retired on \S+ from (.+), by {re.escape(by)}", heading):
            return entry, origin[1]
    return None


def _with_its_kind(entry: Entry) -> str:
    """So that it can go back where it was, if the iteration that retired it is undone. A log's entry never left."""
    first, newline, rest = mask(entry.text, wary=True).partition("\n")
    stamp = f" {stamp_comment(entry.kind, reported=entry.reported)}"
    return f"{first}{stamp if entry.filed and entry.kind != 'log' else ''}{newline}{rest}"


def revive(draft: MemoryDraft, text: str) -> None:
    """Take a text off the list of retired entries, because it is being added again and would otherwise be hidden."""
    draft.remove(
        entry for entry in draft.note(draft.layout.retired).entries if wording(as_it_was(entry.text)) == wording(text)
    )


class Retired:
    """The list of retired entries, for keeping their copies in logs and archives out of a briefing."""

    def __init__(self, draft: MemoryDraft) -> None:
        entries = draft.note(draft.layout.retired).entries
        self._lines = {as_it_was(entry.text) for entry in entries if entry.filed}
        parts = (entry.text.partition(_REPLACED_BY) for entry in entries)
        self.texts = {wording(old): wording(new) for old, _, new in parts}
        """The wording of each, with that of the entry which replaced it, if any did."""

    def successor(self, said: str) -> str:
        """The wording of what holds now in place of a retired one."""
        for _ in self.texts:
            if said not in self.texts:
                break
            said = self.texts[said]
        return said

    def has_come_back(self, entry: Entry) -> bool:
        """A merge keeps both sides, so it may bring back a line that one of them has retired."""
        return entry.filed and entry.text in self._lines

    def hides(self, entry: Entry) -> bool:
        return bool(self.texts) and wording(entry.text) in self.texts

    def sums_up(self, entry: Entry) -> bool:
        """Whether this is the index's line for a session, and repeats the start of a retired entry."""
        if entry.kind != "session" or not entry.filed:
            return False
        summary = wording(entry.text.partition("): ")[2].removesuffix("…"))
        return bool(summary) and any(text.startswith(summary) for text in self.texts)
