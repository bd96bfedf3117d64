"""Checking the memory against itself and against the repository."""

import posixpath
import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.files import TooLarge
from clew.memory import archiving, contents, hygiene, positions, retiring
from clew.memory.draft import MemoryDraft
from clew.memory.layout import File, Layout
from clew.memory.notes import TABLE_HEAD, Entry, ParsedFile, conflicts_in, date_in, is_bullet
from clew.memory.staleness import Doubter

_TIMED = re.compile(r"[-*+] +[\[*]*(?:\d{4}-\d\d-\d\d[ T,]+)?\d\d?:\d\d\b")
_DATED = re.compile(r"[-*+] +[\[*]*\d{4}-\d\d-\d\d")
_NOUNS = {"blocker": "a blocker", "state": "a current state", "next": "a next action"}
_MAY_BE_DATED = ("decision", "lesson", "dead-end", "blocker", "session", "constraint", "preference")


class MemoryProblem(NamedTuple):
    """One finding of `clew memory check`. `line` is counted from 1.

    Programs rely on the values of `kind`, so a new sort of finding takes the nearest of them.
    """

    path: str
    line: int
    kind: str
    message: str
    fix: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}.\n  " + self.fix.replace("\n", "\n  ")


def check(layout: Layout, today: date, option: str = "") -> list[MemoryProblem]:
    """`option` is the flag that names this memory in a command."""
    draft = MemoryDraft(layout)
    unreadable = {path: finding for path in layout.paths if (finding := _unreadable(draft, path))}
    findings = list(unreadable.values())
    findings += [finding for path in layout.paths if path not in unreadable for finding in _unsafe(draft, path)]
    files = [file for file in layout.everyones_curated if file.path not in unreadable]
    files = [file for file in files if not layout.agent or layout.is_visible(file.path)]
    for file in files:
        findings += _over_cap(draft, file)
        findings += _logs_in(draft.note(file.path)) if file.role in ("memory", "index", "project", "tool") else []
    entries = [entry for file in files if not file.is_template for entry in draft.note(file.path).entries]
    index = list(_index_problems(draft, layout.index)) if layout.index and layout.index not in unreadable else []
    reported = {(finding.path, finding.line) for finding in index}
    findings += index + [f for f in _stale(draft, entries, today, option) if (f.path, f.line) not in reported]
    return sorted(set(findings))


def _unreadable(draft: MemoryDraft, path: str) -> MemoryProblem | None:
    try:
        draft.text(path)
        if not draft.layout.is_log(path) and not draft.layout.is_archive(path):
            draft.note(path)  # The later checks parse this file, which can fail too.
    except ClewError as error:
        place = re.match(rf"{re.escape(path)}:(?:(\d+):)? (.*)", error.cause)
        line, cause = (int(place[1] or 1), place[2]) if place else (1, error.cause)
        return MemoryProblem(path, line, "unreadable", cause.rstrip("."), error.fix or "Check its permissions.")
    return None


def _unsafe(draft: MemoryDraft, path: str) -> Iterator[MemoryProblem]:
    text = draft.text(path)
    for line in conflicts_in(text):
        fix = "Keep both sides, and delete the lines of <, = and > around them."
        yield MemoryProblem(path, line + 1, "unreadable", "the markers of a merge conflict", fix)
    for fault in hygiene.faults(text):
        if fault.kind == "secret" or not draft.layout.is_archive(path):  # The archive is where such things are put.
            yield MemoryProblem(path, fault.line, fault.kind, fault.what, fault.fix)


def _over_cap(draft: MemoryDraft, file: File) -> Iterator[MemoryProblem]:
    total = archiving.size_in_words(draft, file.path)
    if total > file.cap and not file.is_guest:
        fix = "Run: clew memory curate" if file.is_prunable else "Shorten it."
        yield MemoryProblem(file.path, 1, "cap", f"{total:,} words, over its cap of {file.cap:,}", fix)


def _logs_in(note: ParsedFile) -> Iterator[MemoryProblem]:
    """Report a log kept in a curated file: headings with dates, entries with times, or very many dated entries."""
    written = [entry for entry in note.entries if not entry.filed and entry.kind not in _MAY_BE_DATED]
    days = {h.line for entry in written for h in entry.under if h.level < TABLE_HEAD and date_in(h.title[:20])}
    timed = [entry.start for entry in written if _TIMED.match(entry.text)]
    dated = [entry.start for entry in written if _DATED.match(entry.text)]
    for lines, least, what in ((days, 2, "dated sections"), (timed, 3, "timed entries"), (dated, 12, "dated entries")):
        if len(lines) >= least:
            fix = "Keep what stays true and move the rest to the log, or run: clew memory curate"
            yield MemoryProblem(note.path, min(lines) + 1, "log", f"a log in curated memory ({len(lines)} {what})", fix)
            return


