"""Every plan in a repository, and where each stands."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from clew import live
from clew.errors import ClewError
from clew.files import read_bytes
from clew.git import Repo
from clew.loop.status import progress, status_of
from clew.plan import Plan
from clew.plan.document import MAX_BYTES
from clew.plan.sections import STATE_OPENING
from clew.plan.state import AGENT_UNAVAILABLE, BLOCKED_NEED_HUMAN, TASK_COMPLETE
from clew.report import advice, source
from clew.report.building import tally
from clew.report.model import Decision, clean
from clew.report.source import Source
from clew.usage import Usage
from clew.workspace import flight, lock

STATES = ("waiting", "unreadable", "running", "paused", "new", "complete")
"""In the order in which they are listed."""

_PLAN_NAME = re.compile(r"(?:^|/)(?:plans?/|prds?/|prd\b[^/]*$|plan\.\w+$)", re.I)
_BOX = re.compile(rb"\[[ xX~/-]\]|^[ \t>*_-]*Actions[*_]*:", re.M)
_PLAN_FIELDS = {"gates", "checks", "for_each", "approval", "workstream", "max_iterations"}


@dataclass(frozen=True)
class Entry:
    plan: str
    title: str
    state: str
    reason: str
    signal: str | None = None
    workstream: str | None = None
    owner: str | None = None
    branch: str | None = None
    running: bool = False
    """A run can be going on while part of its plan waits for a person."""
    done: int = 0
    total: int = 0
    evidence: dict[str, int] = field(default_factory=dict)
    iteration: int = 0
    date: str | None = None
    """Of the last iteration."""
    usage: Usage = field(default_factory=Usage)
    decisions: list[Decision] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "usage": self.usage._asdict()}


class Survey:
    """Parsing is the slow part, so a survey that is asked again parses only what has changed."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._has_box: dict[str, tuple[object, bool]] = {}
        self._entries: dict[str, tuple[object, Entry | None]] = {}

    def entries(self) -> list[Entry]:
        """By workstream. Those with a plan that waits for a person come first, and that plan first within them."""
        branches, running = source.unmerged(self.repo), self.running()
        found = [entry for name in self._candidates(running) if (entry := self._entry(name, branches, running))]
        found.sort(key=lambda entry: (STATES.index(entry.state), entry.plan))
        groups = sorted(
            by_workstream(found),
            key=lambda group: (group[1][0].state != "waiting", not group[0], group[0].casefold()),
        )
        return [entry for _, entries in groups for entry in entries]

    def listed(self, name: str) -> tuple[Source, Entry] | None:
        """One plan, if it is among those that `entries` gives."""
        branches, running = source.unmerged(self.repo), self.running()
        entry = self._entry(name, branches, running) if name in self._candidates(running) else None
        return (source.locate(self.repo, name, branches), entry) if entry else None

    def running(self) -> dict[str, live.Snapshot]:
        runs, mark = live.runs(self.repo), flight.read(self.repo)
        if mark and (name := mark.notes.get("plan")) and name not in runs and (pid := lock.holder(self.repo)):
            runs[name] = live.Snapshot(name, pid, 0)  # A run that keeps no snapshot is still a run.
        return runs

    def _candidates(self, running: Collection[str]) -> list[str]:
        listed = self.repo.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        markdown = (name for name in listed if name.lower().endswith((".md", ".markdown")) and self._may_be_plan(name))
        return list(dict.fromkeys([*markdown, *running]))

    def _may_be_plan(self, name: str) -> bool:
        path = self.repo.root / name
        with suppress(OSError, ClewError):
            stat = path.lstat()
            stamp = (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)
            if self._has_box.get(name, (None, False))[0] != stamp:
                self._has_box[name] = stamp, _is_own_file(self.repo.root, name) and _has_box(path, stat.st_size)
            return self._has_box[name][1]
        return False

    def _entry(self, name: str, branches: Collection[str], running: Collection[str]) -> Entry | None:
        found = source.locate(self.repo, name, branches)
        try:
            key = found.data(), found.branch, name in running
        except ClewError as error:
            return _unreadable(name, error) if _PLAN_NAME.search(name) else None
        if self._entries.get(name, (None, None))[0] != key:
            self._entries[name] = key, _read(name, *key)
        return self._entries[name][1]


def by_workstream(entries: Sequence[Entry]) -> list[tuple[str, list[Entry]]]:
    """In the order given. Spellings that differ only in letter case are one workstream."""
    groups: dict[str, tuple[str, list[Entry]]] = {}
    for entry in entries:
        name = entry.workstream or ""
        groups.setdefault(name.casefold(), (name, []))[1].append(entry)
    return list(groups.values())


def _is_own_file(root: Path, name: str) -> bool:
    """A link may lead out of the repository, or to a plan that is listed already."""
    return (root / name).is_file() and (root / name).resolve() == root.resolve() / name


def _has_box(path: Path, size: int) -> bool:
    return size > MAX_BYTES or bool(_BOX.search(read_bytes(path).replace(b"\0", b"")))  # NULs, for UTF-16.


def _read(name: str, data: bytes, branch: str | None, running: bool) -> Entry | None:
    try:
        plan = Plan.decode(data, name)
    except ClewError as error:
        meant = _PLAN_NAME.search(name) or STATE_OPENING.encode() in data
        return _unreadable(name, error) if meant and "this is not a plan" not in error.cause else None
    if not (running or _is_meant(plan)):
        return None
    entry = _describe(plan, branch)
    if not running:
        return entry
    # What stopped the last run is over. Only a blocker still waits.
    blockers = [decision for decision in entry.decisions if decision.id]
    return replace(entry, running=True, state="waiting" if blockers else "running", decisions=blockers)


def _is_meant(plan: Plan) -> bool:
    """Any checklist can be run, but a README's or a pull request template's is not a plan until it has been."""
    if plan.ledger.has_state:
        return True
    if any(part.startswith(".") for part in PurePosixPath(plan.name).parts):
        return False
    written = {name for names in _field_names(plan) for name in names}
    return bool(_PLAN_NAME.search(plan.name) or written & _PLAN_FIELDS)


def _field_names(plan: Plan) -> Iterator[Collection[str]]:
    yield plan.outline.fields.lines
    yield from (part.fields.lines for part in plan.keyed.values())


def _describe(plan: Plan, branch: str | None) -> Entry:
    status, fields, rows = status_of(plan), plan.outline.fields, plan.ledger.rows()
    done, total = progress(plan)
    if status.blockers or status.signal in (BLOCKED_NEED_HUMAN, AGENT_UNAVAILABLE):
        state = "waiting"
    else:
        state = "complete" if status.signal == TASK_COMPLETE else "paused" if status.iteration or done else "new"
    return Entry(
        plan=plan.name,
        title=clean(plan.outline.title or plan.name),
        state=state,
        reason=clean(status.reason),
        signal=status.signal,
        workstream=fields.workstream and clean(fields.workstream),
        owner=fields.owner and clean(fields.owner),
        branch=branch,
        done=done,
        total=total,
        evidence=tally(plan),
        iteration=status.iteration,
        date=clean(rows[-1].date) if rows else None,
        usage=plan.state.usage,
        decisions=advice.decisions(plan, status, branch),
    )


def _unreadable(name: str, error: ClewError) -> Entry:
    return Entry(name, clean(name), "unreadable", clean(f"{error.cause} {error.fix}".strip()))
