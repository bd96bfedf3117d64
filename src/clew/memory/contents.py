"""Keeping the lists of files and sessions in the `index` layout's INDEX.md up to date."""

import posixpath
import re
from collections.abc import Iterable

from clew.base.formatters import is_ignore_comment
from clew.base.text import one_line
from clew.memory.draft import MemoryDraft
from clew.memory.layout import SERENA, Layout
from clew.memory.notes import Entry, date_in, stamp_comment

_TABLE = "| File | Contents | When to load it |\n|---|---|---|"
_ROWS = {
    "architecture": ("The parts and how they fit", "Design, structure, modules, interfaces, refactoring"),
    "convention": ("Naming, style and testing habits", "Implementing, testing, reviewing"),
    "constraint": ("What must hold", "Always"),
    "entity": ("The main things in the domain and the code", "Models, schemas, tables, services, their names"),
    "decision": ("What was chosen, and why", "Choosing or replacing a library, service or approach"),
}


def is_listed(layout: Layout, path: str) -> bool:
    """Whether an index should name this file: a topic beside it, and not a template."""
    file, folder = layout.file(path), path.rpartition("/")[0]
    return (
        folder == layout.folder
        and file.role != "index"
        and folder != SERENA
        and not layout.is_log(path)
        and not file.is_template
    )


def names(text: str, path: str) -> bool:
    """Whether a text names a file, with or without its extension."""
    stem = path.rpartition("/")[2][:-3]
    return bool(re.search(rf"(?<![\w-]){re.escape(stem)}(?:\.md|\]\]|`| *\|)", text))


def list_files(draft: MemoryDraft, paths: Iterable[str]) -> None:
    """Give each of these files a row, unless the index names it already."""
    layout = draft.layout
    index = layout.index or f"{layout.folder}/INDEX.md"
    for path in sorted(paths) if draft.text(index) else ():
        if not is_listed(layout, path) or names(draft.text(index), path):
            continue
        name = path.rpartition("/")[2]
        file = layout.file(path)
        cells = [f"[{name}]({name.replace(' ', '%20')})", *_ROWS.get(file.role, ("", "Always" if file.always else ""))]
        rows = [row for row in draft.note(index).entries if re.match(r"\|.*\.md", row.text) and not date_in(row.text)]
        if rows:
            draft.insert(index, rows[-1].end, _row(cells, rows[-1].text.count("|") - 1))
        else:
            draft.append(index, f"## Files\n\n{_TABLE}\n{_row(cells, 3)}")


def list_session(draft: MemoryDraft, log: str, summary: str) -> None:
    """Put a session first in the index's list, once."""
    index = draft.layout.index
    if not index or names(draft.text(index), log):
        return
    note = draft.note(index)
    link = f"[{date_in(log)}]({posixpath.relpath(log, draft.layout.folder)})"
    summary = f"{one_line(summary, 70).replace('|', '/')} {stamp_comment('session')}"
    line = f"- {link}: {summary}"
    listed = [entry for entry in note.entries if entry.kind == "session" and date_in(entry.text)]
    heading = next((heading for heading in note.headings if heading.kind == "session"), None)
    if listed:
        if listed[0].text.startswith("|"):
            line = _row([link, summary], listed[0].text.count("|") - 1)
        draft.insert(index, listed[-1].end if _oldest_first(listed) else listed[0].start, line)
    elif heading:
        draft.insert(index, *_end_of_section(draft, index, heading.line, line))
    else:
        draft.append(index, f"## Sessions\n\n{line}")


def file_under(draft: MemoryDraft, path: str, heading: int, line: str) -> None:
    """Add a list item after the last thing under the heading on that line."""
    draft.insert(path, *_end_of_section(draft, path, heading, line))


def _end_of_section(draft: MemoryDraft, path: str, heading: int, line: str) -> tuple[int, str]:
    note = draft.note(path)
    limit = next((later.line for later in note.headings if later.line > heading), len(note.lines))
    at = limit
    while at > heading + 2 and note.lines[at - 1].strip() in ("", "---", "***"):
        at -= 1
    if at == heading + 2 and not note.lines[at - 1].strip():
        at -= 1
    in_list = any(entry.end == at and entry.text.startswith("- ") for entry in note.entries)
    in_list |= is_ignore_comment(note.lines[at - 1])  # Its list has just lost its last entry.
    if note.unclosed and limit == len(note.lines):
        return limit, line
    crowded = at < len(note.lines) and note.lines[at].strip() and not in_list
    return at, ("" if in_list else "\n") + line + ("\n" if crowded else "")


def _oldest_first(listed: list[Entry]) -> bool:
    return str(date_in(listed[0].text)) < str(date_in(listed[-1].text))


def _row(cells: list[str], width: int) -> str:
    return "| " + " | ".join([*cells, *[""] * width][: max(width, 2)]) + " |"
