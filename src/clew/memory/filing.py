"""Adding an entry to the file and section for its kind, and archiving old entries when a file grows too long."""

import re
from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.text import count, one_line
from clew.memory import contents, hygiene
from clew.memory.draft import MemoryDraft
from clew.memory.kinds import HEADINGS
from clew.memory.notes import TABLE_HEAD, Entry, Heading, label_of, normalized, words

LONGEST = 4_000
_NEVER_ARCHIVED = ("blocker", "constraint", "project")
_NEWEST_WORDS = 300
"""How many words of clew's newest entries stay in a file, unless archiving them gets it under its limit."""


class Filed(NamedTuple):
    """Where an entry was added."""

    path: str
    added: bool
    """False if the memory held it already."""
    remarks: tuple[str, ...] = ()
    """What else happened that the writer should be told."""

    def __str__(self) -> str:
        return "\n".join([f"{'Added to' if self.added else 'Already in'} {self.path}.", *self.remarks])


def validate(text: str) -> None:
    """Raise ClewError if a text is empty or too long, or holds a secret, a transcript or pasted code."""
    if not one_line(text):
        raise ClewError("There is nothing to remember: the text is empty.")
    for fault in hygiene.faults(text, one_entry=True):
        raise ClewError(f"Not added: this holds {fault.what}.", fault.fix)
    if len(text) > LONGEST:
        cause = f"Not added: this is {len(text):,} characters long, and an entry holds at most {LONGEST:,}."
        raise ClewError(cause, "Add one fact at a time, or keep the text in a document and name its path.")


def flat(text: str, limit: int = LONGEST) -> str:
    """The text as one line that cannot open a comment or a fence, or be mistaken for one of clew's stamps."""
    if "\n" in text:  # Lines of a fence or a list must not run together: `make a make b` is another command.
        text = re.sub(r"(?s)(```|~~~)[^\n`]*\n(.*?)\1", _as_spans, text.strip())
        text = re.sub(r"([.:;,]?)[ \t\r\n]*\n[ \t]*[-*] ", lambda item: f"{item[1] or ';'} ", text)
    line = one_line(text, limit).replace("<!--", "<!-").replace("```", "`").replace("~~~", "~")
    return line.removeprefix("- ")


def _as_spans(fence: re.Match[str]) -> str:
    return ", ".join(f"`{line.strip()}`" for line in fence[2].splitlines() if line.strip())


def file(draft: MemoryDraft, kind: str, text: str, now: datetime, *, plan: str = "") -> Filed:
    """Add an entry of this kind, unless it is there already. `text` is one line, already validated or masked."""
    if kind == "log":
        return log(draft, text, (), now)
    if (kind, label := label_of(text)) in (("state", "next"), ("fact", "project")):
        kind = label
    if not plan and (twin := _duplicate_of(draft, kind, text)):
        return Filed(twin.path, False)
    if kind == "dead-end" and draft.layout.name == "index":
        return log(draft, f"Dead end: {text}", (), now)
    path = place(draft, kind, stamped(kind, text, now.date(), plan))
    return Filed(path, True, enforce_cap(draft, path, now.date(), keep=text))


def stamped(kind: str, text: str, day: date, plan: str) -> str:
    """An entry's line: its date, its text, and the stamp, a comment which says that clew wrote it and of what kind."""
    return f"- {day}: {text} <!--clew:{kind}{plan and ':'}{plan}-->"


def log(draft: MemoryDraft, text: str, details: Sequence[str], now: datetime) -> Filed:
    """Add an entry to today's log, with `details` as nested bullets."""
    layout = draft.layout
    nested = "".join(f"\n  - {detail}" for detail in details)
    if layout.name == "bank":
        path = place(draft, "log", f"- {now:%Y-%m-%d %H:%M} {text} <!--clew:log-->{nested}")
        return Filed(path, True, enforce_cap(draft, path, now.date(), keep=text))
    path = layout.log_for(now.date())
    draft.append(path, f"- {now:%H:%M} {text}{nested}", title=str(now.date()))
    contents.list_session(draft, path, text)
    return Filed(path, True, enforce_cap(draft, layout.index, now.date(), keep=path[-13:]) if layout.index else ())


def place(draft: MemoryDraft, kind: str, line: str, homes: Sequence[str] = ()) -> str:
    """Add a line under the heading that a person gave this kind, or else under a new one."""
    layout = draft.layout
    homes = homes or layout.homes(kind)
    for path in homes:
        if heading := _section(draft, path, kind):
            contents.file_under(draft, path, heading.line, line)
            return path
    path = homes[0]
    is_new = not draft.text(path)
    whole_file = layout.file(path).kind == kind and len(draft.note(path).headings) <= 1
    title = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.rpartition("/")[2][:-3]).capitalize()
    draft.append(path, line if whole_file else f"## {HEADINGS[kind]}\n\n{line}", title=title)
    if is_new and layout.name == "index":
        contents.list_files(draft, layout.paths if layout.file(path).role == "index" else [path])
    return path


def _section(draft: MemoryDraft, path: str, kind: str) -> Heading | None:
    """Headings that are only titles, such as "Decision: use Redis" or "Next release", are passed over."""
    headings = [h for h in draft.note(path).headings if h.kind == kind and not re.search(r"[:：]\s*\S", h.title)]
    return min(headings, key=lambda h: (h.title.lower() != HEADINGS[kind].lower(), h.level), default=None)


def _duplicate_of(draft: MemoryDraft, kind: str, text: str) -> Entry | None:
    layout = draft.layout
    paths = [*layout.homes(kind), *(file.path for file in layout.curated if file.always)]
    paths += layout.logs[-1:] if kind == "dead-end" and layout.name == "index" else []
    wanted = normalized(text)
    for path in dict.fromkeys(paths):
        for entry in draft.note(path).entries:
            # What is only a fact so far may still become a blocker or a constraint, which briefings favour.
            logged = entry.kind == "log" and label_of(entry.text) != kind
            weaker = kind in _NEVER_ARCHIVED and entry.kind != kind
            if normalized(entry.text) == wanted and not (logged or weaker or entry.plan):
                return entry
    return None


def enforce_cap(draft: MemoryDraft, path: str, today: date, *, keep: str) -> tuple[str, ...]:
    """If a file is over its word limit, archive clew's oldest entries, but not the one that holds `keep`.

    Returns messages that say what was done.
    """
    cap = draft.layout.file(path).cap
    total = words(draft.text(path))
    if total < cap:
        return ()
    entries = [entry for entry in draft.note(path).entries if entry.filed]
    newest = [entry for entry in entries if keep in entry.text][-1:]
    queue = oldest_first([e for e in entries if e.kind not in _NEVER_ARCHIVED and not e.plan and e not in newest])
    sizes = [words(draft.source(entry)) for entry in queue]
    spare = sum(sizes)
    reachable = total - spare < cap
    taken = 0
    # Going well under the cap makes this rare, so that the start of each prompt stays as providers have cached it.
    while taken < len(queue) and ((reachable and total >= cap) or (total > cap * 0.85 and spare > _NEWEST_WORDS)):
        total, spare, taken = total - sizes[taken], spare - sizes[taken], taken + 1
    remarks = []
    if taken:
        target = archive(draft, queue[:taken], today)
        remarks.append(
            f"{path} passed {cap:,} words, so {count(taken, 'older entry', 'older entries')} went to {target}."
        )
    if total >= cap:
        remarks.append(f"{path} has {total:,} words, over its cap of {cap:,}. Run: clew memory curate")
    return tuple(remarks)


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
