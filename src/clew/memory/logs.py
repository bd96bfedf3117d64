"""Writing to the log: a daily log's entry, a bank's line of progress, or the sections of a session note."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from clew.base.formatters import is_ignore_comment
from clew.base.text import one_line, some, split_lines
from clew.memory import archiving, contents, filing
from clew.memory.draft import MemoryDraft
from clew.memory.notes import Entry, stamp_comment, wording

# The hints also keep the sections far enough apart for git to merge two branches' notes section by section.
_SECTIONS = {
    "built": ("What was built", "Each piece of work, with its result."),
    "changed": ("What changed and why", "The files or the behaviour, and the reason."),
    "problems": ("Problems", "What went wrong, and what it taught."),
    "decisions": ("Decisions", "What was chosen, and why."),
    "dead ends": ("Dead ends", "What was tried, and why it failed."),
    "open": ("Open threads", "What is left for the next session."),
}
_LABELS = {
    "task": "task|built|did",
    "Result": "results?|outcome",
    "Changed": "changed?s?",
    "Problem": "problems?",
    "Decision": "decisions?|decided",
    "Dead end": "dead ends?",
    "Lesson": "lessons?|learning",
    "Open": "open(?: threads?)?|follow-ups?",
    "Next": "next(?: steps?| action)?",
}
_SECTION_OF = {"Changed": "changed", "Problem": "problems", "Decision": "decisions", "Dead end": "dead ends"}
_SECTION_OF |= {"Open": "open", "Next": "open"}
_LABELLED = re.compile(rf"(?:^|(?<=[.;,!?] )|(?<=\n))[ \t*-]*({'|'.join(_LABELS.values())})\**:\** ", re.I)


@dataclass
class LogEntry:
    """One piece of work. Every text is a single line."""

    task: str
    details: list[tuple[str, str]] = field(default_factory=list)
    """Each with its label, such as `Result` or `Next`."""
    job: str = ""
    """The stamp of the job whose run reports it. A person's entry has none."""
    went_wrong: bool = False
    files: Sequence[str] = ()


def from_text(text: str) -> LogEntry:
    """What a person wrote. Each part that opens with a label, such as `Result:`, gets a line of its own."""
    first, *rest = _LABELLED.split(text.strip())
    parts = [("task", first)] if first.strip() else []
    for label, part in zip(rest[::2], rest[1::2], strict=True):
        parts.append((next(name for name, words in _LABELS.items() if re.fullmatch(words, label, re.I)), part))
    parts = [(label, line) for label, part in parts if (line := filing.flat(part).rstrip(",;"))]
    if not parts or parts[0][0] != "task":
        return LogEntry(filing.flat(text))
    return LogEntry(parts[0][1], [(label.capitalize(), line) for label, line in parts[1:]])


def add(draft: MemoryDraft, entry: LogEntry, now: datetime) -> filing.Filed:
    layout, today = draft.layout, now.date()
    if layout.shape == "bank":
        stamp = stamp_comment("log", reported=bool(entry.job))
        path = filing.place(draft, "log", f"- {now:%Y-%m-%d %H:%M} {entry.task} {stamp}{_nested(entry.details)}")
        return filing.Filed(
            path, True, archiving.enforce_cap(draft, path, today, keep=entry.task, by_person=not entry.job)
        )
    path = layout.log_for(today)
    if layout.shape == "journal":
        draft.append(path, f"- {now:%H:%M} {entry.task}{_nested(entry.details)}", title=str(today))
        return filing.Filed(path, True)
    _add_to_session(draft, path, entry, now)
    return _listed(draft, path, entry.task, now)


def add_dead_end(draft: MemoryDraft, text: str, now: datetime) -> filing.Filed:
    """In the `index` layout, the session note is its place."""
    layout = draft.layout
    for path in layout.logs[-1:]:
        if any(wording(entry.text) == wording(text) for entry in draft.note(path).entries):
            return filing.Filed(path, False)
    _add_under(draft, path := layout.log_for(now.date()), "dead ends", f"- {text}", now)
    return _listed(draft, path, f"Dead end: {text}", now)


def _listed(draft: MemoryDraft, path: str, summary: str, now: datetime) -> filing.Filed:
    contents.list_session(draft, path, summary)
    index = draft.layout.index
    return filing.Filed(path, True, archiving.enforce_cap(draft, index, now.date(), keep=path[-13:]) if index else ())


def _nested(details: Sequence[tuple[str, str]]) -> str:
    return "".join(f"\n  - {label}: {text}" for label, text in details)


def _add_to_session(draft: MemoryDraft, path: str, entry: LogEntry, now: datetime) -> None:
    stamp = f" {stamp_comment('log', entry.job)}" if entry.job else ""
    own = [(label, text) for label, text in entry.details if label not in _SECTION_OF]
    _add_under(
        draft, path, "problems" if entry.went_wrong else "built", f"- {now:%H:%M} {entry.task}{_nested(own)}", now
    )
    if entry.files:
        names = some([f"`{one_line(name, 80).replace('`', '').replace('<!--', '')}`" for name in entry.files], 6)
        _add_under(draft, path, "changed", f"- {names}, for {entry.task}{stamp}", now)
    if entry.job:  # What a run said would come next has now been done.
        lines = enumerate(split_lines(draft.text(path)))
        outdated = [at for at, line in lines if line.startswith("- Next: ") and line.rstrip().endswith(stamp)]
        draft.remove(Entry(path, at, at + 1, "", (), "log") for at in outdated)
    for label, text in entry.details:
        if label in _SECTION_OF:
            _add_under(draft, path, _SECTION_OF[label], f"- {'Next: ' if label == 'Next' else ''}{text}{stamp}", now)


def _add_under(draft: MemoryDraft, path: str, section: str, text: str, now: datetime) -> None:
    """It goes by lines, since parsing a long day's note again for each bullet would slow a run down."""
    if not draft.text(path):
        blank = "\n\n".join(f"## {title}\n\n<!-- {hint} -->" for title, hint in _SECTIONS.values())
        draft.append(path, blank, title=f"Session of {now.date()}")
    lines, title = [line.rstrip() for line in split_lines(draft.text(path))], _SECTIONS[section][0]
    if text in lines and text.endswith("-->"):  # Several agents may report the same.
        return
    start = next((at for at, line in enumerate(lines) if line.lower() == f"## {title.lower()}"), None)
    if start is None:
        draft.append(path, f"## {title}\n\n{text}")
        return
    end = next((at for at in range(start + 1, len(lines)) if re.match("#{1,2} ", lines[at])), len(lines))
    last = max(at for at in range(start, end) if lines[at])
    before = "" if lines[last].lstrip().startswith("- ") or is_ignore_comment(lines[last]) else "\n"
    draft.insert(path, last + 1, before + text + ("\n" if last + 1 == end < len(lines) else ""))
