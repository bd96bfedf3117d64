"""Lessons that stand in plans and memory files but in no commit's message: people's own, and other tools'."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from clew.errors import ClewError
from clew.files import read_text
from clew.git import Repo
from clew.learning.evidence import Kind, Note, Record
from clew.memory import layout
from clew.memory.draft import Draft
from clew.memory.notes import label_of, without_lead
from clew.plan import Plan
from clew.text import one_line

_KINDS: dict[str, Kind] = {"lesson": "lesson", "dead-end": "dead end"}
_LABEL = re.compile(r"^[*_]*(?:dead end|lesson|learning|gotcha)s?[*_]*:[*_]* *", re.I)
_WENT_WRONG = re.compile(r"fail|block|error|✗|❌", re.I)


def add_notes(record: Record) -> None:
    """The loop copies each lesson into its plan and into the memory. Those copies are not further occasions."""
    copied = {_letters(note.text)[:100] for note in record.notes}
    touched = {path for commit in record.commits for path in commit.files}
    for note in (*_from_plans(record), *_from_memory(record)):
        fresh = note.written_in in touched or not record.prefix  # In another clone, the same file was read already.
        if fresh and _letters(note.text)[:100] not in copied:
            record.notes.append(note)


def traced(record: Record, note: Note) -> Note | None:
    """With the commit that wrote it. None if that was before the period asked for, or was the loop's copy."""
    start = _letters(note.text)[:30]
    commit, time = next(((c, t) for line, c, t in _blame(record.repo, note.written_in) if start in line), ("", 0))
    if commit and (time < record.since or (commit in record.iterations and note.job.startswith("memory "))):
        return None
    return note._replace(commit=commit, time=time)


def _from_plans(record: Record) -> Iterator[Note]:
    known = {one.plan for one in record.iterations.values()}
    jobs = {note.where: note.job for note in record.notes}
    heading = "^#+ .*(running learnings|iteration log)"
    search = ("grep", "--no-color", "-lIiEz", heading, "--", "*.md")
    found = record.repo.attempt(*search, env={"GIT_LITERAL_PATHSPECS": "0"}).stdout
    for path in sorted(known | set(filter(None, found.decode(errors="replace").split("\0")))):
        try:
            plan = Plan(read_text(record.repo.root / path), path)
        except ClewError:
            continue
        where = record.prefix + path
        record.workstreams[path] = plan.outline.fields.workstream or ""
        rows = [] if path in known else plan.ledger.rows()
        texts = [*plan.ledger.entries("learnings"), *(row.notes for row in rows if _WENT_WRONG.search(row.result))]
        for text in texts:
            if not text.startswith(("#", "|", "(", "[", "<", "_")):  # A template's own words are in every plan.
                kind: Kind = "dead end" if text.startswith("Dead end") else "lesson"
                yield Note(kind, _bare(text), jobs.get(where, f"{where}#0"), where, written_in=path)


def _from_memory(record: Record) -> Iterator[Note]:
    if not (found := layout.find(record.repo.root)):
        return
    draft = Draft(found)
    for path in (path for path in found.paths if path != found.retired):
        where = record.prefix + path
        job = f"{'log' if found.is_log(path) else 'memory'} {where if found.is_log(path) else record.prefix}"
        with suppress(ClewError):
            for entry in draft.note(path).entries:
                labelled = [(label_of(line), line) for line in entry.text.split("\n")]
                under = next((h.kind for h in reversed(entry.under) if h.kind in _KINDS), entry.kind)
                for kind, text in [pair for pair in labelled if pair[0] in _KINDS] or [(under, entry.text)]:
                    if kind in _KINDS:
                        yield Note(_KINDS[kind], _bare(text), job, where, written_in=path)


def _bare(text: str) -> str:
    return one_line(_LABEL.sub("", without_lead(text)), 600)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


@lru_cache(maxsize=64)
def _blame(repo: Repo, path: str) -> list[tuple[str, str, int]]:
    """Each committed line's letters, commit and time."""
    # A `blame.ignoreRevsFile` in the user's settings makes blame fail in each repository that lacks the file.
    done = repo.attempt("blame", "--no-ignore-revs-file", "--line-porcelain", "HEAD", "--", path)
    output = done.stdout.decode(errors="replace")
    lines = re.findall(r"^([\da-f]{40,64}) .*?^committer-time (\d+)$.*?^\t([^\n]*)", output, re.M | re.S)
    return [(_letters(line), commit, int(time)) for commit, time, line in lines]
