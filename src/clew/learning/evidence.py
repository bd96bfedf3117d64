"""Collecting an audit's observations from a repository's iterations and from people's commits."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clew.base.secrets import mask
from clew.base.text import one_line
from clew.learning import failures
from clew.memory import skills
from clew.repo import journal
from clew.repo.git import Repo, history
from clew.repo.git.history import Commit
from clew.repo.journal import Iteration

ObservationKind = Literal[
    "lesson",
    "dead end",
    "objection",
    "question",
    "failure",
    "fix",
    "commit",
    "revert",
    "budget",
    "skill",
    "decision",
    "handoff",
]
_Observed = Iterator[tuple[ObservationKind, str, Sequence[str]]]
"""What one commit shows. Each item is a kind, a text, and the files that it is about."""

_MAX_FILES = 10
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


class Observation(NamedTuple):
    """One thing in the history that a rule might come from, such as a lesson, a failure or a revert."""

    kind: ObservationKind
    text: str
    job: str
    """Observations with the same job count as one occasion. A job is a whole plan, a person's commit or a memory."""
    where: str
    commit: str = ""
    time: int = 0
    files: tuple[str, ...] = ()
    written_in: str = ""
    """The file that holds it, if it was not read from a commit's message."""
    prefix: str = ""
    """That of its repository's history. It is empty for the repository being audited."""

    @property
    def is_general(self) -> bool:
        """Whether it only describes its commit's work."""
        return self.kind in ("fix", "commit")

    @property
    def key(self) -> str:
        """An id that stays the same across audits and rebases."""
        return f"{zlib.crc32(f'{self.where} {self.text}'.encode(errors='replace')):08x}"

    @property
    def quoted(self) -> str:
        return one_line(mask(f"{self.commit[:10] or 'not committed'} ({self.where}): {self.text}"), 400)


@dataclass
class RepoHistory:
    """One repository's history. Lists are oldest first."""

    repo: Repo
    prefix: str
    """Put before its paths, to distinguish them from those of the repository being audited."""
    since: float = 0
    commits: list[Commit] = field(default_factory=list)
    iterations: dict[str, Iteration] = field(default_factory=dict)
    """By commit."""
    notes: list[Observation] = field(default_factory=list)
    breakages: dict[str, list[Observation]] = field(default_factory=dict)
    """For each tracked file that was changed or blamed: its fixes, its reverts, and the failures that name it."""
    workstreams: dict[str, str] = field(default_factory=dict)
    """By plan."""
    jobs: dict[str, str] = field(default_factory=dict)
    """By commit."""


def gather(repo: Repo, prefix: str, since: float, seen: set[str]) -> RepoHistory:
    """Read a history. `seen` has the commits from other repositories, so that a clone's are not counted twice."""
    window = [f"--since=@{max(int(since), 100_000_000)} +0000"] if since else []
    found = history.commits(repo, "--no-merges", "--date-order", *window, files=True)
    record = RepoHistory(repo, prefix, since, [commit for commit in found if commit.id not in seen][::-1])
    seen.update(commit.id for commit in record.commits)
    record.iterations = {one.commit: one for one in journal.read(record.commits)}
    tracked, latest, jobs = set(repo.files()), dict[str, int](), Counter[str]()
    for commit in record.commits:
        plan = _plan_of(commit)
        if one := record.iterations.get(commit.id):
            jobs[plan] += one.number <= latest.get(plan, 0)  # The count starts again when a file gets a new job.
            latest[plan] = one.number
        record.jobs[commit.id] = f"{prefix}{plan}#{jobs[plan]}" if plan else commit.id
        notes = _observations(record, commit, _observe(commit, one, tracked))
        record.notes += notes
        _note_breakages(record, notes, [path for path in _work(commit) if path in tracked], tracked)
    return record


def iteration_of(commit: Commit) -> Iteration | None:
    return next(journal.read([commit]), None)


def statements(record: RepoHistory, commit: Commit) -> list[Observation]:
    """A commit's observations, with its decisions and handoffs. It may be from outside the audit's period."""
    one = iteration_of(commit)
    notes = [note for note in record.notes if note.commit == commit.id]
    notes = notes or _observations(record, commit, _observe(commit, one, set()))
    return notes + _observations(record, commit, decided(one)) if one else notes