def _stale(draft: MemoryDraft, entries: list[Entry], today: date, option: str) -> Iterator[MemoryProblem]:
    unshown = set(positions.of_finished_plans(draft.layout.root, entries))
    bullets = {entry: [_bullet_on(entry, n + 1) for n in range(entry.start, entry.end)] for entry in entries}
    for entry, line, kind, reason in Doubter(depth=None).doubts(draft, [e for e in entries if e not in unshown], today):
        part = _bullet_on(entry, line)
        words = retiring.as_argument(
            part, [bullet for each in entries if each is not entry for bullet in bullets[each]]
        )
        resolve, confirm = (f"clew memory {verb}{option} {words}" for verb in ("resolve", "confirm"))
        if kind in ("path", "command"):
            fix = f"Correct the entry, or retire it with: {resolve}"
        else:
            fix = f"If it still holds, run: {confirm}\nIf not: {resolve}"
        if kind == "age":
            kind, reason = "blocker" if entry.kind == "blocker" else "changed", f"{_NOUNS[entry.kind]} {reason}"
        message = f"{reason}: “{retiring.quoted(part)}”"
        yield MemoryProblem(entry.path, line, "changed" if kind == "retired" else kind, message, fix)


def _bullet_on(entry: Entry, line: int) -> Entry:
    """The nested bullet on this line of an entry, since the rest of it may still be true. Or else the whole entry."""
    lines, at = entry.text.split("\n"), line - 1 - entry.start
    is_nested = 0 < at < len(lines) and is_bullet(lines[at])
    return entry._replace(text=lines[at].strip()) if is_nested else entry


def advice(layout: Layout, option: str) -> list[MemoryProblem]:
    from clew.memory import rivals

    draft, found = MemoryDraft(layout, skip_unreadable=True), []
    files = [file.path for file in layout.curated if not file.is_guest]
    for owner in dict.fromkeys(map(layout.owner, files)):
        try:
            entries = rivals.statements(draft, [path for path in files if layout.owner(path) == owner])
        except TooLarge:  # That is among the findings.
            continue
        for old, new in rivals.pairs(entries):
            message = f"“{retiring.quoted(old)}” may be replaced by {new.where}: “{retiring.quoted(new)}”"
            words = f"{option} {retiring.as_argument(old, entries)}"
            fix = f"If so, run: clew memory resolve{words}\nIf both hold: clew memory confirm{words}"
            found.append(MemoryProblem(old.path, old.start + 1, "rival", message, fix))
    return sorted(found)


def _index_problems(draft: MemoryDraft, index: str) -> Iterator[MemoryProblem]:
    """Report the files that the index lists and that do not exist, and those that it should list and does not."""
    layout, note, text = draft.layout, draft.note(index), draft.text(index)
    names = {path.rpartition("/")[2] for path in layout.paths}
    listing = [entry for entry in note.entries if entry.text.startswith("|") or entry.kind in ("session", "file")]
    listing += [entry for entry in note.entries if re.match(r"[-*] +\[[^\]]*\]\(", entry.text)]
    for entry in listing:
        target = re.search(r"\]\(([^):\s]+\.md)[#)]", entry.text) or re.search(
            r"(?<![\w:/.-])([\w./-]+\.md)", entry.text
        )
        path = target[1].replace("%20", " ") if target else ""
        places = (posixpath.join(layout.folder, path), path)
        if path and "YYYY" not in path and path not in names and not any(layout.on_disk(p).exists() for p in places):
            yield MemoryProblem(
                index, entry.start + 1, "index", f"lists {path}, which does not exist", "Remove the line."
            )
    unlisted = [file.path for file in layout.curated if contents.is_listed(layout, file.path)]
    unlisted = [path for path in unlisted if not contents.names(text, path)]
    # An index need not list sessions, and its oldest may be archived. But it should not skip any.
    if any(heading.kind == "session" for heading in note.headings):
        listed = [day for entry in note.entries if entry.kind == "session" and (day := date_in(entry.text))]
        days = {path: date_in(path.rpartition("/")[2]) or date.min for path in layout.logs}
        unlisted += [p for p, day in days.items() if day >= min(listed, default=day) and str(day) not in text]
    yield from (MemoryProblem(index, 1, "index", f"does not list {path}", "Add a line for it.") for path in unlisted)
