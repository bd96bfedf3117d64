"""Lessons that people or other tools wrote in plans and memory files, and that are in no commit message."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from clew.base.errors import ClewError
from clew.base.files import read_text
from clew.base.text import one_line
from clew.learning.evidence import Observation, ObservationKind, RepoHistory
from clew.memory.draft import MemoryDraft
from clew.memory.finding import find
from clew.memory.notes import label_of, without_lead
from clew.plan import PlanFile
from clew.repo.git import Repo, history

_KINDS: dict[str, ObservationKind] = {"lesson": "lesson", "dead-end": "dead end"}
_LABEL = re.compile(r"^[*_]*(?:dead end|lesson|learning|gotcha)s?[*_]*:[*_]* *", re.I)
_WENT_WRONG = re.compile(r"fail|block|error|✗|❌", re.I)


def add_notes(record: RepoHistory) -> None:
    """Add these lessons to `record`, except the copies that a run made of lessons which it has already."""
    copied = {_letters(note.text)[:100] for note in record.notes}
    touched = {path for commit in record.commits for path in commit.files}
    for note in (*_from_plans(record), *_from_memory(record)):
        fresh = note.written_in in touched or not record.prefix  # In another clone, the same file was read already.
        if fresh and _letters(note.text)[:100] not in copied:
            record.notes.append(note._replace(prefix=record.prefix))


def traced(record: RepoHistory, note: Observation) -> Observation | None:
    """The note with the commit that wrote it. None if that predates the audit's period, or was a run's own copy."""
    start = _letters(note.text)[:30]
    lines = _committed_lines(record.repo, note.written_in)
    commit, time = next(((line.commit, line.commit_time) for letters, line in lines if start in letters), ("", 0))
    if commit and (time < record.since or (commit in record.iterations and note.job.startswith("memory "))):
        return None
    return note._replace(commit=commit, time=time)


def _from_plans(record: RepoHistory) -> Iterator[Observation]:
    known = {one.plan for one in record.iterations.values()}
    jobs = {note.where: note.job for note in record.notes}
    heading = "^#+ .*(running learnings|iteration log)"
    search = ("grep", "--no-color", "-lIiEz", heading, "--", "*.md")
    found = record.repo.attempt(*search, env={"GIT_LITERAL_PATHSPECS": "0"}).stdout
    for path in sorted(known | set(filter(None, found.decode(errors="replace").split("\0")))):
        try:
            plan = PlanFile(read_text(record.repo.root / path), path)
        except ClewError:
            continue
        where = record.prefix + path
        record.workstreams[path] = plan.outline.fields.workstream or ""
        rows = [] if path in known else plan.ledger.rows()
        texts = [*plan.ledger.entries("learnings"), *(row.notes for row in rows if _WENT_WRONG.search(row.result))]
        for text in texts:
            if not text.startswith(("#", "|", "(", "[", "<", "_")):  # Skip a template's placeholders and headings.
                kind: ObservationKind = "dead end" if text.startswith("Dead end") else "lesson"
                yield Observation(kind, _without_label(text), jobs.get(where, f"{where}#0"), where, written_in=path)


def _from_memory(record: RepoHistory) -> Iterator[Observation]:
    if not (found := find(record.repo.root)):
        return
    draft = MemoryDraft(found)
    for path in (path for path in found.paths if path != found.retired):
        where = record.prefix + path
        job = f"{'log' if found.is_log(path) else 'memory'} {where if found.is_log(path) else record.prefix}"
        with suppress(ClewError):
            for entry in draft.note(path).entries:
                labelled = [(label_of(line), line) for line in entry.text.split("\n")]
                under = next((h.kind for h in reversed(entry.under) if h.kind in _KINDS), entry.kind)
                for kind, text in [pair for pair in labelled if pair[0] in _KINDS] or [(under, entry.text)]:
                    if kind in _KINDS:
                        yield Observation(_KINDS[kind], _without_label(text), job, where, written_in=path)


def _without_label(text: str) -> str:
    return one_line(_LABEL.sub("", without_lead(text)), 600)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


@lru_cache(maxsize=64)
def _committed_lines(repo: Repo, path: str) -> list[tuple[str, history.BlamedLine]]:
    """Each line of a file at HEAD, paired with its letters for matching."""
    return [(_letters(line.text), line) for line in history.blame(repo, path, "HEAD") or ()]