def decided(one: Iteration) -> _Observed:
    """What an iteration settled or passed on. No finding comes from these, but an agent is shown them."""
    yield from (("decision", text, ()) for text in one.said.get("Decision", ()))
    yield from (("handoff", text, ()) for text in one.said.get("Handoff", ()))


def _plan_of(commit: Commit) -> str:
    return commit.trailers.get("Plan", "") if commit.by_clew else ""


def _work(commit: Commit) -> tuple[str, ...]:
    """The files that it changed, without clew's own records."""
    return tuple(path for path in commit.files if path != _plan_of(commit) and not path.startswith(".clew/"))


def _observations(record: RepoHistory, commit: Commit, said: _Observed) -> list[Observation]:
    job, where = record.jobs.get(commit.id, commit.id), record.prefix + (_plan_of(commit) or "a commit")
    return [
        Observation(kind, text, job, where, commit.id, commit.time, tuple(paths), prefix=record.prefix)
        for kind, text, paths in said
    ]


def _note_breakages(
    record: RepoHistory, notes: Sequence[Observation], changed: Sequence[str], tracked: set[str]
) -> None:
    for path in changed:
        record.breakages.setdefault(path, [])
    note = next((note for note in notes if note.kind in ("fix", "revert", "failure") and note.files), None)
    if note and len(note.files) <= _MAX_FILES:
        for path in (path for path in note.files if path in tracked):
            record.breakages.setdefault(path, []).append(note)


def _observe(commit: Commit, one: Iteration | None, tracked: set[str]) -> _Observed:
    if one:
        return _from_iteration(one, _work(commit), tracked)
    return _from_clew(commit, _work(commit)) if _plan_of(commit) else _from_person(commit, _work(commit))


def _skills(files: Sequence[str]) -> list[str]:
    return sorted({name for path in files if (name := skills.owner(path))})


def _from_iteration(one: Iteration, files: Sequence[str], tracked: set[str]) -> _Observed:
    yield from (("lesson", text, ()) for text in one.said.get("Learning", ()))
    yield from (("dead end", text, ()) for text in one.said.get("Dead end", ()))
    yield from (("question", text, ()) for text in one.said.get("Question", ()))
    if edited := one.skills_edited or _skills(files):  # A loop's round does not name them.
        # Stored audits name an observation by a checksum of its text, so this wording must stay.
        yield "skill", f"Mended the skill {', '.join(edited)}: {one.note or one.text}", ()
    if one.result not in ("failed", "refused", "partial"):
        return
    if "reviewer did not pass" in one.note:
        if objection := failures.objection(one.output):
            yield "objection", objection, ()
    elif cause := failures.cause(one.note, one.output):
        # A failing test's own file is always named, and is seldom what broke.
        named = {path.removeprefix("./") for path in _PATH.findall(one.output[-2_000:])} & tracked
        suspects = sorted(path for path in named if not re.search(r"test|spec", path) and path not in one.note)
        yield "failure", cause, suspects


def _from_clew(commit: Commit, files: Sequence[str]) -> _Observed:
    if commit.trailers["Event"] == "undo":
        yield "revert", commit.subject, files
    for phase, what, limit in _OVER_BUDGET.findall(commit.body):
        yield "budget", f"{f'Phase {phase}' if what == 'phase' else 'The plan'} reached {limit}", ()


def _from_person(commit: Commit, files: Sequence[str]) -> _Observed:
    if commit.by_clew or (commit.files and not files):
        return
    subject, body = commit.subject, _NO_REASON.sub("", commit.body[:4_000]).strip()
    lessons = [one_line(text, 600) for text in _LABELLED.findall(body)]
    yield from (("lesson", text, ()) for text in lessons)
    reason = "" if lessons else one_line(body.partition("\n\n")[0], 300)
    if edited := _skills(files):
        yield "skill", f"A person changed the skill {', '.join(edited)}: {subject}", ()
    if _REVERT.match(subject) or "This reverts commit " in commit.body:
        yield "revert", subject, files
        if reason:
            yield "fix", reason, ()
        return
    if not _CHORE.search(subject):
        is_fix = bool(_FIX.search(subject))
        yield "fix" if is_fix or _TEACHES.search(subject) else "commit", subject, files if is_fix else ()
        if reason:
            yield "fix" if is_fix or _TEACHES.search(reason) else "commit", reason, ()
