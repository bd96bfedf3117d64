"""Putting back the log entries that an agent overwrote or deleted. A log must only ever grow."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from clew.base.errors import ClewError
from clew.base.files import decode
from clew.base.secrets import mask
from clew.base.text import split_lines
from clew.memory import filing
from clew.memory.draft import MemoryDraft
from clew.memory.finding import find
from clew.memory.layout import Layout
from clew.memory.notes import parse

_LOGS_REMEMBERED = 14
_remembered: dict[Path, dict[str, bytes]] = {}


def remember_logs(layout: Layout) -> None:
    """Keep a copy of the latest logs before an attempt. If git ignores them, there is no other."""
    paths = layout.homes("log") if layout.name == "bank" else layout.logs[-_LOGS_REMEMBERED:]
    _remembered[layout.root] = {path: _content(layout.root / path) for path in (*paths, *layout.own_logs[-2:])}


def restore_untracked_logs(root: Path) -> dict[str, bytes]:
    """`restore_logs` for the remembered logs that git does not track."""
    before = _remembered.pop(root, {})
    if not (shrunk := [path for path, old in before.items() if not _content(root / path).startswith(old)]):
        return {}
    if not (restored := restore_logs(root, shrunk, before.get)):
        return {}
    from clew.memory.history import repository

    repo = repository(root)
    tracked = repo.names("ls-files", "-z", "--", *restored) if repo else []
    return {path: content for path, content in restored.items() if path not in tracked}


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def restore_logs(root: Path, changed: Iterable[str], before: Callable[[str], bytes | None]) -> dict[str, bytes]:
    """New contents for each changed log that lost entries: its old entries, and whatever was added.

    `before` reads a file as it was before the changes.
    """
    changed = [path for path in changed if path.lower().endswith(".md")]
    # With its only log deleted, a project no longer looks as if it had a memory.
    layout = (find(root) or Layout(root, "journal")) if changed else None
    if not layout:
        return {}
    restored = {}
    for path in filter(layout.holds, changed):
        whole = layout.is_log(path) or layout.is_archive(path)
        if not (whole or layout.file(path).role == "progress") or not (old := before(path)):
            continue
        now = _content(root / path)
        if not now.startswith(old):
            draft = MemoryDraft(layout, {path: old if whole else now})
            with suppress(ClewError):
                if whole:
                    _add_new_lines(draft, path, decode(now, path)[0])
                else:
                    _restore_entries(draft, path, decode(old, path)[0])
            if (content := draft.changes().get(path, old if whole else now)) != now:
                restored[path] = content
    return restored


def _add_new_lines(draft: MemoryDraft, path: str, now: str) -> None:
    """Add to the old log whatever `now` has beyond it, or take `now` whole if it lost nothing."""
    old, new = ([line.rstrip() for line in split_lines(text)] for text in (draft.text(path), now))
    remaining = iter(new)
    # Removing a secret from a log is a fix, and must not be undone.
    kept = [line for line in old if line and mask(line, wary=True) == line]
    if all(line in remaining for line in kept):
        draft.put(path, now)
        return
    earlier = parse(path, draft.text(path), "log")
    known = {entry.text for entry in earlier.entries}
    titles = {heading.title for heading in earlier.headings}
    later = parse(path, now, "log")
    added = {h.line: new[h.line] for h in later.headings if h.title not in titles}
    for entry in later.entries:  # An entry that was cut short is not a new one.
        if entry.text not in known and not any(text.startswith(entry.text) for text in known):
            added[entry.start] = "\n".join(new[entry.start : entry.end])
    for _, text in sorted(added.items()):
        draft.append(path, text)


def _restore_entries(draft: MemoryDraft, path: str, old: str) -> None:
    """A bank's log is one section of a file that the agent may edit. Put back the entries that are nowhere now."""
    layout = draft.layout
    earlier = parse(path, old, "progress")
    places = [path, *filter(layout.is_archive, layout.paths)]
    present = {entry.text for place in places for entry in draft.note(place).entries}
    lost = [entry for entry in earlier.entries if entry.kind == "log" and entry.text not in present]
    if lost:
        text = "\n".join(line.rstrip() for entry in lost for line in earlier.lines[entry.start : entry.end])
        first = next((entry for entry in draft.note(path).entries if entry.kind == "log"), None)
        if first:
            draft.insert(path, first.start, text)
        else:
            filing.place(draft, "log", text, [path])
