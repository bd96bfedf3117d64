"""Checking the memory against itself and against the repository."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from clew.base.errors import ClewError
from clew.base.secrets import MARK, mask
from clew.memory import contents, hygiene
from clew.memory.draft import MemoryDraft
from clew.memory.layout import File, Layout
from clew.memory.notes import TABLE_HEAD, Entry, ParsedFile, date_in, words
from clew.memory.staleness import Doubter

_TIMED = re.compile(r"[-*+] +[\[*]*(?:\d{4}-\d\d-\d\d[ T,]+)?\d\d?:\d\d\b")
_DATED = re.compile(r"[-*+] +[\[*]*\d{4}-\d\d-\d\d")
_MAY_BE_DATED = ("decision", "lesson", "dead-end", "blocker", "session", "constraint", "preference")
_CORRECT = "Correct the entry, or retire it with: {}"
_CONFIRM = "Correct the entry. If it still holds, give it today's date."
_LIFT = "If it still holds, give it today's date. If it is lifted, run: {}"


class MemoryProblem(NamedTuple):
    """One finding of `clew memory check`. `line` is counted from 1."""

    path: str
    line: int
    kind: str
    message: str
    fix: str


def check(layout: Layout, today: date) -> list[MemoryProblem]:
    draft = MemoryDraft(layout)
    findings = [finding for path in layout.paths for finding in _unreadable_or_unsafe(draft, path)]
    unreadable = {finding.path for finding in findings if finding.kind == "unreadable"}
    files = [file for file in layout.curated if file.path not in unreadable]
    for file in files:
        findings += _over_cap(draft, file)
        findings += _logs_in(draft.note(file.path)) if file.role in ("memory", "index", "project", "tool") else []
    entries = [entry for file in files for entry in draft.note(file.path).entries]
    index = list(_index_problems(draft, layout.index)) if layout.index and layout.index not in unreadable else []
    reported = {(finding.path, finding.line) for finding in index}
    findings += index + [f for f in _stale(layout, entries, today) if (f.path, f.line) not in reported]
    return sorted(set(findings))


def _unreadable_or_unsafe(draft: MemoryDraft, path: str) -> Iterator[MemoryProblem]:
    try:
        text = draft.text(path)
        if not draft.layout.is_log(path) and not draft.layout.is_archive(path):
            draft.note(path)  # The later checks parse this file, which can fail too.
    except ClewError as error:
        place = re.match(rf"{re.escape(path)}:(?:(\d+):)? (.*)", error.cause)
        line, cause = (int(place[1] or 1), place[2]) if place else (1, error.cause)
        yield MemoryProblem(path, line, "unreadable", cause.rstrip("."), error.fix or "Check its permissions.")
        return
    for fault in hygiene.faults(text):
        if fault.kind == "secret" or not draft.layout.is_archive(path):  # The archive is where such things are put.
            yield MemoryProblem(path, fault.line, fault.kind, fault.what, fault.fix)


def _over_cap(draft: MemoryDraft, file: File) -> Iterator[MemoryProblem]:
    total = words(draft.text(file.path))
    if total > file.cap:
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


def _stale(layout: Layout, entries: list[Entry], today: date) -> Iterator[MemoryProblem]:
    for entry, line, kind, reason in Doubter(depth=None).doubts(layout, entries, today):
        words_of_it = mask(entry.body.partition("\n")[0], wary=True).partition(MARK)[0][:100].lstrip("- ")
        resolve = f"clew memory resolve {shlex.quote(words_of_it)}"
        if kind != "age":
            yield MemoryProblem(
                entry.path, line, kind, reason, _CONFIRM if kind == "changed" else _CORRECT.format(resolve)
            )
        elif entry.kind == "blocker":
            yield MemoryProblem(entry.path, line, "blocker", f"a blocker {reason}", _LIFT.format(resolve))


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
        if path and "YYYY" not in path and path not in names and not any((layout.root / p).exists() for p in places):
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
