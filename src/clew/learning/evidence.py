"""What a repository's history has to teach: from iterations, from people's commits, and from plans and memory."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clew import journal, skills
from clew.git import Repo, history
from clew.git.history import Commit
from clew.journal import Iteration
from clew.learning import failures
from clew.secrets import mask
from clew.text import one_line

Kind = Literal["lesson", "dead end", "objection", "question", "failure", "fix", "commit", "revert", "budget", "skill"]

_WIDE = 10
"""A commit that changes more files than this says nothing about any one of them."""
_FIX = re.compile(
    r"\b(?:(?:hot|bug)?fix(?:e[sd]|ing)?|repair(?:s|ed)?|regression|broken?|unbreak|work ?around)\b", re.I
)
_TEACHES = re.compile(r"\b(?:must|never|always|otherwise|unless|silently|because|again|beware|do not|don['’]t)\b", re.I)
_CHORE = re.compile(r"\b(?:typos?|spelling|whitespace|formatting|bump|merge|changelog)\b|^(?:fixup|squash)!", re.I)
_LABELLED = re.compile(
    r"^[-* ]*(?:learning|lesson(?:s? learne[dt])?|gotcha|dead end)s?\W{0,2}: *(.+(?:\n(?![\w -]+:|[-*]).+)*)",
    re.I | re.M,
)
_REVERT = re.compile(r"revert(?:s|ed)?\b|roll ?back\b|back out\b", re.I)
_NO_REASON = re.compile(r"^(?:This reverts commit .*|[\w-]+-(?:by|id): .*|\(cherry picked from .*)$", re.I | re.M)
_OVER_BUDGET = re.compile(r"^- (?:(\S+): )?The (phase|plan) has reached (`[^`]+`)", re.M)
_PATH = re.compile(r"[\w./-]+\.\w+")


class Note(NamedTuple):
    kind: Kind
    text: str
    job: str
    """What counts as one occasion: a plan from its first iteration to its last, a person's commit, or a memory file."""
    where: str
    commit: str = ""
    time: int = 0
    files: tuple[str, ...] = ()
    written_in: str = ""
    """The file that holds it, if it was not read from a commit's message."""

    @property
    def key(self) -> str:
        """Names it across audits, and across rebases."""
        return f"{zlib.crc32(f'{self.where} {self.text}'.encode(errors='replace')):08x}"

    @property
    def quoted(self) -> str:
        return one_line(mask(f"{self.commit[:10] or 'not committed'} ({self.where}): {self.text}"), 400)


@dataclass
class Record:
    """One repository's history. Lists are oldest first."""

    repo: Repo
    prefix: str
    """Goes before its paths, to tell them from those of the repository that the audit is for."""
    since: float = 0
    commits: list[Commit] = field(default_factory=list)
    iterations: dict[str, Iteration] = field(default_factory=dict)
    """By commit."""
    notes: list[Note] = field(default_factory=list)
    breakages: dict[str, list[Note]] = field(default_factory=dict)
    """For each tracked file that was changed or blamed: its fixes, its reverts, and the failures that name it."""
    workstreams: dict[str, str] = field(default_factory=dict)
    """By plan."""


def gather(repo: Repo, prefix: str, since: float, seen: set[str]) -> Record:
    """`seen` holds the commits read from other repositories, so that a clone is not taken for a second occasion."""
    window = [f"--since=@{max(int(since), 100_000_000)} +0000"] if since else []
    found = history.commits(repo, "--no-merges", "--date-order", *window, files=True)
    record = Record(repo, prefix, since, [commit for commit in found if commit.id not in seen][::-1])
    seen.update(commit.id for commit in record.commits)
    record.iterations = {one.commit: one for one in journal.read(record.commits)}
    tracked, latest, jobs = set(repo.files()), dict[str, int](), Counter[str]()
    for commit in record.commits:
        plan = commit.trailers.get("Plan", "") if commit.by_clew else ""
        if one := record.iterations.get(commit.id):
            jobs[plan] += one.number <= latest.get(plan, 0)  # The count starts again when a file gets a new job.
            latest[plan] = one.number
        job, where = (f"{prefix}{plan}#{jobs[plan]}", prefix + plan) if plan else (commit.id, f"{prefix}a commit")
        files = tuple(path for path in commit.files if path != plan and not path.startswith(".clew/"))
        said = (
            _from_iteration(one, tracked) if one else _from_clew(commit, files) if plan else _from_person(commit, files)
        )
        notes = [Note(kind, text, job, where, commit.id, commit.time, tuple(paths)) for kind, text, paths in said]
        record.notes += notes
        _note_breakages(record, notes, [path for path in files if path in tracked], tracked)
    return record


def _note_breakages(record: Record, notes: Sequence[Note], changed: Sequence[str], tracked: set[str]) -> None:
    for path in changed:
        record.breakages.setdefault(path, [])
    note = next((note for note in notes if note.kind in ("fix", "revert", "failure") and note.files), None)
    for path in note.files if note and len(note.files) <= _WIDE else ():
        if note and path in tracked:
            record.breakages.setdefault(path, []).append(note)


Said = Iterator[tuple[Kind, str, Sequence[str]]]


def _from_iteration(one: Iteration, tracked: set[str]) -> Said:
    yield from (("lesson", text, ()) for text in one.said.get("Learning", ()))
    yield from (("dead end", text, ()) for text in one.said.get("Dead end", ()))
    yield from (("question", text, ()) for text in one.said.get("Question", ()))
    if one.skills_edited:
        yield "skill", f"Mended the skill {', '.join(one.skills_edited)}: {one.note or one.text}", ()
    if one.result not in ("failed", "refused", "partial"):
        return
    if "reviewer did not pass" in one.note:
        if objection := failures.objection(one.output):
            yield "objection", objection, ()
    elif cause := failures.cause(one.note, one.output):
        # A failing test's own file is always named, and is seldom what broke.
        named = {path.removeprefix("./") for path in _PATH.findall(one.output[-2_000:])} & tracked
        yield (
            "failure",
            cause,
            sorted(path for path in named if not re.search(r"test|spec", path) and path not in one.note),
        )


def _from_clew(commit: Commit, files: Sequence[str]) -> Said:
    if commit.trailers["Event"] == "undo":
        yield "revert", commit.subject, files
    for phase, what, limit in _OVER_BUDGET.findall(commit.body):
        yield "budget", f"{f'Phase {phase}' if what == 'phase' else 'The plan'} reached {limit}", ()


def _from_person(commit: Commit, files: Sequence[str]) -> Said:
    if commit.by_clew or (commit.files and not files):
        return
    subject, body = commit.subject, _NO_REASON.sub("", commit.body[:4_000]).strip()
    lessons = [one_line(text, 600) for text in _LABELLED.findall(body)]
    yield from (("lesson", text, ()) for text in lessons)
    reason = "" if lessons else one_line(body.partition("\n\n")[0], 300)
    if _REVERT.match(subject) or "This reverts commit " in commit.body:
        yield "revert", subject, files
        if reason:
            yield "fix", reason, ()
        return
    if edited := sorted({name for path in files if (name := skills.owner(path))}):
        yield "skill", f"A person changed the skill {', '.join(edited)}: {subject}", ()
    if not _CHORE.search(subject):
        mends = bool(_FIX.search(subject))
        yield "fix" if mends or _TEACHES.search(subject) else "commit", subject, files if mends else ()
        if reason:
            yield "fix" if mends or _TEACHES.search(reason) else "commit", reason, ()
